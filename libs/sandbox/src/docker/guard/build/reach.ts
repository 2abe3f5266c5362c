import { addressesOf, forbiddenKind, infrastructureError, messageOf, taskError } from "@benchgate/task";
import { registryOf } from "../../images/credentials.js";
import type { Addresses } from "../guard.js";

/** The addresses of a URL's host, if guarded code may reach them all. `subject` is what is fetched from it. */
export async function allowedAddresses(
  url: URL,
  { own, allowed }: Addresses,
  subject: string,
): Promise<string[]> {
  const host = url.hostname.replace(/^\[|\]$/g, "");
  const addresses = await addressesOf(host).catch((error: unknown) => {
    const message = `Cannot look up ${host} for ${subject}: ${messageOf(error)}. Check the name and the network.`;
    throw infrastructureError("pull-failed", message, error);
  });
  for (const address of addresses) {
    const kind = forbiddenKind(address, own, allowed);
    if (kind === null) continue;
    const fix = `Use a public one, or list ${host} under \`privateHosts\` in benchgate.yaml.`;
    throw taskError("private-address", `${subject} is at ${address}, a forbidden address (${kind}). ${fix}`);
  }
  return addresses;
}

/** Before the engine pulls an image. Docker Hub needs no check. */
export async function checkRegistry(name: string, addresses: () => Promise<Addresses>): Promise<void> {
  const registry = registryOf(name);
  if (registry === null) return;
  if (!URL.canParse(`https://${registry}`))
    throw taskError(
      "image-missing",
      `There is no image ${name}: ${registry} is no registry's address. Mend the name.`,
    );
  await allowedAddresses(new URL(`https://${registry}`), await addresses(), `the image ${name}`);
}
