/**
 * The shell scripts behind commands and transfers. Daytona's own call merges stdout and stderr, damages bytes
 * that are not UTF-8, and has no stdin, no user and no output before the end.
 */

import { announced } from "../../shared/index.js";

/** Only root can enter it. */
const HOME = "/.benchgate";
/** The image's UID, GID, groups and working folder, a line each. */
export const FACTS = `${HOME}/facts`;
const TOKEN = `${HOME}/token`;
/** A folder for each command, and archives on their way. */
export const SPOOL = `${HOME}/spool`;
/** The most that one answer carries of each stream. */
const PIECE_BYTES = 2 * 1024 * 1024;

/** Quotes every word. shlex leaves `=name` bare, which zsh would expand, and Daytona's daemon may use zsh. */
export const quoted = (word: string): string => `'${word.replaceAll("'", `'\\''`)}'`;

/** Scripts and commands travel in variables, where no `pkill -f` finds them and no other user reads them. */
export const EVALUATE = `/bin/sh -c 'eval "unset BENCHGATE_SCRIPT; $BENCHGATE_SCRIPT"' sh`;

/** Starts each script. The image's `PATH` is for the command alone. */
export const PRELUDE = `image_path=$PATH; PATH=/usr/sbin:/usr/bin:/sbin:/bin:$PATH; umask 022; trap : TERM; cd /\n`;

/** Takes the token, the working folder or "", the number of mounts, their targets, and the open folders. */
export const SET_UP = `
for tool in base64 cat chmod head mkdir mkfifo mv rm setsid sleep tail tar wc; do
  command -v $tool >/dev/null || { echo "$tool"; exit 3; }
done
set -e
chmod 700 ${HOME}; rm -rf ${SPOOL}; mkdir ${SPOOL}; echo "$1" >${TOKEN}
[ -z "$2" ] || mkdir -p "$2"
count=$3; shift 3
if [ -e ${HOME}/mounts ]; then while IFS= read -r old; do rm -rf "$old"; done <${HOME}/mounts; fi
: >${HOME}/mounts
while [ $count -gt 0 ]; do
  rm -rf "$1"; mkdir -p "$1"; printf '%s\\n' "$1" >>${HOME}/mounts; count=$((count - 1)); shift
done
for folder; do mkdir -p "$folder"; chmod 777 "$folder"; done
cat ${FACTS}`;

/** Sets uid, gid, groups and home for $user, or for the image's own, and `become` to the words that switch. */
const FIND_USER = `
refuse() { echo "$1"; exit 3; }
name=\${user%%:*} group= uid= gid=0 groups= login= home=/ root_home=/root
case $user in *:*) group=\${user#*:} ;; esac
[ -n "$user" ] || { read -r name; read -r group; read -r listed; } <${FACTS}
case $name in '' | root) name=0 ;; esac
[ ! -f /etc/passwd ] || while IFS=: read -r n _ u g _ h _ || [ -n "$n" ]; do
  [ "$u" != 0 ] || root_home=$h
  if [ -z "$uid" ] && { [ "$n" = "$name" ] || [ "$u" = "$name" ]; }; then login=$n uid=$u gid=$g home=$h; fi
done </etc/passwd
[ -n "$uid" ] || case $name in *[!0-9]*) refuse unknown-user ;; *) uid=$name ;; esac
[ ! -f /etc/group ] || while IFS=: read -r n _ g members || [ -n "$n" ]; do
  if [ -n "$group" ]; then [ "$n" != "$group" ] || group=$g
  else case ,$members, in *,"\${login:-:}",*) groups="$groups $g" ;; esac; fi
done </etc/group
case $group in '') ;; root) gid=0 ;; *[!0-9]*) refuse unknown-user ;; *) gid=$group ;; esac
[ -n "$user" ] || groups=$listed
more=; for g in $groups; do [ $g = $gid ] || more=$more,+$g; done
[ "\${HOME:-$root_home}" != "$root_home" ] || export HOME=\${home:-/}
if [ $uid:$gid = 0:0 ]; then become=
elif chroot --skip-chdir / /bin/sh -c : 2>/dev/null; then
  become="chroot --skip-chdir --userspec=+$uid:+$gid --groups=+$gid$more /"
