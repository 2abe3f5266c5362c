import { posix } from "node:path";
import type { ImageRequest } from "@benchgate/registry";
import {
  type Instruction,
  type Variables,
  instructionAssignments,
  expandWord,
  instructionPaths,
  tailOf,
  taskError,
} from "@benchgate/task";
import { ensureFolder } from "../files/put.js";
import { resolveOwner, resolveUser } from "../files/users.js";
import type { Settings } from "../images/recipe.js";
import type { LocalSandbox } from "../sandbox/sandbox.js";
import { type UseOrigin, copy } from "./copy.js";

const LOG_TAIL = 8192;
/** In no layer, so the script stays out of the image. */
const SCRIPT_PATH = "/dev/shm/benchgate-heredoc";

/** What a stage needs of the whole build. */
export interface StageContext {
  request: ImageRequest;
  escape: string;
  /** From the `ARG` lines before the first `FROM`. */
  globals: Variables;
  /** Opens the context, or what `--from` names. */
  withOrigin(from: string | null, work: UseOrigin): Promise<void>;
}

/** `args` with an `ARG` line applied. A name without a value takes the one in `defaults`. */
export function withArgs(
  step: Instruction,
  args: Variables,
  env: Variables,
  defaults: Variables,
  escape: string,
): Variables {
  const result = { ...args };
  for (const [name, word] of instructionAssignments(step)) {
    const value = word === undefined ? defaults[name] : expandWord(word, { ...result, ...env }, escape);
    if (value !== undefined) result[name] = value;
  }
  return result;
}

/** Applies the steps after one `FROM` to a sandbox. */
export class Stage {
  constructor(
    private readonly context: StageContext,
    private readonly sandbox: LocalSandbox,
    private readonly settings: Settings,
  ) {}

  private get variables(): Variables {
    return { ...this.settings.args, ...this.settings.env };
  }

  private expand(word: string, place?: "body"): string {
    return expandWord(word, this.variables, this.context.escape, place);
  }

  async apply(step: Instruction): Promise<void> {
    const { settings, context } = this;
    const { root, rootOwner, init } = this.sandbox;
    switch (step.keyword) {
      case "ARG":
        settings.args = withArgs(step, settings.args, settings.env, context.globals, context.escape);
        return;
      case "ENV":
        settings.env = { ...settings.env, ...this.envOf(step) };
        return;
      case "USER":
        settings.user = this.expand(step.rest);
        return;
      case "SHELL":
        if (!step.json?.length) throw new Error('SHELL takes a JSON list, such as ["/bin/bash", "-c"]');
        settings.shell = step.json;
        return;
      case "WORKDIR":
        settings.workdir = posix.resolve(settings.workdir, this.expand(step.rest));
        this.makeFolder(settings.workdir, rootOwner && resolveUser(init.host, root, settings.user));
        return;
      case "VOLUME":
        for (const word of instructionPaths(step)) this.makeFolder(this.expand(word));
        return;
      case "RUN":
        return this.run(step);
      case "COPY":
      case "ADD":
        return this.copy(step);
    }
  }

  /** Every value sees the variables as they were before this line. */
  private envOf(step: Instruction): Variables {
    return Object.fromEntries(
      instructionAssignments(step).map(([key, word]) => {
        if (!key || word === undefined) throw new Error("ENV takes NAME=value");
        return [this.expand(key), this.expand(word)];
      }),
    );
  }

  private makeFolder(path: string, owner = this.sandbox.rootOwner): void {
    ensureFolder(this.sandbox.root, path, { mode: 0o755, owner });
  }

  private async commandOf(step: Instruction): Promise<string[]> {
    const { shell } = this.settings;
    const [first] = step.heredocs;
    if (!first) return step.json ?? [...shell, step.rest];
    const bodies = step.heredocs.map(({ body, name }) => `${body}${name}\n`);
    if (step.rest !== first.word) return [...shell, `${step.rest}\n${bodies.join("")}`];
    if (!first.body.startsWith("#!")) return [...shell, first.body];
    await this.sandbox.upload([{ kind: "content", target: SCRIPT_PATH, content: first.body, mode: 0o755 }]);
    return [SCRIPT_PATH];
  }

  private async run(step: Instruction): Promise<void> {
    const { signal, onLog } = this.context.request;
    const command = await this.commandOf(step);
    if (command.length === 0) throw new Error("it has no command");
    const decoders = { stdout: new TextDecoder(), stderr: new TextDecoder() };
    let log = "";
    this.makeFolder(this.settings.workdir);
    const { exitCode } = await this.sandbox.execAlone({
      command,
      cwd: this.settings.workdir,
      env: this.variables,
      user: this.settings.user ?? "root",
      signal,
      maxOutputBytes: 0,
      onOutput(chunk, stream) {
        const text = decoders[stream].decode(chunk, { stream: true });
        log = (log + text).slice(-LOG_TAIL);
        onLog?.(text);
      },
    });
    if (exitCode !== 0) throw new Error(`it exited with ${String(exitCode)}.\n${tailOf(log)}`.trimEnd());
  }

  private async copy(step: Instruction): Promise<void> {
    const flag = (name: string): string | null => {
      const value = new Map(step.flags).get(name);
      return value ? this.expand(value) : null;
    };
    const sources = instructionPaths(step).map((word) => this.expand(word));
    const target = sources.pop() ?? "";
    const url = sources.find((source) => /^(\w+:\/\/|git@)/.test(source));
    if (url) throw taskError("unsupported", `${step.keyword} of the URL ${url} is not supported`);
    const [chown, chmod] = [flag("chown"), flag("chmod")];
    if (chmod && !/^[0-7]{3,4}$/.test(chmod))
      throw taskError("unsupported", `--chmod=${chmod} is not an octal mode`);

    const { root, rootOwner, init } = this.sandbox;
    const request = {
      sources,
      texts: step.heredocs.map(({ name, body, expands }) => ({
        name,
        content: expands ? this.expand(body, "body") : body,
      })),
      destination: posix.resolve(this.settings.workdir, target) + (/(^|\/)\.{0,2}$/.test(target) ? "/" : ""),
      owner: chown ? resolveOwner(init.host, root, chown) : undefined,
      mode: chmod ? parseInt(chmod, 8) : undefined,
      rootOwner,
      unpack: step.keyword === "ADD",
      signal: this.context.request.signal,
    };
    await this.context.withOrigin(flag("from"), (origin) => copy(root, { ...request, origin }));
  }
}
