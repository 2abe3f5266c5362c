/** JSON with no `<`, so that nothing in it can end its element or start a comment. */
export function embed(value: unknown): string {
  return JSON.stringify(value).replaceAll("<", "\\u003c");
}
