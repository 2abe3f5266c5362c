import { createHash } from "node:crypto";
import { existsSync } from "node:fs";
import { mkdir } from "node:fs/promises";
import { dirname, join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import type { Baseline } from "@benchgate/git-runner";
import { digestOf, usageError, writeJsonAtomic } from "@benchgate/task";
import { linksTo, within } from "./files.js";
import { realOf, type Origin } from "./origin.js";
import type { Risk, Subject } from "./subject.js";

/** A risk that does not apply, with those of its files that are not the default branch's. */
export interface Untrusted {
  name: string;
  changed: string[];
}

/** The risks that neither the user nor the default branch has accepted. */
export async function untrustedOf(subject: Subject, home: string): Promise<Untrusted[]> {
  const open = new Map<Risk, string[]>();
  for (const risk of subject.risks) if (!existsSync(recordOf(subject, risk, home))) open.set(risk, []);
  if (open.size === 0) return [];
  for await (const baseline of subject.origin.tree?.baselines() ?? []) {
    const settings = await subject.settingsIn(baseline);
    for (const risk of open.keys()) {
      const changed = await changedFiles(risk, baseline);
      const isSet = !risk.setting || settings.some((setting) => isDeepStrictEqual(setting, risk.setting));
      if (isSet && changed.length === 0) open.delete(risk);
      else open.set(risk, changed);
    }
    if (open.size === 0) break;
  }
  return [...open].map(([{ name }, changed]) => ({ name, changed }));
}

/**
 * Narrows a file that the user named to what other people's commits could have put there. The rest is asked for by
 * name.
 */
export async function othersPartOf(subject: Subject, home: string): Promise<Subject> {
  const { origin, file } = subject;
  if (!origin.tree) return subject;
  if (await origin.tree.isOwn()) return { ...subject, risks: [] };
  const tracked = new Set(await origin.tree.tracked(["."]));
  const isCommitted = within(origin, [realOf(file)]).some((path) => tracked.has(path));
  const risks = subject.risks
    .filter((risk) => !existsSync(recordOf(subject, risk, home)))
    .map(({ name, setting, files }) => ({
      name,
      setting: isCommitted ? setting : undefined,
      files: new Map([...files].filter(([path]) => tracked.has(path))),
    }))
    .filter(({ setting, files }) => setting !== undefined || files.size > 0);
  return { ...subject, risks };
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
export async function recordTrust(subject: Subject, home: string): Promise<void> {
  for (const risk of subject.risks) {
    const record = recordOf(subject, risk, home);
    await mkdir(dirname(record), { recursive: true });
    await writeJsonAtomic(record, { file: subject.file, name: risk.name });
  }
}

function recordOf({ origin }: Subject, { setting, files }: Risk, home: string): string {
  const digests = [...files].map(([path, { isLink, bytes }]) => [
    path,
    isLink,
    createHash("sha256").update(bytes).digest("hex"),
  ]);
  return join(home, "trust", `${digestOf([origin.root, setting?.key, setting?.value, digests])}.json`);
}

async function changedFiles({ files }: Risk, baseline: Baseline): Promise<string[]> {
  const changed: string[] = [];
  for (const [path, content] of files) if (!(await baseline.holds(path, content))) changed.push(path);
  return changed;
}
