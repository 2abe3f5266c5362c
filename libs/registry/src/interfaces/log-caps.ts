const MIB = 1024 ** 2;

/** How much of `/logs/verifier` a trial keeps. */
export const verifierLogCaps = {
  maxFileBytes: 16 * MIB,
  oversize: "cut",
  maxTotalBytes: 256 * MIB,
  maxFiles: 2000,
} as const;
