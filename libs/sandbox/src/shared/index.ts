export { type CommandStart, StartReader, announced } from "./command-start.js";
export { type DownloadEntry, DownloadSink, isSkipped, isTooLong } from "./download-sink.js";
export {
  ALL_KILLED,
  type KillScope,
  killTreeCommand,
  newSandboxToken,
  sessionsToEnter,
  signalAllCommand,
} from "./kill-tree.js";
export { limitNotes } from "./limits.js";
export { pathFromBytes, pathToBytes } from "./names.js";
export { OutputCollector } from "./output.js";
export { type ContextEntry, packEntries, packUploads } from "./pack.js";
export { unpackDownload } from "./unpack.js";
export { untilAborted } from "./until-aborted.js";
export { type UploadEntry, uploadEntries } from "./upload-entries.js";
