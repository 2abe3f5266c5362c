import { INTERCEPTION, type Sandbox } from "@benchgate/registry";

/**
 * A name server on loopback is the task's or the engine's own, and stays first. In an image with systemd, the file
 * may be a link that leads nowhere.
 */
const SCRIPT = String.raw`file=/etc/resolv.conf own=
if [ -e $file ]; then
  while read -r key value _; do
    case "$key $value" in "nameserver 127."*) own="$own $value" ;; esac
  done <$file
else rm -f $file; fi
printf 'nameserver %s\n' $own ${INTERCEPTION.resolver} >$file`;

/** Makes the sandbox ask the interception's resolver. A read-only one keeps the engine's file. */
export async function setResolver(sandbox: Sandbox, signal: AbortSignal): Promise<void> {
  await sandbox.exec({ command: ["/bin/sh", "-c", SCRIPT], user: "0", cwd: "/", timeoutSec: 120, signal });
}
