// Runs scripts in local sandboxes with a public network, on whatever machine it is started on, and prints the outcomes.
import { join } from "node:path";
import { parseDockerfile } from "@benchgate/task";
import { shell } from "../../testing/src/sandbox/assertions.js";
import { Fixture } from "../../testing/src/sandbox/case.js";
import { localSubject } from "./local-subject.js";

const { folder, base, uid, runs } = JSON.parse(process.argv[2]!);

if (uid !== 0) {
  // Loads the parser while the checkout can still be read.
  parseDockerfile("FROM scratch");
  process.setgroups!([]);
  process.setgid!(uid);
  process.setuid!(uid);
}
const subject = await localSubject(folder, base);
const fixture = new Fixture(subject);

async function outcomeOf({ script, guard, inBuild }) {
  if (!inBuild) return shell(await fixture.start({ network: { mode: "public" }, guard }), script);
  const context = await fixture.folder({
    script,
    Dockerfile: "FROM base\nCOPY script /\nRUN sh /script >/said\n",
  });
  const parents = { base: await fixture.image() };
  const source = { kind: "dockerfile", context, dockerfile: join(context, "Dockerfile"), parents } as const;
  return shell(
    await fixture.start({ image: await fixture.image(source, { network: true, guard }) }),
    "cat /said",
  );
}

const outcomes: Record<string, unknown> = { described: await subject.provider.describeNetwork!() };
for (const [name, run] of Object.entries(runs)) {
  outcomes[name] = await outcomeOf(run).then(
    ({ stdout, stderr }) => (stdout + stderr).trim(),
    ({ kind, owner, message }) => ({ kind, owner, message }),
  );
}
await fixture.cleanUp();
console.log(JSON.stringify(outcomes));
