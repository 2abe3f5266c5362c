export { Linter, type Linted } from "./lint.js";
export { lintModule } from "./module.js";
export { applyRules, requireKnownRules } from "./rule-settings.js";
