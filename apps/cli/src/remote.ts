// The entry that `--ssh` runs on the server.
import { serve } from "@benchgate/platform";
import { infrastructureError, messageOf } from "@benchgate/task";
import { Interrupts } from "./process/interrupts.js";

const { signal } = new Interrupts({
  signal: (name) => infrastructureError("interrupted", `Interrupted by ${name} on the server.`),
  crash: (error) => {
    console.error(error);
    return infrastructureError("internal", `benchgate crashed on the server: ${messageOf(error)}`);
  },
});

await serve(signal).catch((error: unknown) => {
  console.error(error);
  process.exitCode = 1;
});
process.exit();
