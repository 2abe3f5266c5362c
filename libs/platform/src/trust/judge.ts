import { createHash } from "node:crypto";
import { existsSync } from "node:fs";
import { mkdir } from "node:fs/promises";
import { dirname, join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import type { Baseline } from "@benchgate/git-runner";
import { digestOf, writeJsonAtomic } from "@benchgate/task";
import { within } from "./files.js";
import { realOf } from "./origin.js";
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
