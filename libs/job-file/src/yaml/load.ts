/** Reads an adapter's `KEY=VALUE` options from a command line. */
export async function readSettings(settings: readonly string[]): Promise<Record<string, unknown>> {
  return Object.fromEntries(settings.map((await import("./parse.js")).parseSetting));
}
