// The public API of benchgate. `npm run api` writes this file from the source.
/// <reference types="node" />
import type { ImageSource } from "./index.js";
import type { Kind } from "./index.js";
import type { Kinds } from "./index.js";
import type { ModelApi } from "./index.js";
import type { PluginSource } from "./index.js";
import type { SandboxProvider } from "./index.js";
import type { Variables } from "./index.js";
import type { IncomingHttpHeaders } from "node:http";

/** What every adapter must do. */
export declare const adapterConformance: readonly PluginCase<AdapterSubject>[];

export interface AdapterSubject extends Omit<PluginSubject, "task"> {
  /** As `--source`. */
  source?: string | undefined;
}

/** What every agent must do. Give an agent that calls a model a scripted one. */
export declare const agentConformance: readonly PluginCase<AgentSubject>[];

export interface AgentSubject extends PluginSubject {
  /** The default is the agent's own. */
  model?: string | undefined;
}

/** What every check must do. The subject's `task` is one that it has nothing to say about. */
export declare const checkConformance: readonly PluginCase<CheckSubject>[];

export interface CheckSubject extends Omit<PluginSubject, "sandbox"> {
  /** Texts by path that, over `task`, give the check something to find. */
  flaw: Readonly<Record<string, string>>;
}

/** Loads the plugin and creates its part, as benchgate would. */
export declare function createPart<K extends Kind>(kind: K, subject: PluginSubject): Promise<Kinds[K]>;

export type ModelScript = (request: ScriptedRequest) => ScriptedReply | Promise<ScriptedReply>;

export interface PluginCase<Subject = PluginSubject> {
  name: string;
  /** Rejects if the subject does not conform. */
  run(subject: Subject): Promise<void>;
}

/** One part of a plugin. */
export interface PluginSubject {
  /** As `createBenchgate` takes it, or a list with those that it needs. Leave it out for one of benchgate's own parts. */
  plugin?: (PluginSource | readonly PluginSource[]) | undefined;
  name: string;
  options?: Readonly<Record<string, unknown>> | undefined;
  /** Over this process's variables, such as a scripted model's. */
  env?: Variables | undefined;
  /** The provider that trials run on. The default is `local` on Linux, and `docker` elsewhere. */
  sandbox?: string | undefined;
  /** Texts by path, over those of a sample task whose solution writes 42 to `/app/answer.txt`. */
  task?: Readonly<Record<string, string>> | undefined;
}

export interface SandboxCase {
  name: string;
  /** False if the subject lacks what the case needs. Skip it then. */
  appliesTo(subject: SandboxSubject): boolean;
  /** Rejects if the provider does not conform. */
  run(subject: SandboxSubject): Promise<void>;
}

/**
 * What every sandbox provider must do. Give each case to your test runner. Cases may run at the same time.
 * Each removes its sandboxes and snapshots; the small images that the build cases make stay in the cache.
 */
export declare const sandboxConformance: readonly SandboxCase[];

export interface SandboxSubject {
  provider: SandboxProvider;
  /** An image whose user is root, with `sh` and BusyBox's tools or their like. */
  base: ImageSource;
  /** The name of a user of that image who is not root. Null leaves out the cases that need one. */
  otherUser: string | null;
  /** A second instance with the same settings, to clean up as the next process would. */
  laterProvider?: SandboxProvider | undefined;
  /** Its sandboxes and builds run on other machines. A read-only mount is then a copy, and no other can be had. */
  remote?: boolean | undefined;
  /** It stops a command's processes before it kills them, and heeds `keepDetached`. Without this, those cases are left out. */
  keepsDetached?: boolean | undefined;
  /** Its downloads make the `exactCopy` that is asked for. Without this, those cases are left out. */
  copiesExactly?: boolean | undefined;
}

export interface ScriptedModel {
  /** `http://127.0.0.1:PORT`, the root of all three APIs. */
  url: string;
  /** The variables that point benchgate, an SDK or a CLI at it. */
  env: Record<Variable, string>;
  /** Every call of the model so far, those with a wrong key included. Token counts are not calls. */
  requests: readonly ScriptedRequest[];
  /** Drops open connections too. */
  close(): Promise<void>;
}

export interface ScriptedModelOptions {
  script: ModelScript;
  /** The only credential to accept. Without it, any will do. */
  key?: string | undefined;
}

export interface ScriptedReply {
  text?: string;
  thinking?: string;
  toolCalls?: ScriptedToolCall[];
  /** `refused` is also a safety block. The default is `end`. */
  stop?: "end" | "cut-off" | "refused";
  /** Input and output that are left out count a token for every four characters. */
  usage?: Partial<ScriptedUsage>;
  /**
   * - `bad-key`, `no-balance`: what the provider says to those, with its own status.
   * - `broken-stream`: the connection drops halfway through the reply.
   * - `stream-error`: an error event ends the stream halfway. A call that does not stream gets a 503.
   * - `empty`: a well-formed reply with nothing in it.
   * - `stall`: no answer, until the client leaves or the model is closed.
   */
  fault?: "bad-key" | "no-balance" | "broken-stream" | "stream-error" | "empty" | "stall";
  /** Fails with this HTTP status. */
  status?: number;
  /** Sent with an error, as `Retry-After`. */
  retryAfterSec?: number;
}

/** A call of the model, the same for every API. */
export interface ScriptedRequest {
  api: ModelApi;
  /** With its query. */
  path: string;
  model: string;
  stream: boolean;
  system: string;
  turns: ScriptedTurn[];
  /** The names of the tools on offer. A hosted tool with no name is listed by its type. */
  tools: string[];
  /** The key or bearer token, from wherever it came. */
  credential: string | null;
  headers: IncomingHttpHeaders;
  body: Record<string, unknown>;
}

export interface ScriptedToolCall {
  /** Made up if a reply leaves it out. */
  id?: string;
  name: string;
  /** A string only for the free-form tools of OpenAI's Responses API. */
  input: Record<string, unknown> | string;
}

export interface ScriptedTurn {
  /** Tools' results come in a turn of the user. Neighbours of one role are joined. */
  role: "user" | "assistant";
  text: string;
  toolCalls: Required<ScriptedToolCall>[];
  toolResults: {
    id: string;
    text: string;
  }[];
}

export interface ScriptedUsage {
  /** All of the input, cache reads and writes included. */
  inputTokens: number;
  cacheReadTokens: number;
  cacheWriteTokens: number;
  /** Thinking included. */
  outputTokens: number;
  thinkingTokens: number;
}

/** Starts a stand-in for Anthropic's, Google's and OpenAI's APIs on loopback, which answers as `script` says. */
export declare function startScriptedModel(options: ScriptedModelOptions): Promise<ScriptedModel>;

type Variable =
  `${"ANTHROPIC" | "OPENAI" | "GOOGLE_GEMINI"}_BASE_URL` | `${"ANTHROPIC" | "OPENAI" | "GEMINI"}_API_KEY`;

/** What every verifier must do. The subject's `task` holds the files that the verifier judges by. */
export declare const verifierConformance: readonly PluginCase[];

export {};
