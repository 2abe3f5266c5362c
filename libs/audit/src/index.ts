export { Auditor } from "./auditor.js";
export { AUDIT_RULES, hoistUniversal, type JudgedAudit } from "./findings.js";
export { FolderAudits } from "./folder-audits.js";
export { auditModule } from "./module.js";
