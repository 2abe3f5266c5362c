import { createHash } from "node:crypto";
import { fileURLToPath } from "node:url";
import bundling from "./bundling.json" with { type: "json" };
import { embed } from "./data/messages.js";
import type { PageData } from "./page/page-data.js";

interface PageAssets {
  script: string;
  style: string;
}

/** The build defines it, as JSON. Run from the source, as in tests, the page is bundled when it is needed. */
declare const BENCHGATE_PAGE: string | undefined;

async function pageAssets(): Promise<PageAssets> {
  if (typeof BENCHGATE_PAGE !== "undefined") return JSON.parse(BENCHGATE_PAGE) as PageAssets;
  const { build } = await import("esbuild");
  const absWorkingDir = fileURLToPath(new URL(".", import.meta.url));
  const { outputFiles } = await build({ ...bundling, absWorkingDir, write: false });
  const [script = "", style = ""] = outputFiles.map(({ text }) => text);
  return { script, style };
}

/** Users' text is only in the JSON. The policy lets nothing load, and only our own script and style apply. */
export async function toDocument(data: PageData): Promise<string> {
  const { script, style } = await pageAssets();
  const hash = (text: string): string => `'sha256-${createHash("sha256").update(text).digest("base64")}'`;
  const policy = `default-src 'none'; script-src ${hash(script)}; style-src ${hash(style)}; base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'`;
  return `<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="${policy}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>benchgate</title>
<style>${style}</style>
</head>
<body>
<noscript>This report needs JavaScript. Save it, and open it in a browser.</noscript>
<script type="application/json" id="data">${embed(data)}</script>
<script>${script}</script>
</body>
</html>
`;
}
