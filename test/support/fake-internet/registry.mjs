// An image registry that is over its rate limit. A repository's name says which request it refuses.
import { createHash } from "node:crypto";

const digest = `sha256:${createHash("sha256").update("{}").digest("hex")}`;
const MANIFEST = {
  schemaVersion: 2,
  mediaType: "application/vnd.oci.image.manifest.v1+json",
  config: { mediaType: "application/vnd.oci.image.config.v1+json", size: 2, digest },
  layers: [{ mediaType: "application/vnd.oci.image.layer.v1.tar", size: 2, digest }],
};

export function registry(pathname, response) {
  const [, , repository, part] = pathname.split("/");
  const send = (status, type, body) =>
    response.writeHead(status, { "content-type": type, "retry-after": "0" }).end(body);
  const refuse = (status, code) =>
    send(status, "application/json", JSON.stringify({ errors: [{ code, message: "as you asked" }] }));
  if (!repository) return send(200, "application/json", "{}");
  if (repository === "absent") return refuse(404, "MANIFEST_UNKNOWN");
  if (repository === "page") return send(429, "text/html", "<h1>Access denied: slow down</h1>");
  if (repository === "down") return send(503, "text/html", "<h1>Upstream not found</h1>");
  if (repository === "blob" && part === "manifests")
    return send(200, MANIFEST.mediaType, JSON.stringify(MANIFEST));
  return refuse(429, "TOOMANYREQUESTS");
}
