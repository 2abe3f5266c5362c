export { authorise, hasClosed, type Policy } from "./authorise.js";
export { connect, type GitHub } from "./client.js";
export { parseEvent } from "./event.js";
export { Feedback } from "./feedback.js";
export { gateRequestSchema, type GateRequest } from "./request.js";
