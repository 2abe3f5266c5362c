export { markForeign } from "./origin.js";
export { originOfFile, requireTrustedConfig, requireTrustedJob } from "./require.js";
export { recordTrust } from "./judge.js";
export { configSubject, jobSubject } from "./subject.js";
