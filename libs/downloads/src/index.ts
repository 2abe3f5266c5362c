export { archiveFormat, visitArchive } from "./archive-entries.js";
export { downloadsFolder, shortHash } from "./cache.js";
export { download } from "./download.js";
export { nodeMount, ownRuntime, withNode } from "./node.js";
export { npmPackage } from "./npm.js";
export type { Download } from "./transfer.js";
export { unpackArchive } from "./unpack.js";
export { pinnedWheel, type PinnedWheel } from "./wheel.js";
