import { execFileSync } from "node:child_process";
import { describe, expect, it } from "vitest";
import { built, user } from "#test/cli";
import { taskFiles, tempFolder } from "#test/files";
import { describeWith, program } from "#test/needs";

const benchgate = (...args) => execFileSync(process.execPath, [built(), ...args], { encoding: "utf8" });

describe("--help", () => {
  it("has examples for every command", async () => {
    const commands = [...benchgate("--help").matchAll(/^ {2}([a-z]+) (?:\[options\]|<)/gm)].map(
      ([, name]) => name,
    );
    const helps = await Promise.all(commands.map((name) => user().run(name, "--help")));
    expect(commands).toEqual(expect.arrayContaining(["gate", "completion"]));
    expect(commands.filter((_, n) => !/Examples:\n.*benchgate /.test(helps[n].stdout))).toEqual([]);
  });
});

describeWith([program("script")], "colour", () => {
  it("is used on a terminal, unless NO_COLOR is set", () => {
    const cwd = tempFolder(taskFiles({ "task.toml": "colour = 3\n" }, "t"));
    const coloured = (NO_COLOR) => {
      const env = { ...process.env, TERM: "xterm", NO_COLOR };
      const command = `${process.execPath} ${built()} check t`;
      return execFileSync("script", ["-qc", command, "/dev/null"], { cwd, env, encoding: "utf8" }).includes(
        "\u001b[3",
      );
    };
    expect([coloured(undefined), coloured("1")]).toEqual([true, false]);
  });
});

describeWith([program("bash"), program("zsh"), program("fish")], "shell completion", () => {
  const asks = {
    bash: (line) =>
      `COMP_WORDS=(${line}); COMP_CWORD=$((\${#COMP_WORDS[@]} - 1)); _benchgate; printf '%s\\n' "\${COMPREPLY[@]}"`,
    // This is how zsh's own bridge calls a function that was written for bash.
    zsh: (line) => `words=(${line}); COMP_WORDS=($words); COMP_CWORD=$(($#words - 1)); compgen -F _benchgate`,
    fish: (line) => `complete -C '${line}'`,
  };

  it.each(Object.keys(asks))("works in %s", (shell) => {
    const script = `${shell === "zsh" ? "autoload -Uz compinit && compinit -Du\n" : ""}${benchgate("completion", shell)}`;
    const offers = (line) =>
      execFileSync(shell, ["-c", `${script}\n${asks[shell](line)}`], {
        encoding: "utf8",
        cwd: tempFolder(),
      }).split(/\s+/);
    expect(offers("benchgate ga")).toContain("gate");
    expect(offers("benchgate gate --pr 1 --dr")).toContain("--dry-run");
    expect(offers("benchgate check --dr")).not.toContain("--dry-run");
  });
});
