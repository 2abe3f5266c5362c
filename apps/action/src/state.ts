import { renameSync, rmSync, writeFileSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { gateRequestSchema } from "@benchgate/github";
import { gateOutputSchema, ifExists, messageOf } from "@benchgate/task";
import { z } from "zod";

const stateSchema = z.object({
  request: gateRequestSchema,
  checkId: z.int().nullable(),
  result: gateOutputSchema,
});

/** What is to be posted if this process is killed now. */
export type State = z.infer<typeof stateSchema>;

/** action.yml names a new file for each use of the Action. Its last step posts whatever is left there. */
export class StateFile {
  constructor(
    private readonly path: string | undefined,
    private readonly warn: (message: string) => void,
  ) {}

  save(state: State): void {
    if (!this.path) return;
    try {
      // Synchronous, so that saves cannot overtake each other.
      writeFileSync(`${this.path}.new`, JSON.stringify(state));
      renameSync(`${this.path}.new`, this.path);
    } catch (error) {
      this.warn(`If this step is killed, its comment will stay unfinished: ${messageOf(error)}`);
    }
  }

  async load(): Promise<State | null> {
    const text = await ifExists(readFile(this.path ?? "", "utf8"));
    return text === null ? null : stateSchema.parse(JSON.parse(text));
  }

  clear(): void {
    if (this.path) rmSync(this.path, { force: true });
  }
}
