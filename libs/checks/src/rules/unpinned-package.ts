import { posix } from "node:path";
import { defineCheck, type Problem } from "@benchgate/registry";
import type { TaskReading } from "@benchgate/task";
import { filesOf, readSources } from "../files.js";
import { allCommandsOf } from "../image/build.js";
import { checkOf, listed } from "../problems.js";
import { installOf, isLocalPackage, unquotedBounds } from "../shell/installs.js";
import { withinStep } from "../steps.js";

const PINS = {
  python: { exact: /(==|@) *v?\d[\w.!+-]*( *[,;]| *$)/, form: "NAME==VERSION" },
  node: { exact: /.@v?\d+\.\d+\.\d+/, form: "NAME@VERSION" },
  other: { exact: /(@|:|[^<>]=)v?\d|@[0-9a-f]{7,40}$/, form: "an exact version" },
};
const INSTALLER = /^(pip|setuptools|wheel)$/;

function isLoose(spec: string, ecosystem: keyof typeof PINS): boolean {
  if (spec === "" || spec.length > 500 || spec.includes("$") || isLocalPackage(spec) || INSTALLER.test(spec))
    return false;
  if (spec.includes("://")) return !/[@#][0-9a-f]{40}\b|#sha256=[0-9a-f]{64}/.test(spec);
  return !PINS[ecosystem].exact.test(spec);
}

function messageOf(specs: readonly string[], ecosystem: keyof typeof PINS): string {
  // A URL may hold a password.
  const names = specs.map((spec) => (spec.includes("://") ? "a package from a URL" : spec));
  const fix = specs.every((spec) => spec.includes("://")) ? "a commit or a hash" : PINS[ecosystem].form;
  return `No exact version is given for ${listed(names)}, so a new release can change scores. Write ${fix}.`;
}

async function inLists(reading: TaskReading, names: ReadonlySet<string>): Promise<Problem[]> {
  const lists = (await filesOf(reading)).filter(
    (file) => withinStep(file).split("/").length === 2 && names.has(posix.basename(file)),
  );
  return (await readSources(reading, lists)).flatMap(({ file, text }) => {
    const specs = text.split("\n").map((line) => line.split(/(?:^|\s)(?:#|-|\\)/, 1)[0]?.trim() ?? "");
    const loose = specs.filter((spec) => isLoose(spec, "python"));
    const [first] = loose;
    return first ? [{ file, line: specs.indexOf(first) + 1, message: messageOf(loose, "python") }] : [];
  });
}

export const unpinnedPackage = defineCheck({
  name: "unpinned-package",
  description: "A package is installed without an exact version",
  create: () =>
    checkOf("warning", async (reading) => {
      const problems: Problem[] = [];
      const lists = new Set<string>();
      for (const command of await allCommandsOf(reading)) {
        const install = installOf(command);
        if (!install?.ecosystem || install.isConstrained || install.isOffline) continue;
        const { ecosystem, packages } = install;
        for (const list of install.lists) lists.add(posix.basename(list));
        // Those are reported as unquoted-bound.
        const bounded = new Set(unquotedBounds(command).map(({ name }) => name));
        const loose = packages.filter((spec) => !bounded.has(spec) && isLoose(spec, ecosystem));
        if (loose.length > 0)
          problems.push({ file: command.file, line: command.line, message: messageOf(loose, ecosystem) });
      }
      return [...problems, ...(await inLists(reading, lists))];
    }),
});
