import { isIP } from "node:net";
import { parseModel } from "@benchgate/kit";
import type { ModelApi } from "@benchgate/registry";
import { forbiddenKind } from "@benchgate/task";

/** Names that no public resolver answers for. */
const PRIVATE_NAME = /^[^.]+$|\.(localhost|local|internal|lan|home\.arpa|svc)$/;

/** Whether the endpoint is on this machine or its private network. */
export function isLocalEndpoint(origin: string): boolean {
  const host = new URL(origin).hostname.replace(/^\[|\]$/g, "");
  return isIP(host) ? forbiddenKind(host, []) !== null : PRIVATE_NAME.test(host);
}

/** For a model that only its maker hosts. Whatever the endpoint is, such a model is behind it, and is billed. */
export function makerOf(name: string): { api: ModelApi; model: string } | null {
  const { model } = parseModel(name);
  const { api } = parseModel(model);
  return api && !model.startsWith("gpt-oss") ? { api, model } : null;
}
