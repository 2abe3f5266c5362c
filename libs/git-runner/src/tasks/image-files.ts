import { posix } from "node:path";
import {
  agree,
  type BaseImage,
  contextFilter,
  type Finding,
  parseDockerfile,
  sourceSegments,
} from "@benchgate/task";
import { type Entry, relativeTo, type Resolved, tidy, type Tree } from "./tree.js";

/** What a commit's build of one base image reads. */
export interface ImageFiles {
  /** The images that its Dockerfile names. */
  parents: string[];
  /** Whether a file at this path, in this commit or deleted by it, bears on the build. */
  reads: (path: string) => boolean;
  /** The context's folder, which has to exist even if nothing is copied from it. */
  context: string | null;
  /** Links that lead out of the repository. They must not be written. */
  refused: Entry[];
  findings: Finding[];
}

type Build = NonNullable<BaseImage["build"]>;

/** Stands in for a Dockerfile that cannot be read. */
const COPIES_ANYTHING = "FROM scratch\nCOPY . /\n";
const WILDCARD = /[*?[]/;

export async function readImageFiles(tree: Tree, name: string, build: Build): Promise<ImageFiles> {
  const [dockerfilePath, contextPath] = [tidy(build.dockerfile), tidy(build.context)];
  const ignorePaths = [`${dockerfilePath}.dockerignore`, posix.join(contextPath, ".dockerignore")];
  const follow = async (path: string): Promise<Resolved> =>
    posix.isAbsolute(path) ? { path: null, links: [] } : tree.resolve(path);

  const context = await follow(contextPath);
  const dockerfile = await follow(dockerfilePath);
  const buildFiles = [dockerfile, ...(await Promise.all(ignorePaths.map(follow)))];
  const ways = [context, ...buildFiles];
  const own = new Set([...ways.flatMap(({ links }) => links), ...buildFiles].map(({ path }) => path));

  const refused = [...new Set(ways.flatMap(({ path, links }) => (path === null ? links : [])))];
  if (refused.length > 0 || context.path === null || dockerfile.path === null) {
    const findings = refused.map((link) => escapes(name, link));
    // The builder reports a configured path that is outside the repository.
    return { parents: [], reads: (path) => own.has(path), context: null, refused, findings };
  }

  const texts = await tree.readTexts([dockerfilePath, ...ignorePaths]);
  const found = texts.get(dockerfilePath);
  const text = found === null ? COPIES_ANYTHING : (found ?? "");
  const ignored = ignorePaths.map((path) => texts.get(path)).find((rules) => rules !== undefined) ?? null;
  const copies = contextFilter(text, ignored);
  const { parents, sources } = parseDockerfile(text);
  const folder = context.path;
  const linked = await followSources(tree, folder, new Set(sources.map(({ pattern }) => pattern)));
  return {
    parents: parents.map((parent) => parent.name),
    reads: (path) => {
      const relative = relativeTo(folder, path);
      if (own.has(path) || (relative !== null && copies(relative))) return true;
      return linked.some((target) => target === path || relativeTo(target, path) !== null);
    },
    context: tree.isFolder(folder) ? folder : null,
    refused,
    findings: found === undefined ? [lacksDockerfile(name, dockerfilePath)] : [],
  };
}

/** A build follows a link that a source names or passes through. Gives those links, and where they lead. */
async function followSources(tree: Tree, context: string, patterns: Set<string>): Promise<string[]> {
  const reached: string[] = [];
  for (const link of tree.linksUnder(context)) {
    const relative = relativeTo(context, link.path) ?? "";
    const depth = relative.split("/").length;
    for (const names of [...patterns].map((pattern) => pattern.split("/"))) {
      if (
        names.length < depth ||
        !agree(sourceSegments(names.slice(0, depth).join("/")), relative.split("/"))
      )
        continue;
      const rest = names.slice(depth);
      const wild = rest.findIndex((name) => WILDCARD.test(name));
      const named = wild < 0 ? rest : rest.slice(0, wild);
      const way = await tree.resolve([relative, ...named].join("/"), context);
      reached.push(...way.links.map(({ path }) => path), ...(way.path === null ? [] : [way.path]));
    }
  }
  return reached;
}

function escapes(image: string, link: Entry): Finding {
  return {
    rule: "link-outside",
    severity: "error",
    message:
      `The base image ${image} is built from ${link.path}, a link that leads to nothing in the repository. ` +
      "Commit the file or folder itself.",
  };
}

/** A warning, because a provider may have another way to get the image. */
function lacksDockerfile(image: string, path: string): Finding {
  return {
    rule: "base-image-missing",
    severity: "warning",
    message:
      `The base image ${image} is built from ${path}, which this commit does not have. ` +
      "Merge the base branch into it, or restore the file.",
  };
}
