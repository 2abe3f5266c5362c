// Prints what decides whether a suite is skipped. It is an input of the tests, so that a skip is not cached as a pass.
import { existsSync, readdirSync } from "node:fs";
import { delimiter } from "node:path";

const variables = Object.entries(process.env).filter(([name]) =>
  /^(CI|DOCKER_HOST|BENCHGATE_TEST_.*)$/.test(name),
);
const folders = process.env.PATH.split(delimiter).filter((folder) => existsSync(folder));
const programs = new Set(folders.flatMap((folder) => readdirSync(folder)));

console.log(JSON.stringify([process.getuid?.(), variables.sort(), [...programs].sort()]));
