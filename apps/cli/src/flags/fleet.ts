import { wholeNumber } from "./arguments.js";
import type { CliCommand } from "./command.js";

interface Given {
  temporal?: string;
  namespace?: string;
  taskQueue?: string;
  fleetTimeout?: number;
  fleet?: object;
}

/** Adds the flags that name a fleet, and folds the lesser ones into the library's option `fleet`. */
export function withFleetFlags(command: CliCommand): CliCommand {
  const serves = command.name() === "worker";
  return command
    .option(
      "--temporal <address>",
      serves
        ? "the Temporal server, as HOST:PORT"
        : "run the trials on workers, through this Temporal server",
    )
    .option(
      "--store <path-or-url>",
      `${serves ? "" : "with --temporal: "}the folder or s3:// bucket that clients and workers share`,
    )
    .option("--namespace <name>", "Temporal's namespace (default: TEMPORAL_NAMESPACE, else default)")
    .option("--task-queue <name>", "tells apart fleets in one namespace (default: benchgate)")
    .option(
      "--fleet-timeout <seconds>",
      "how long to wait for a worker, or for a sign of life (default: 60)",
      wholeNumber,
    )
    .hook("preAction", () => {
      const flags = command.opts<Given>();
      const { namespace, taskQueue, fleetTimeout: timeoutSec } = flags;
      const canAttachAgain =
        command.name() === "resume" || (command.name() === "run" && flags.temporal !== undefined);
      const fleet = { namespace, taskQueue, timeoutSec, leave: canAttachAgain ? leaving() : undefined };
      const given = Object.entries(fleet).filter(([, value]) => value !== undefined);
      if (given.length > 0) flags.fleet = Object.fromEntries(given);
      delete flags.namespace;
      delete flags.taskQueue;
      delete flags.fleetTimeout;
    });
}

/** A terminal that closes must not cancel days of work. Ctrl-\ does the same as a hang-up. */
function leaving(): AbortSignal {
  const leave = new AbortController();
  process.on("SIGHUP", () => leave.abort());
  process.on("SIGQUIT", () => process.kill(process.pid, "SIGHUP"));
  return leave.signal;
}
