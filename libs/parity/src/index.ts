export { Converter, type BenchmarkOptions } from "./convert/converter.js";
export { matcherOf, select } from "./convert/names.js";
export { parityModule } from "./module.js";
export { ParityRunner } from "./parity/parity.js";
export type { ParitySubject } from "./parity/comparer.js";
export { Scorer } from "./score/scorer.js";
