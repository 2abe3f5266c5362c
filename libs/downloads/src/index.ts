export { archiveFormat, visitArchive } from "./archive-entries.js";
export { downloadsFolder, shortHash } from "./cache.js";
export { download, type Download } from "./download.js";
export { nodeMount, ownRuntime, withNode } from "./node.js";
export { npmPackage } from "./npm.js";
export { unpackArchive } from "./unpack.js";
export { pinnedWheel } from "./wheel.js";
