import { construct, tokens } from "@benchgate/registry";
import { Jobs, runnerTokens, Runs } from "@benchgate/runner";
import { ContainerModule } from "inversify";
import { Converter } from "./convert/converter.js";
import { ParityRunner } from "./parity/parity.js";
import { Scorer } from "./score/scorer.js";

export const parityModule = new ContainerModule(({ bind }) => {
  bind(Converter).toResolvedValue(construct(Converter), [tokens.registry, tokens.services, tokens.cwd]);
  bind(Scorer).toResolvedValue(construct(Scorer), [Jobs, tokens.registry, tokens.services, tokens.cwd]);
  bind(ParityRunner).toResolvedValue(construct(ParityRunner), [Runs, Scorer, runnerTokens.fleet]);
});
