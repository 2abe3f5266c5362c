// Runs before every test file, so that no test or child process sees the developer's keys or home folder.
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, vi } from "vitest";

const kept = /^(PATH|CI|TMPDIR|DOCKER_HOST|NODE_ENV|VITEST.*|BENCHGATE_TEST_.*)$/;
for (const name of Object.keys(process.env)) {
  if (!kept.test(name)) Reflect.deleteProperty(process.env, name);
}

const home = mkdtempSync(join(tmpdir(), "benchgate-test-home-"));
process.env.HOME = home;
process.env.LANG = "C.UTF-8";
afterAll(() => {
  rmSync(home, { recursive: true, force: true });
  // The next quick test file may run in this process.
  vi.useRealTimers().restoreAllMocks().unstubAllEnvs().unstubAllGlobals();
});
