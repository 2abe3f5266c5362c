import { interceptionMessages } from "../../netlink/interception.js";
import { type Host, findProgram, runInNamespaces } from "../host/host.js";

/** Its arguments are pairs of a netlink protocol and messages in hexadecimal. It stops where the kernel refuses. */
const SEND = String.raw`
my ($AF_NETLINK, $SOCK_RAW) = (16, 3);
while (my ($protocol, $messages) = splice(@ARGV, 0, 2)) {
  socket(my $kernel, $AF_NETLINK, $SOCK_RAW, $protocol) or exit;
  send($kernel, pack("H*", $messages), 0) or die "cannot send to the kernel: $!\n";
  defined recv($kernel, my $reply, 4096, 0) or die "cannot hear the kernel: $!\n";
  exit if unpack("x16 l", $reply);
}`;

/** Leads the outside connections of that process's sandbox to its forwarder. Without Perl or nftables it does nothing. */
export async function intercept(host: Host, pid: number): Promise<void> {
  const perl = findProgram("perl");
  if (!perl) return;
  const pairs = interceptionMessages().flatMap(([protocol, bytes]) => [`${protocol}`, bytes.toString("hex")]);
  await runInNamespaces(host, pid, ["--net", perl, "-e", SEND, ...pairs]);
}
