export { Converter, type BenchmarkOptions } from "./convert/converter.js";
export { matcherOf, select } from "./convert/names.js";
export { parityModule } from "./module.js";
export { ParityRunner, type ParitySubject } from "./parity/parity.js";
export { Scorer } from "./score/scorer.js";
