import { definePlugin, PLUGIN_API_VERSION } from "@benchgate/registry";
import { answersInImage } from "./answers-in-image.js";
import { artifactInLogs } from "./artifact-in-logs.js";
import { artifactOverlap } from "./artifact-overlap.js";
import { baseImageUnknown } from "./base-image-unknown.js";
import { canaryMissing } from "./canary-missing.js";
import { committedSecret } from "./committed-secret.js";
import { composeLeak } from "./compose-leak.js";
import { composeNotAllowed } from "./compose-not-allowed.js";
import { copyMissing } from "./copy-missing.js";
import { copyNoMatch } from "./copy-no-match.js";
import { dockerfileSyntax } from "./dockerfile-syntax.js";
import { fixInGitHistory } from "./fix-in-git-history.js";
import { gradingDownload } from "./grading-download.js";
import { harborignoreUnused } from "./harborignore-unused.js";
import { metadataMissing } from "./metadata-missing.js";
import { nearDuplicate } from "./near-duplicate.js";
import { oracleReplays } from "./oracle-replays.js";
import { outputNotNamed } from "./output-not-named.js";
import { possibleGitLeak } from "./possible-git-leak.js";
import { possibleLeak } from "./possible-leak.js";
import { possibleSecret } from "./possible-secret.js";
import { rootAgent } from "./root-agent.js";
import { scriptBom } from "./script-bom.js";
import { scriptCrlf } from "./script-crlf.js";
import { scriptNotRead } from "./script-not-read.js";
import { scriptUtf16 } from "./script-utf16.js";
import { sharedVerifier } from "./shared-verifier.js";
import { shellCrlf } from "./shell-crlf.js";
import { solutionInImage } from "./solution-in-image.js";
import { testAssertsNothing } from "./test-asserts-nothing.js";
import { testOnlyExistence } from "./test-only-existence.js";
import { testsInImage } from "./tests-in-image.js";
import { unpinnedImage } from "./unpinned-image.js";
import { unpinnedPackage } from "./unpinned-package.js";
import { unquotedBound } from "./unquoted-bound.js";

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
    scriptNotRead,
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
