import type { DownloadRequest, DownloadResult, ExecResult, SideService } from "@benchgate/registry";
import type { ContainerSettings, Note } from "@benchgate/task";
import { anySignal, onTimeout, OutputCollector } from "../../shared/index.js";
import { Refusal } from "../engine/errors.js";
import type { Container } from "../sandbox/container.js";
import { envList } from "../sandbox/request.js";
import { FrameReader, Session } from "../sandbox/session.js";
import { download } from "../sandbox/transfer.js";

const LOG_LINES = 20_000;
const LOG_BYTES = 4 * 1024 ** 2;
/** An engine's words for a command that the service's image or state does not let start. */
const CANNOT_START =
  /not found|no such file|permission denied|exec format|unable to find|no matching entries|not running|restarting|running containers|state improper|stopped/i;

export class DockerService implements SideService {
  constructor(
    private readonly container: Container,
    private readonly settings: ContainerSettings,
    readonly warnings: readonly Note[],
  ) {}

  async exitCode(): Promise<number | null> {
    const { State, RestartCount } = await this.container.state();
    if (State.Running || State.Restarting) return null;
    // Between two tries, Podman reports it as ended.
    const [policy, most = Infinity] = this.settings.restart?.split(":") ?? [];
    const returns =
      policy === "on-failure" ? State.ExitCode !== 0 && RestartCount < Number(most) : policy !== undefined;
    return returns ? null : State.ExitCode;
  }

  async exec(request: Parameters<SideService["exec"]>[0]): Promise<ExecResult> {
    const { command, env, user, timeoutSec, signal } = request;
    const output = new OutputCollector({});
    const options = { Cmd: [...command], Env: envList(env), User: user ?? undefined };
    const timeUp = new AbortController();
    let timer: NodeJS.Timeout | undefined;
    let session: Session | undefined;
    try {
      session = await Session.open(this.container, "run a command in a service", options, (chunk, stream) =>
        output.push(chunk, stream),
      );
      timer = onTimeout(timeoutSec || null, () => timeUp.abort());
      const exitCode = await session.finish(anySignal(signal, timeUp.signal));
      signal?.throwIfAborted();
      return output.ended(exitCode);
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      const { State } = await this.container.state();
      if (State.Running && !CANNOT_START.test(error.said)) throw error;
      output.push(Buffer.from(error.said), "stderr");
      return output.ended(126);
    } finally {
      clearTimeout(timer);
      session?.close();
    }
  }

  download(request: DownloadRequest): Promise<DownloadResult> {
    return download(this.container, request, () => this.container.state());
  }

  async output(): Promise<{ text: string; truncated: boolean }> {
    const { engine, id } = this.container;
    const output = new OutputCollector({ maxOutputBytes: LOG_BYTES });
    const frames = new FrameReader((chunk) => output.push(chunk, "stdout"));
    await engine.call("read a service's output", async ({ get, tracked }) => {
      const options = { stdout: true, stderr: true, tail: LOG_LINES };
      const reply = await get(`/containers/${id}/logs?`, { options });
      for await (const chunk of tracked<Buffer>(reply)) {
        if (this.settings.tty) output.push(chunk, "stdout");
        else frames.push(chunk);
      }
    });
    const { stdout: text, truncated } = output.result();
    return { text, truncated: truncated || text.split("\n", LOG_LINES + 1).length > LOG_LINES };
  }
}
