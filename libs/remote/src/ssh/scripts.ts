// Scripts for the server's sh. They hold no text of the user's: only names that we made from digests.

/** Starts each line of ours. Other lines come from the login's start-up files. */
export const MARK = "benchgate-message:";

/** The last file of an upload, which shows that it is whole. */
export const LAST_FILE = "complete";

const BUILDS = "builds=${BENCHGATE_HOME:-${XDG_CACHE_HOME:-$HOME/.cache}/benchgate}/builds";
const USUAL_PATH = "$PATH:/usr/local/bin:/usr/bin:/bin";

/** An uploaded Node is tried without its own libraries first, because only then can it be lent to sandboxes. */
const NODES = [
  '"$(command -v node)"',
  `"$(PATH=$(sed -n 's/^ *\\(export *\\)*PATH=//p' /etc/environment 2>/dev/null | tr -d '"\\047\\r'); command -v node)"`,
  '"$HOME"/.local/bin/node "$HOME"/.volta/bin/node "$HOME"/.nvm/versions/node/*/bin/node',
  "/usr/local/bin/node /usr/bin/node /opt/*/bin/node",
  '"$builds"/node-*/lib/node "$builds"/node-*/node',
].join(" ");

const NODE_FITS =
  "const [a, b] = process.versions.node.split(`.`); process.exit(a > 22 || b >= { 20: 19, 22: 13 }[a] ? 0 : 1)";

/** Runs the build's entry, or says what the server lacks. */
export function launchScript(build: string): string {
  const lacks = '{"type":"lacks","node":%s,"build":%s,"system":"%s"}';
  return [
    BUILDS,
    `entry=$builds/${build}/dist/remote.js`,
    'no_node=true; no_build=true; [ -f "$entry" ] && no_build=false',
    `for node in ${NODES}; do "$node" -e '${NODE_FITS}' >/dev/null 2>&1 </dev/null && no_node=false && break; done`,
    '$no_node || $no_build || exec "$node" "$entry"',
    `printf '${MARK}${lacks}\\n' $no_node $no_build "$(PATH=${USUAL_PATH} uname -sm)"`,
  ].join("; ");
}

/** Unpacks the folder `name` from the input. It appears by one rename, which fails if another upload was first. */
export function uploadScript(name: string): string {
  return [
    `set -e; PATH=${USUAL_PATH}; ${BUILDS}`,
    'mkdir -p "$builds"; draft=$(mktemp -d "$builds/.draft.XXXXXX")',
    `trap 'rm -rf "$draft"' EXIT; trap 'exit 1' HUP PIPE TERM`,
    'tar -x -m -f - -C "$draft"',
    `[ -f "$draft/${name}/${LAST_FILE}" ]`,
    `mv "$draft/${name}" "$builds/" || [ -f "$builds/${name}/${LAST_FILE}" ]`,
    'rm -rf "$draft"',
    `echo '${MARK}{"type":"uploaded"}'`,
  ].join("; ");
}
