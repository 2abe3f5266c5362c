/**
 * Runs in a new network namespace, and in no sandbox. It makes the device eth0 with the default routes, says "ready"
 * with an empty packet, and then copies IP packets between the device's other end and its own input and output, each
 * after four bytes of length. It is Perl, with no module, because Node cannot open netlink or packet sockets. A pair
 * of veth devices, unlike a TUN device, needs no access to a file of the host's.
 *
 * Its arguments, addresses in hexadecimal: the sandbox's, its prefix length, the gateway's, and the sandbox's in IPv6.
 */
export const LINK_SCRIPT = String.raw`
$0 = "benchgate-network";
my ($address, $prefix, $gateway, $address6) = @ARGV;
my ($AF_INET, $AF_INET6, $AF_NETLINK, $AF_PACKET, $SOCK_DGRAM, $SOCK_RAW) = (2, 10, 16, 17, 2, 3);
my ($RTM_NEWLINK, $RTM_SETLINK, $RTM_NEWADDR, $RTM_NEWROUTE) = (16, 19, 20, 24);
my ($IFLA_ADDRESS, $IFLA_IFNAME, $IFLA_MTU, $IFLA_LINKINFO, $IFLA_GSO_MAX_SEGS) = (1, 3, 4, 18, 40);
my ($IFLA_INFO_KIND, $IFLA_INFO_DATA, $VETH_INFO_PEER, $IFA_LOCAL, $RTA_OIF, $RTA_GATEWAY) = (1, 2, 1, 2, 4, 5);
my ($IFF_UP, $IFF_NOARP, $IFA_F_NODAD, $REQUEST_ACK_CREATE, $MSG_DONTWAIT) = (1, 0x80, 2, 0x405, 0x40);
my ($RT_TABLE_MAIN, $RTPROT_BOOT, $RTN_UNICAST, $SOL_SOCKET, $SO_RCVBUF) = (254, 3, 1, 1, 8);
my ($ETH_P_ALL, $ETH_P_IP, $ETH_P_IPV6) = (3, 0x800, 0x86dd);
my ($LOOPBACK, $INNER, $OUTER, $MAC) = (1, 100, 101, "\x02\0\0\0\0\x04");

sub setting { open(my $file, ">", "/proc/sys/net/$_[0]") or return; print $file $_[1] }
sub attribute { pack("S S a* x!4", 4 + length $_[1], @_) }
sub device { pack("x4 l L L", $_[0], $_[1], $_[1]) }
sub end {
  my ($index, $name) = @_;
  device($index, $IFF_NOARP) . attribute($IFLA_IFNAME, "$name\0") . attribute($IFLA_MTU, pack("L", 65520))
    . attribute($IFLA_GSO_MAX_SEGS, pack("L", 1));
}
socket(my $kernel, $AF_NETLINK, $SOCK_RAW, 0) or die "cannot open a netlink socket: $!\n";
sub ask {
  my ($what, $type, $body) = @_;
  send($kernel, pack("L S S x8", 16 + length $body, $type, $REQUEST_ACK_CREATE) . $body, 0) or die "cannot $what: $!\n";
  defined recv($kernel, my $reply, 4096, 0) or die "cannot $what: $!\n";
  die "cannot $what: $!\n" if $! = -unpack("x16 l", $reply);
}
sub connect_family {
  my ($family, $own, $length, $via) = @_;
  ask("add an address", $RTM_NEWADDR,
    pack("C C C x L", $family, $length, $IFA_F_NODAD, $INNER) . attribute($IFA_LOCAL, pack("H*", $own)));
  ask("add a route", $RTM_NEWROUTE, pack("C x3 C C x C x4", $family, $RT_TABLE_MAIN, $RTPROT_BOOT, $RTN_UNICAST)
    . attribute($RTA_OIF, pack("L", $INNER)) . ($via ? attribute($RTA_GATEWAY, pack("H*", $via)) : ""));
}

setting("ipv4/ip_unprivileged_port_start", 0);
setting("ipv6/conf/default/addr_gen_mode", 1);
setting("ipv6/conf/default/accept_ra", 0);
ask("make a pair of veth devices", $RTM_NEWLINK, end($INNER, "eth0") . attribute($IFLA_ADDRESS, $MAC)
  . attribute($IFLA_LINKINFO, attribute($IFLA_INFO_KIND, "veth")
    . attribute($IFLA_INFO_DATA, attribute($VETH_INFO_PEER, end($OUTER, "benchgate")))));
setting("ipv6/conf/benchgate/disable_ipv6", 1);
setting("ipv6/conf/eth0/disable_ipv6", $address6 ? 0 : 1);
ask("bring a device up", $RTM_SETLINK, device($_, $IFF_UP)) for $LOOPBACK, $OUTER, $INNER;
connect_family($AF_INET, $address, $prefix, $gateway);
connect_family($AF_INET6, $address6, 128) if $address6;

sub on_wire { pack("S n l x3 C a8", $AF_PACKET, $_[0], $OUTER, 6, $MAC) }
socket(my $wire, $AF_PACKET, $SOCK_DGRAM, 0) or die "cannot open a packet socket: $!\n";
setsockopt($wire, $SOL_SOCKET, $SO_RCVBUF, 1 << 22);
bind($wire, on_wire($ETH_P_ALL)) or die "cannot bind a packet socket: $!\n";
my %to = (4 => on_wire($ETH_P_IP), 6 => on_wire($ETH_P_IPV6));
my ($sources, $input) = ("", "");
vec($sources, $_, 1) = 1 for 0, fileno $wire;
$| = 1;
print pack("N", 0);

while (1) {
  next if select(my $ready = $sources, undef, undef, undef) < 1;
  my $output = "";
  for (1 .. 64) {
    defined recv($wire, my $packet, 65536, $MSG_DONTWAIT) or last;
    $output .= pack("N/a*", $packet);
  }
  print $output;
  next unless vec($ready, 0, 1);
  sysread(STDIN, $input, 1 << 18, length $input) or exit;
  while (length $input >= 4 && length $input >= 4 + unpack("N", $input)) {
    my $packet = substr(substr($input, 0, 4 + unpack("N", $input), ""), 4);
    send($wire, $packet, 0, $to{ord($packet) >> 4});
  }
}`;
