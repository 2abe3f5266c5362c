export { verifierModule, verifierPlugin } from "./module.js";
export { parseXml, type XmlElement } from "./reports/xml.js";
export { runSuites, type SuitePlan, type SuiteResults, type SuiteRun } from "./suites/run-suites.js";
export { packSubmission } from "./suites/submission.js";
export { StepFailure, type Step, type StepRecord, type Workspace } from "./suites/workspace.js";
