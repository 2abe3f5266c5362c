import { definePlugin, PLUGIN_API_VERSION } from "@benchgate/registry";
import { answersInImage } from "./rules/answers-in-image.js";
import { artifactInLogs } from "./rules/artifact-in-logs.js";
import { artifactOverlap } from "./rules/artifact-overlap.js";
import { baseImageUnknown } from "./rules/base-image-unknown.js";
import { canaryMissing } from "./rules/canary-missing.js";
import { committedSecret } from "./rules/committed-secret.js";
import { composeLeak } from "./rules/compose-leak.js";
import { composeNotAllowed } from "./rules/compose-not-allowed.js";
import { copyMissing } from "./rules/copy-missing.js";
import { copyNoMatch } from "./rules/copy-no-match.js";
import { dockerfileSyntax } from "./rules/dockerfile-syntax.js";
import { fixInGitHistory } from "./rules/fix-in-git-history.js";
import { gradingDownload } from "./rules/grading-download.js";
import { harborignoreUnused } from "./rules/harborignore-unused.js";
import { metadataMissing } from "./rules/metadata-missing.js";
import { nearDuplicate } from "./rules/near-duplicate.js";
import { oracleReplays } from "./rules/oracle-replays.js";
import { outputNotNamed } from "./rules/output-not-named.js";
import { possibleGitLeak } from "./rules/possible-git-leak.js";
import { possibleLeak } from "./rules/possible-leak.js";
import { possibleSecret } from "./rules/possible-secret.js";
import { rootAgent } from "./rules/root-agent.js";
import { scriptBom } from "./rules/script-bom.js";
import { scriptCrlf } from "./rules/script-crlf.js";
import { scriptUtf16 } from "./rules/script-utf16.js";
import { sharedVerifier } from "./rules/shared-verifier.js";
import { shellCrlf } from "./rules/shell-crlf.js";
import { solutionInImage } from "./rules/solution-in-image.js";
import { testAssertsNothing } from "./rules/test-asserts-nothing.js";
import { testOnlyExistence } from "./rules/test-only-existence.js";
import { testsInImage } from "./rules/tests-in-image.js";
import { unpinnedImage } from "./rules/unpinned-image.js";
import { unpinnedPackage } from "./rules/unpinned-package.js";
import { unquotedBound } from "./rules/unquoted-bound.js";

export const checksPlugin = definePlugin({
  name: "checks",
  apiVersion: PLUGIN_API_VERSION,
  checks: [
    dockerfileSyntax,
    copyMissing,
    copyNoMatch,
    composeNotAllowed,
    scriptCrlf,
    scriptUtf16,
    scriptBom,
    shellCrlf,
    testsInImage,
    solutionInImage,
    answersInImage,
    composeLeak,
    possibleLeak,
    fixInGitHistory,
    possibleGitLeak,
    committedSecret,
    possibleSecret,
    oracleReplays,
    outputNotNamed,
    testAssertsNothing,
    testOnlyExistence,
    nearDuplicate,
    gradingDownload,
    unpinnedPackage,
    unquotedBound,
    baseImageUnknown,
    unpinnedImage,
    artifactOverlap,
    artifactInLogs,
    harborignoreUnused,
    canaryMissing,
    metadataMissing,
    rootAgent,
    sharedVerifier,
  ],
});
