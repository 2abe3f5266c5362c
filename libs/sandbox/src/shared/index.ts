import { announced } from "./command-start.js";
import { downloadOfOne } from "./download-sink.js";
import { CHUNK_BYTES, readChunks } from "./file-bytes.js";
import { TAR_END, readTar } from "./tar.js";

export { StartReader, announced } from "./command-start.js";
export * from "./dockerfile.js";
export { type DownloadEntry, DownloadSink, downloadOfOne, isSkipped, isTooLong } from "./download-sink.js";
export * from "./errors.js";
export { CHUNK_BYTES, readChunks } from "./file-bytes.js";
export * from "./kill-tree.js";
export { pathFromBytes, pathToBytes } from "./names.js";
export { OutputCollector } from "./output.js";
export { packEntries, packUploads } from "./pack.js";
export * from "./promises.js";
export * from "./spec.js";
export { TAR_END, readTar } from "./tar.js";
export { unpackDownload } from "./unpack.js";
export { type Attributes, type Item, contentItem, uploadEntries } from "./upload-entries.js";
