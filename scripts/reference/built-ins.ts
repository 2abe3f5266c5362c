import { tmpdir } from "node:os";
import { kinds, tokens } from "@benchgate/registry";
import { createContainer } from "../../libs/platform/src/container/compose.js";

const container = await createContainer({ home: tmpdir(), cwd: tmpdir(), env: {} });
const plugins = container.getAll(tokens.plugin);

/** What the built-in plugins add. The registry's own list has no options. */
export const builtIns = kinds.flatMap((kind) =>
  plugins.flatMap((plugin) => (plugin[kind] ?? []).map((definition) => ({ kind, definition }))),
);
