import { OWN_IMAGE } from "#test/files";

/** A benchgate.yaml whose gate has no audit, which would cost each passing task a trial and a snapshot. */
export function withoutAudit(yaml = "") {
  const withGate = yaml.includes("gate: {") ? yaml : `${yaml}\ngate: {}`;
  return OWN_IMAGE + withGate.replace("gate: {", "gate: { audit: false, ");
}
