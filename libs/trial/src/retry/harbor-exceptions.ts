import type { Note, Owner, Trial } from "@benchgate/task";

// Harbor's policies go by the names of its exceptions. These tables translate between those and our kinds.

/** Who answers for a kind: an owner of errors, or the agent, whose ending is a mark on a scored trial. */
type Blame = Owner | "agent";

/** Each kind of ours, with Harbor's names for it. The first name is the one that we write. */
const KINDS: readonly [kind: string, blame: Blame, ...types: [string, ...string[]]][] = [
  ["agent-exit", "agent", "NonZeroAgentExitCodeError"],
  ["agent-timeout", "agent", "AgentTimeoutError"],
  ["agent-setup-timeout", "infrastructure", "AgentSetupTimeoutError"],
  ["balance-empty", "infrastructure", "ApiUsageLimitError"],
  ["budget-spent", "infrastructure", "BudgetExceededError"],
  ["build-failed", "task", "SandboxBuildFailedError"],
  ["build-timeout", "task", "EnvironmentStartTimeoutError"],
  [
    "credential-rejected",
    "infrastructure",
    "AgentAuthenticationError",
    "AuthenticationError",
    "PermissionDeniedError",
  ],
  ["context-full", "agent", "ContextWindowExceededError", "ContextLengthExceededError"],
  ["healthcheck-failed", "task", "HealthcheckError"],
  ["interrupted", "infrastructure", "CancelledError"],
  [
    "model-not-found",
    "infrastructure",
    "ModelNotFoundError",
    "ApiProviderResourceNotFoundError",
    "NotFoundError",
  ],
  ["model-refused", "agent", "AgentSafetyRefusalError", "ContentPolicyViolationError"],
  [
    "provider-failed",
    "infrastructure",
    "ApiError",
    "ApiInternalServerError",
    "ApiOverloadedError",
    "UnknownApiError",
    "NetworkConnectionError",
    "ApiConnectionError",
    "InternalServerError",
    "ServiceUnavailableError",
    "APIConnectionError",
    "APIError",
    "APIResponseValidationError",
    "Timeout",
  ],
  ["rate-limited", "infrastructure", "ApiRateLimitError", "RateLimitError"],
  ["reply-cut-off", "agent", "OutputTokenExceededError", "OutputLengthExceededError"],
  [
    "request-refused",
    "infrastructure",
    "BadRequestError",
    "UnsupportedModelParametersError",
    "UnsupportedParamsError",
    "UnprocessableEntityError",
  ],
  ["reward-empty", "task", "RewardFileEmptyError"],
  ["reward-malformed", "task", "VerifierOutputParseError"],
  ["reward-missing", "task", "RewardFileNotFoundError"],
  ["stream-broken", "infrastructure", "ApiConnectionClosedError", "ApiResponseStalledError"],
  ["verifier-timeout", "task", "VerifierTimeoutError"],
];

const typesByKind = new Map(KINDS.map(([kind, , ...types]) => [kind, types]));

/** Every name by which a job file may mean a kind. One that Harbor lacks is named in its manner. */
export function exceptionTypesOf(kind: string): readonly [string, ...string[]] {
  return (
    typesByKind.get(kind) ?? [
      `${kind.replace(/(?:^|-)(.)/g, (_, letter: string) => letter.toUpperCase())}Error`,
    ]
  );
}

/** Harbor records how an agent ended as an exception, even where the reward counts. */
export function causeOf({ error, marks }: Pick<Trial, "error" | "marks">): Note | null {
  return error ?? marks.find((mark) => typesByKind.has(mark.kind)) ?? null;
}

/** What one of Harbor's exceptions means here. As with our own errors, one that nobody explained is ours. */
export function readException(type: string): { kind: string; blame: Blame } {
  const known = KINDS.find(([, , ...types]) => types.includes(type));
  if (known) return { kind: known[0], blame: known[1] };
  const kind = type
    .replace(/(?<=.)Error$/, "")
    .replace(/(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])/g, "-")
    .toLowerCase();
  return { kind, blame: "infrastructure" };
}
