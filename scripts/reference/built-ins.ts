import { adaptersPlugin } from "@benchgate/adapters";
import { agentsPlugin } from "@benchgate/agents";
import { checksPlugin } from "@benchgate/checks";
import { kinds } from "@benchgate/registry";
import { sandboxPlugin } from "@benchgate/sandbox";
import { verifierPlugin } from "@benchgate/verifier";

const plugins = [agentsPlugin, sandboxPlugin, verifierPlugin, checksPlugin, adaptersPlugin];

/** The registry does not give out definitions, and so not their options. A test holds this list equal to its own. */
export const builtIns = kinds.flatMap((kind) =>
  plugins.flatMap((plugin) => (plugin[kind] ?? []).map((definition) => ({ kind, definition }))),
);
