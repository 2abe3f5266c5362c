/** Where a plugin's files lie. */
export interface PluginOrigin {
  /** What a path starts from. */
  folder: string;
  /**
   * Makes `folder` stand for a commit, and reads a path of it. Such a plugin sees no file of the work tree,
   * and only the packages that are installed beside benchgate.
   */
  readCommitted?: (path: string) => Promise<Buffer | null>;
}

/** What loading a plugin would read, as absolute paths. */
export interface PluginFiles {
  entry: string;
  /** Its own code and data, with links resolved. Packages are not among them. */
  files: string[];
  /** Paths that could change which files those are, as they were named. Most do not exist. */
  lookedAt: string[];
  /** Whether its code asks where it lies, or computes what it imports. */
  findsFiles: boolean;
}
