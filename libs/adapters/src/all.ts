export * as humaneval from "./humaneval/index.js";
export * as programbench from "./programbench/index.js";
