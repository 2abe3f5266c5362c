// A process for tests that need one of their own. It runs the cases that its parent names, holds a sandbox, or builds.
import { parseDockerfile } from "@benchgate/task";
import { Fixture } from "../../testing/src/sandbox/case.js";
import { sandboxConformance } from "../../testing/src/sandbox/conformance.js";
import { buildCases } from "./local-build-cases.js";
import { localCases } from "./local-cases.js";
import { networkCases } from "./local-network-cases.js";
import { localSubject } from "./local-subject.js";

const { folder, base, uid, hold, build } = JSON.parse(process.argv[2]!);

if (uid !== undefined) {
  // Loads the parser while the checkout can still be read.
  parseDockerfile("FROM scratch");
  process.setgroups!([]);
  process.setgid!(uid);
  process.setuid!(uid);
}
process.umask(0o077);
const subject = await localSubject(folder, base);

if (hold) {
  const sandbox = await new Fixture(subject).start({ runId: "held" });
  await sandbox.exec({ command: ["sh", "-c", hold], onOutput: (chunk) => process.send!(String(chunk)) });
}

if (build) await new Fixture(subject).image(build, { runId: "held", onLog: (text) => process.send!(text) });

process.on("message", async (name) => {
  const { appliesTo, run } = [...sandboxConformance, ...localCases, ...buildCases, ...networkCases].find(
    (each) => each.name === name,
  )!;
  const outcome = appliesTo(subject)
    ? await run(subject).then(
        () => "passed",
        (error) => String(error.stack),
      )
    : "skipped";
  process.send!({ answers: name, outcome });
});
process.send!("ready");
