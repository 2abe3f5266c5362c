export * from "../values/yaml.js";
export { YamlFault } from "../values/yaml-fault.js";
