import { tokens } from "@benchgate/registry";
import {
  ResultCache,
  runnerTokens,
  Runs,
  VariableAccess,
  type CallControl,
  type RunContext,
} from "@benchgate/runner";
import type { Container } from "inversify";

export function contextOf(call: Container, { signal, onEvent }: CallControl): RunContext {
  return {
    registry: call.get(tokens.registry),
    services: call.get(tokens.services),
    executor: call.get(runnerTokens.executor),
    cache: call.get(ResultCache),
    fleet: call.get(runnerTokens.fleet),
    gateway: call.get(tokens.gateway),
    runs: call.get(Runs),
    variables: call.get(VariableAccess),
    signal,
    onEvent,
  };
}
