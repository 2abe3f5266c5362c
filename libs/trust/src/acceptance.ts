import { existsSync } from "node:fs";
import { mkdir } from "node:fs/promises";
import { dirname, join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import type { Baseline } from "@benchgate/git-runner";
import { digestOf, sha256, usageError, writeJsonAtomic } from "@benchgate/task";
import { linksTo, within } from "./files.js";
import { realOf, type Origin } from "./origin.js";
import type { Risk, RiskyFile } from "./risky-file.js";

/** The risks that neither the user nor the default branch has accepted, each with its files that are not that branch's. */
export async function untrustedOf(risky: RiskyFile, home: string): Promise<Map<Risk, string[]>> {
  const open = new Map<Risk, string[]>();
  for (const risk of risky.risks) if (!existsSync(recordOf(risky, risk, home))) open.set(risk, []);
  if (open.size === 0) return open;
  for await (const baseline of risky.origin.tree?.baselines() ?? []) {
    const settings = await risky.settingsIn(baseline);
    for (const risk of open.keys()) {
      const changed = await changedFiles(risk, baseline);
      const isSet = !risk.setting || settings.some((setting) => isDeepStrictEqual(setting, risk.setting));
      if (isSet && changed.length === 0) open.delete(risk);
      else open.set(risk, changed);
    }
    if (open.size === 0) break;
  }
  return open;
}

/**
 * Narrows a file that the user named to what other people's commits could have put there. By naming the file, the user
 * has accepted the rest.
 */
export async function othersPartOf(risky: RiskyFile, home: string): Promise<RiskyFile> {
  const { origin, file } = risky;
  if (!origin.tree) return risky;
  if (await origin.tree.isOwn()) return { ...risky, risks: [] };
  const tracked = new Set(await origin.tree.tracked(["."]));
  const isCommitted = within(origin, [realOf(file)]).some((path) => tracked.has(path));
  const risks = risky.risks
    .filter((risk) => !existsSync(recordOf(risky, risk, home)))
    .map(({ name, setting, files }) => ({
      name,
      setting: isCommitted ? setting : undefined,
      files: new Map([...files].filter(([path]) => tracked.has(path))),
    }))
    .filter(({ setting, files }) => setting !== undefined || files.size > 0);
  return { ...risky, risks };
}

/** A home inside the checkout must not come with it, or a pull request could bring its own records of trust. */
export async function requireUncommitted(home: string, origin: Origin): Promise<void> {
  const folders = ["trust", "mirrors"].map((name) => join(home, name));
  const inside = [...within(origin, folders.map(realOf)), ...linksTo(folders, origin).keys()];
  const [committed] = inside.length > 0 ? ((await origin.tree?.tracked(inside)) ?? []) : [];
  if (committed === undefined) return;
  const message = `${committed} is committed, and belongs to BENCHGATE_HOME. Set that variable to a folder outside the repository.`;
  throw usageError("untrusted", message);
}

/** Accepts each risk as it now is, in this checkout. */
export async function recordTrust(risky: RiskyFile, home: string): Promise<void> {
  for (const risk of risky.risks) {
    const record = recordOf(risky, risk, home);
    await mkdir(dirname(record), { recursive: true });
    await writeJsonAtomic(record, { file: risky.file, name: risk.name });
  }
}

function recordOf({ origin }: RiskyFile, { setting, files }: Risk, home: string): string {
  const digests = [...files].map(([path, { isLink, bytes }]) => [path, isLink, sha256(bytes)]);
  return join(home, "trust", `${digestOf([origin.root, setting?.key, setting?.value, digests])}.json`);
}

async function changedFiles({ files }: Risk, baseline: Baseline): Promise<string[]> {
  const changed: string[] = [];
  for (const [path, content] of files) if (!(await baseline.holds(path, content))) changed.push(path);
  return changed;
}