elif [ -z "$more" ] && command -v nsenter >/dev/null; then become="nsenter -F -S $uid -G $gid"
else refuse cannot-switch; fi`;

/** As the user, it becomes the command. `BENCHGATE_COMMAND` sets its variables and its words. */
const ENTER = `PATH=$1; cd "$2" || exit 126; unset OLDPWD
eval "unset BENCHGATE_COMMAND; $BENCHGATE_COMMAND"; exec "$@"`;

/**
 * Outlives the request, and runs the command. Its output goes through pipes, as `>/dev/stdout` would empty a
 * file. A process that it leaves may hold them open, so a mark follows the command's own output. Its first
 * byte is added here, or `ps` would print the whole of it.
 */
const SUPERVISE = `
dir=$1 mark=$2 input=$3; shift 3; echo $$ >$dir/pid; trap : TERM
kills() {
  for file in /sys/fs/cgroup/memory.events /sys/fs/cgroup/memory/memory.oom_control; do
    while read -r key value; do [ "$key" != oom_kill ] || kills=$value; done <$file
  done
}
feed() {
  n=0
  while [ -d $dir ] && [ ! -e $dir/done ]; do
    if [ -e $dir/in.$n ]; then [ -s $dir/in.$n ] && cat $dir/in.$n || break; n=$((n + 1)); else sleep 0.05; fi
  done
}
(trap '' TERM; exec cat $dir/1 >>$dir/stdout) &
(trap '' TERM; exec cat $dir/2 >>$dir/stderr) &
exec 3>$dir/1 4>$dir/2
if [ $input = stream ]; then input=$dir/0; feed 3>&- 4>&- >$input & fi
kills=0; kills; before=$kills
(exec setsid "$@" <$input >&3 2>&4 3>&- 4>&-); code=$?
kills; echo $code $((kills - before)) >$dir/done
trap '' PIPE; printf '\\001%s' $mark >&3; printf '\\001%s' $mark >&4`;

/**
 * Waits up to $hundredths of a second for the end or for news, but for news no less than $linger steps. Prints the state, and
 * then each stream from its offset.
 */
const WATCH = `
size() { wc -c <$dir/$1; }
alive() { [ ! -s $dir/pid ] || { read -r pid <$dir/pid; [ -d /proc/$pid ]; }; }
clock() { read -r now _ </proc/uptime; now=\${now%.*}\${now#*.}; now=\${now#0}; }
clock; deadline=$((now + hundredths)) step=0
while [ ! -s $dir/done ] && alive && [ $now -lt $deadline ]; do
  [ $step -lt $linger ] || [ $(($(size stdout) + $(size stderr))) = $((out + err)) ] || break
  if [ $step -lt 20 ]; then sleep 0.01; else sleep 0.2; fi
  step=$((step + 1)); clock
done
if alive; then state=running; else state=lost; fi
[ ! -s $dir/done ] || read -r state <$dir/done
echo "$state"
piece() { tail -c +$(($2 + 1)) $dir/$1 | head -c ${PIECE_BYTES} | base64; echo "|"; }
piece stdout $out; piece stderr $err`;

const WATCH_ARGUMENTS = "dir=$1 out=$2 err=$3 hundredths=$4 linger=$5; shift 5";

export const POLL = `${WATCH_ARGUMENTS}\n[ -d $dir ] || { echo lost; echo "||"; exit; }\n${WATCH}`;

/**
 * After the arguments of `POLL`: the mark, the user, the kind of stdin and its Base64, and the working
 * folder. A repeated request only watches. The second `setsid` forks, which
 * unlike `&` leaves SIGINT alone.
 */
export const LAUNCH = `${WATCH_ARGUMENTS}
mark=$1 user=$2 input=$3 bytes=$4; shift 4
${FIND_USER}
if mkdir $dir 2>/dev/null; then
  mkfifo -m 666 $dir/0 $dir/1 $dir/2 && : >$dir/stdout && : >$dir/stderr || exit
  if [ $input = $dir.in ] && [ ! -e $input ]; then printf %s "$bytes" | base64 -d >$input || exit; fi
  BENCHGATE_SCRIPT=${quoted(SUPERVISE)} setsid setsid ${EVALUATE} $dir "$mark" $input \\
    ${announced([]).map(quoted).join(" ")} $become /bin/sh -c ${quoted(ENTER)} sh "$image_path" "$@" </dev/null >/dev/null 2>&1
fi
${WATCH}`;

/** Takes a file and its Base64. An empty one ends stdin. */
export const FEED = `printf %s "$2" | base64 -d >$1.part && mv $1.part $1`;

/** Takes the command's folder, whether to spare it if it has ended, and the words of `killTreeCommand`. */
export const KILL = `
if [ $2 = true ] && [ -s $1/done ] && [ ! -e $1/killed ]; then echo ended; exit; fi
true >$1/killed; shift 2; others=
for file in ${SPOOL}/*/pid; do
  [ -s "\${file%pid}done" ] || { read -r pid <$file && others="$others $pid"; }
done
exec "$@" ${TOKEN} "$others"`;

/** Takes the archive, and what to remove first. A repeated request finds the work done. */
export const UNPACK = `
archive=$1; shift
[ ! -e $archive.done ] || exit 0
rm -rf -- "$@" && tar -xpf $archive -C / && : >$archive.done; code=$?
rm -f $archive; exit $code`;

/** Takes the archive, a folder and a name in it. Prints `nothing`, `other` or `packed` last. */
export const PACK = `
path=\${2%/}/$3
if [ -L "$path" ] || [ -f "$path" ] || [ -d "$path" ]; then
  tar -cf $1 -C "$2" "./$3"; code=$?
  # To GNU tar, 1 means that a file changed meanwhile.
  [ $code = 0 ] || { [ $code = 1 ] && tar --version 2>/dev/null | { read -r _ maker _; [ "$maker" = "(GNU" ]; }; } || exit
  echo packed
elif [ -e "$path" ]; then echo other
else echo nothing; fi`;
