import { resolveVariables } from "@benchgate/task";
import { describe, expect, it } from "vitest";
import { CLI_HOME } from "./cli.js";
import { configure } from "./set-up.js";

async function uploadsFor(cli, headers = {}, host = {}) {
  const uploads = [];
  await configure(
    { skillsFolder: "skills", files: () => ({}), ...cli },
    {
      task: { environment: { skillsDir: null, mcpServers: [{ name: "far", headers }] } },
      access: { sandboxUrl: "http://127.0.0.1:1" },
      sandbox: { upload: async (items) => uploads.push(...items) },
      resolveVariables: (variables) => resolveVariables(variables, host),
    },
  );
  return uploads;
}

describe("a CLI's home", () => {
  it("has its sessions emptied and nothing else, under folders that any user can write to", async () => {
    const uploads = await uploadsFor({ sessions: { folder: ".cli/state/tmp" } });
    expect(uploads.map(({ target, mode, replace }) => [target, mode, replace])).toEqual([
      ...["", "/home", "/skills", "/.cli", "/.cli/state"].map((path) => [CLI_HOME + path, 0o777, false]),
      [`${CLI_HOME}/.cli/state/tmp`, 0o777, true],
    ]);
    expect((await uploadsFor({})).filter(({ replace }) => replace)).toEqual([]);
  });

  it("gets MCP headers with the run's variables filled in", async () => {
    const cli = { files: ({ mcpServers }) => ({ config: mcpServers[0].headers.Authorization }) };
    const headers = { Authorization: "Bearer ${TOKEN}" };
    expect((await uploadsFor(cli, headers, { TOKEN: "made-up" })).at(-1).content).toBe("Bearer made-up");
    await expect(uploadsFor(cli, headers)).rejects.toThrow("TOKEN, which is not set or not allowed");
  });
});
