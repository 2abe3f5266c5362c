import { basename } from "node:path";
import type { Configuration } from "@benchgate/task";
import { oneLine } from "./printable.js";

/** Which configuration was used, for a page or a comment, which show no folder of this machine. */
export function configurationName(configuration: Configuration): string {
  return describe({ ...configuration, file: configuration.file && basename(configuration.file) });
}

/** The same for a terminal. Nothing for a result that does not say. */
export function configurationLines(...configurations: (Configuration | undefined)[]): string[] {
  return configurations.flatMap((each) => (each ? [oneLine(`Configuration: ${describe(each)}`)] : []));
}

function describe({ source, file, commit }: Configuration): string {
  const at = commit?.slice(0, 12) ?? "";
  const words = {
    file: file ?? "",
    base: `${file ?? ""} of the base, ${at}`,
    head: `the defaults, with the layout in ${file ?? ""} of the head, ${at}`,
    defaults: commit === null ? "the defaults" : `the defaults (no benchgate.yaml in ${at})`,
  };
  return words[source];
}
