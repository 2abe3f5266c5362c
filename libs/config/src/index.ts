export { configSchema, type Config } from "./schema.js";
export { wholeNumber } from "./whole-number.js";
