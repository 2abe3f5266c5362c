/** Where things lie in every sandbox. Tasks' scripts rely on these paths, which are Harbor's. */
export const sandboxPaths = {
  logs: "/logs",
  agentLogs: "/logs/agent",
  verifierLogs: "/logs/verifier",
  artifacts: "/logs/artifacts",
  solution: "/solution",
  tests: "/tests",
} as const;

const MIB = 1024 ** 2;

/** How much of `/logs/verifier` a trial keeps. */
export const verifierLogCaps = {
  maxFileBytes: 16 * MIB,
  oversize: "cut",
  maxTotalBytes: 256 * MIB,
  maxFiles: 2000,
} as const;
