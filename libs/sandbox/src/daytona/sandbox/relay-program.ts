/**
 * Runs on Node in the sandbox, in a folder of its own. It reads the host's frames from `in.N`, which is whole
 * once it ends in a newline, and writes its own to `out.N`, when the host has removed the one before.
 * Opening the FIFO `bell` wakes the host's waiting request.
 */
const PROGRAM = String.raw`
const fs = require("fs"), net = require("net");
process.title = "benchgate-relay";
fs.writeFileSync("pid", process.pid + "\n");
const open = new Map();
let frames = [], held = 0, ids = 0, sent = 0, received = 0, rang = Date.now();

function listen(path) {
  const server = net.createServer({ allowHalfOpen: true }, (socket) => {
    const id = ids++;
    open.set(id, socket);
    frames.push({ type: "open", id, path });
    socket.on("data", (bytes) => {
      frames.push({ type: "data", id, data: bytes.toString("base64") });
      if ((held += bytes.length) > 2e6) socket.pause();
    });
    socket.on("end", () => frames.push({ type: "end", id })).on("error", () => {});
    socket.on("close", () => open.delete(id) && frames.push({ type: "close", id }));
  });
  server.listen({ path, writableAll: true }, () => frames.push({ type: "listen", path }));
}

function receive() {
  const name = "in." + received;
  const text = fs.existsSync(name) ? fs.readFileSync(name, "utf8") : "";
  if (!text.endsWith("\n")) return;
  fs.unlinkSync(name);
  received++;
  for (const { type, id, path, data } of JSON.parse(text)) {
    const socket = open.get(id);
    if (type === "listen") listen(path);
    else if (!socket) continue;
    else if (type === "data") socket.write(Buffer.from(data, "base64"));
    else if (type === "end") socket.end();
    else socket.destroySoon();
  }
}

setInterval(() => {
  receive();
  const isUnread = () => fs.existsSync("out." + (sent - 1));
  if (frames.length > 0 && !isUnread()) {
    fs.writeFileSync("draft", JSON.stringify(frames));
    fs.renameSync("draft", "out." + sent++);
    frames = [];
    held = 0;
    for (const socket of open.values()) socket.resume();
  }
  if (!isUnread() && Date.now() - rang < 10000) return;
  rang = Date.now();
  try {
    fs.closeSync(fs.openSync("bell", fs.constants.O_WRONLY | fs.constants.O_NONBLOCK));
  } catch {}
}, 15);`;

/** Takes the relay's folder, and the programs that may be Node. */
export const START_RELAY = {
  variables: { BENCHGATE_RELAY: PROGRAM },
  text: `dir=$1; shift; unset NODE_OPTIONS; PATH=$image_path:$PATH
for node; do "$node" --version >/dev/null 2>&1 && break; node=; done
[ -n "$node" ] || { echo "it has no Node"; exit 1; }
mkdir $dir 2>/dev/null || exit 0
cd $dir && mkfifo bell || exit
setsid setsid "$node" -e 'eval(process.env.BENCHGATE_RELAY)' </dev/null >/dev/null 2>&1
tries=0; until [ -s pid ]; do [ $((tries += 1)) -lt 600 ] || exit; sleep 0.05; done`,
};

/** Takes the relay's folder and a number. Prints those frames, or none after a wait. */
export const READ_RELAY = `cd $1; rm -f out.$(($2 - 1))
if [ ! -e out.$2 ]; then
  read -r pid <pid; [ -d /proc/$pid ] || { echo "it was killed"; exit 1; }
  read -r _ <bell
fi
cat out.$2 2>/dev/null || echo '[]'`;
