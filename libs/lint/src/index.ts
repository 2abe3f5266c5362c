export { lintFolders, lintTask, type Linted } from "./lint.js";
export { applyRules, requireKnownRules } from "./rule-settings.js";
