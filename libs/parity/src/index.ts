export { matcherOf, select } from "./convert/names.js";
export { openBenchmark, type BenchmarkOptions } from "./convert/open-benchmark.js";
export { runParity, type ParitySubject } from "./parity/parity.js";
