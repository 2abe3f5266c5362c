import { Command } from "commander";
import { perform, type Ending, type Invocation } from "../process/perform.js";
import { repeated, wholeNumber } from "./arguments.js";

/** A command, with the flags and the help that several of ours share. */
export class CliCommand extends Command {
  override createCommand(name?: string): CliCommand {
    return new CliCommand(name);
  }

  /** The command's action, through `perform`. `work` also gets the command's arguments, and then its flags. */
  performs(work: (invocation: Invocation, ...given: never[]) => Promise<Ending>): this {
    return this.action((...given: unknown[]) =>
      perform(this.optsWithGlobals(), (invocation) => work(invocation, ...(given as never[]))),
    );
  }

  examples(...lines: string[]): this {
    return this.addHelpText("after", `\nExamples:\n${lines.map((line) => `  ${line}`).join("\n")}`);
  }

  configOption(): this {
    return this.option("--config <file>", "use this benchgate.yaml in place of the repository's");
  }

  sandboxOption(): this {
    const description = "the sandbox provider: docker, local, daytona or auto (default: auto)";
    return this.option("-e, --env <sandbox>", description);
  }

  concurrencyOption(description = "trials at a time (default: 4)"): this {
    return this.option("-n, --n-concurrent <n>", description, wholeNumber);
  }

  variableOptions(): this {
    const allows = "a variable that other people's tasks may read; may be repeated";
    const confirms = "let other people's tasks read the variables that they ask for, but no model's key";
    return this.option("--allow-variable <name>", allows, repeated).option("-y, --yes", confirms);
  }

  sshOptions(purpose: string): this {
    return this.option(
      "--ssh [user@host]",
      `${purpose} (default: DEPLOY_USER, DEPLOY_HOST, DEPLOY_REPO_PATH)`,
    )
      .option("--ssh-port <n>", "the server's port (default: DEPLOY_PORT, else ssh's own)", wholeNumber)
      .option(
        "--ssh-key <file>",
        "the private key (default: the text of DEPLOY_SSH_KEY, else ssh's own keys)",
      )
      .option(
        "--known-hosts <file>",
        "accept only these host keys (default: the text of DEPLOY_KNOWN_HOSTS, else a new key)",
      );
  }
}
