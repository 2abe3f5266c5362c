import { defineCheck } from "@benchgate/registry";
import { brief, checkOf } from "../problems.js";
import { testModulesOf } from "../python/modules.js";
import type { Statement } from "../python/statements.js";
import { operandsOf, type Command } from "../shell/commands.js";
import { installOf, isLocalPackage } from "../shell/installs.js";
import { testCommandsOf } from "../shell/scripts.js";

const FIX =
  "while grading, so an outage or a new release changes scores. Put it in the image, or under tests/.";
const HOST = /^(?:(?:https?|ftp|git|ssh):\/\/(?:[^/]*@)?|git@)([\w.-]+)/;
const LOCAL =
  /^(127\.|0\.0\.0\.0$|10\.|192\.168\.|172\.(1[6-9]|2\d|3[01])\.)|\.(localhost|local|internal|test|invalid)$/;
const NOT_FETCHED = "-H --header -d --data --data-raw --json -e --referer -x --proxy".split(" ");
const FETCHES = /\b(urlopen|urlretrieve|(requests|httpx) \. (get|post)) \( ""/;

function outsideHost(words: readonly string[]): string | undefined {
  return words
    .map((word) => HOST.exec(word)?.[1] ?? "")
    .find((host) => host.includes(".") && !LOCAL.test(host));
}

function shellDownload(command: Command): string | null {
  const { name, args } = command;
  const operands = operandsOf(
    args.map((arg) => arg.replace(/^--url=/, "")),
    NOT_FETCHED,
  );
  const isClone = name === "git" && operands.some((word) => ["clone", "fetch", "pull"].includes(word));
  const isRedirected = args.includes("--resolve") || args.includes("--connect-to");
  const host = (name === "curl" || name === "wget" || isClone) && !isRedirected && outsideHost(operands);
  if (host) return `${name} fetches from ${brief(host)}`;
  const install = installOf(command);
  if (!install || install.isOffline) return null;
  const { tool, packages, lists } = install;
  const isLocal = packages.length > 0 && lists.length === 0 && packages.every(isLocalPackage);
  return isLocal || (tool === "pip install" && packages.length + lists.length === 0)
    ? null
    : `${tool} fetches packages`;
}

function pythonDownload({ code, strings: [url] }: Statement): string | null {
  const host = url && FETCHES.test(code.join(" ")) && outsideHost([url.text]);
  return host ? `This line fetches from ${brief(host)}` : null;
}

export const gradingDownload = defineCheck({
  name: "grading-download",
  description: "The tests download or install something when they run",
  create: () =>
    checkOf("warning", async (reading) => {
      const shell = (await testCommandsOf(reading)).map((each) => ({ ...each, what: shellDownload(each) }));
      const python = (await testModulesOf(reading)).flatMap(({ file, statements }) =>
        statements.map((each) => ({ file, line: each.line, what: pythonDownload(each) })),
      );
      return [...shell, ...python].flatMap(({ file, line, what }) =>
        what ? [{ file, line, message: `${what} ${FIX}` }] : [],
      );
    }),
});
