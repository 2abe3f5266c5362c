import { createHash } from "node:crypto";
import type { PageAssets } from "./assets.js";
import { embed } from "./data/embed.js";
import type { PageData } from "./page/page-data.js";

/** Users' text is only in the JSON. The policy lets nothing load, and only our own script and style apply. */
export function toDocument(data: PageData, { script, style }: PageAssets): string {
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
