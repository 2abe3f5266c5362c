/** Where things lie in every sandbox. Tasks' scripts rely on these paths, which are Harbor's. */
export const sandboxPaths = {
  logs: "/logs",
  agentLogs: "/logs/agent",
  verifierLogs: "/logs/verifier",
  artifacts: "/logs/artifacts",
  solution: "/solution",
  tests: "/tests",
} as const;
