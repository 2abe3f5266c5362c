export { Auditor } from "./auditor.js";
export { AUDIT_RULES, hoistUniversal } from "./findings.js";
export { runAudit } from "./run-audit.js";
