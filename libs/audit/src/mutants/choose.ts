import { digestOf } from "@benchgate/task";
import type { Output } from "../work/oracle-work.js";
import { waysToDamage, type Damage } from "./damage.js";

export interface Mutant extends Damage {
  path: string;
}

/**
 * Up to `most` mutants: one of each way and file in turn, then a second of each, and so on. The same
 * outputs and seed give the same mutants.
 */
export function chooseMutants(outputs: readonly Output[], most: number, seed: number): Mutant[] {
  const ways = outputs
    .flatMap((output) =>
      waysToDamage(output).map((way, rank) => ({ ...way, rank, path: output.path, used: new Set<number>() })),
    )
    .sort((a, b) => a.rank - b.rank);
  const mutants: Mutant[] = [];
  for (
    let open = ways;
    open.length > 0 && mutants.length < most;
    open = open.filter(({ used, places }) => used.size < places)
  ) {
    for (const way of open.slice(0, most - mutants.length)) {
      const draw = digestOf([seed, way.path, way.rank, way.used.size]).slice(0, 8);
      let place = parseInt(draw, 16) % way.places;
      while (way.used.has(place)) place = (place + 1) % way.places;
      way.used.add(place);
      mutants.push({ path: way.path, ...way.at(place) });
    }
  }
  return mutants;
}
