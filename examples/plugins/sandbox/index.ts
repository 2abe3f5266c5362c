import { builtIn, definePlugin, defineSandbox } from "benchgate";
import { z } from "zod";

const sandbox = defineSandbox({
  name: "my-sandbox",
  description: "Another provider's sandboxes, with variables that their commands get",
  // Users set these under options.sandboxes in benchgate.yaml.
  options: z.strictObject({
    provider: z.enum(["docker", "local"]).default("docker"),
    variables: z.record(z.string(), z.string()).default({ TZ: "UTC" }),
  }),
  async create(services, { provider, variables }) {
    // Replace its members one by one with calls of your own service. The test says what each must do.
    const inner = await builtIn("sandboxes", provider, services);
    return {
      ...inner,
      // The sandboxes of a Compose task come from openGroup instead.
      start: (spec) => inner.start({ ...spec, env: { ...variables, ...spec.env } }),
    };
  },
});

export default definePlugin({ name: "my-sandbox", apiVersion: 1, sandboxes: [sandbox] });
