/** Starts each line of ours. Other lines come from the login's start-up files. */
export const MARK = "benchgate-message:";

/** A message from the server to the client. */
export function messageLine(message: object): string {
  // Newer versions of readline end a line at these two as well.
  const json = JSON.stringify(message).replaceAll("\u2028", "\\u2028").replaceAll("\u2029", "\\u2029");
  return `${MARK}${json}\n`;
}
