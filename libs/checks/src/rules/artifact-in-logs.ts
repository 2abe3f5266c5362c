import { defineCheck } from "@benchgate/registry";
import { brief } from "../problems.js";
import { settingsCheck } from "../settings.js";
import { isWithin, pathFrom } from "../text.js";

const LOGS = ["/logs/verifier", "/logs/agent"];

export const artifactInLogs = defineCheck({
  name: "artifact-in-logs",
  description: "An artifact for a separate verifier overlaps the verifier's or the agent's logs",
  create: () =>
    settingsCheck("artifacts", ({ artifacts, verifier }) =>
      (verifier.separate ? artifacts : []).flatMap(({ source }) => {
        const path = pathFrom("/", source);
        const logs =
          source.startsWith("/") && LOGS.find((each) => isWithin(path, each) || isWithin(each, path));
        if (!logs) return [];
        return `The artifact ${brief(source)} overlaps ${logs}, which the agent must not hand to the verifier. Write the output somewhere else.`;
      }),
    ),
});
