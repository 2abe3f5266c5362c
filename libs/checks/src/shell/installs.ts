import { operandsOf, valuesOf, type Command } from "./commands.js";

export interface Install {
  tool: string;
  /** How its packages name a version. Null for the system's, whose archives keep only the latest. */
  ecosystem: "python" | "node" | "other" | null;
  packages: string[];
  /** Files that list Python packages. */
  lists: string[];
  isOffline: boolean;
  /** An option or a file of constraints gives the versions. */
  isConstrained: boolean;
}

const VALUED = (
  "-r --requirement -c --constraint --constraints -i --index-url --extra-index-url --index --default-index " +
  "-f --find-links -t --target --prefix --root --src --cache-dir --log -p --python --python-version " +
  "--platform --only-binary --no-binary --trusted-host --timeout --retries --progress-bar --proxy -C " +
  "--config-settings --upgrade-strategy --root-user-action --exclude-newer --index-strategy --group --extra " +
  "-w --with --from --with-requirements --directory --project --registry --package --omit --loglevel " +
  "-v --version --features --path --git --rev -n --name --channel --file --source --install-dir"
).split(" ");
/** To pip, `-v` asks for more output. */
const PYTHON_VALUED = VALUED.filter((flag) => flag !== "-v" && flag !== "-n");

const INSTALLERS: readonly (readonly [words: RegExp, ecosystem: Install["ecosystem"]])[] = [
  [/^(pipx? install|pip download|uv (pip|tool) install|uv add|uv sync|poetry install) /, "python"],
  [/^(npm (install|i|add|ci)|(yarn|pnpm|bun) (global )?(add|install)) /, "node"],
  [/^(gem|cargo|go) install |^(conda|mamba|micromamba) (install|create) /, "other"],
  [/^(apt|apt-get|dnf|yum|zypper) install |^apk add /, null],
];
/** These fetch a program and run it, so only the words before the program are theirs. */
const RUNNERS = /^(uvx|uv tool run|pipx run|uv run|npx) /;

export function installOf({ name, args }: Command): Install | null {
  const isPython = /^(pip|uv)/.test(name);
  const valued = isPython ? PYTHON_VALUED : VALUED;
  const operands = [name, ...operandsOf(args, valued)];
  const start = `${operands.slice(0, 3).join(" ")} `;
  const runner = RUNNERS.exec(start)?.[1];
  if (runner) return runOf(runner, args, operands[runner.split(" ").length] ?? "");
  for (const [words, ecosystem] of INSTALLERS) {
    const tool = words.exec(start)?.[0].trim();
    if (!tool) continue;
    const packages = [...operands.slice(tool.split(" ").length), ...valuesOf(args, ["--with"])];
    return { tool, ecosystem, packages, ...optionsOf(args, isPython) };
  }
  return null;
}

function runOf(tool: string, all: readonly string[], program: string): Install | null {
  const args = all.slice(0, Math.max(0, all.lastIndexOf(program)));
  const isNode = tool === "npx";
  const given = valuesOf(args, isNode ? ["-p", "--package"] : ["--from"]);
  const extras = valuesOf(args, ["-w", "--with"]).flatMap((list) => list.split(/,(?=[a-z])/i));
  const isProvided = given.length > 0 || extras.some((extra) => extra.split(/[^\w.-]/)[0] === program);
  // npx takes an installed program first, and `uv run` runs one of the project's.
  const fetches = isNode ? args.includes("-y") || args.includes("--yes") : tool !== "uv run";
  const packages = [...given, ...extras, ...(fetches && !isProvided && program ? [program] : [])];
  const options = optionsOf(args, !isNode);
  if (packages.length + options.lists.length === 0) return null;
  return { tool, ecosystem: isNode ? "node" : "python", packages, ...options };
}

function optionsOf(
  args: readonly string[],
  isPython: boolean,
): Pick<Install, "lists" | "isOffline" | "isConstrained"> {
  const pins = isPython
    ? ["-c", "--constraint", "--constraints", "--exclude-newer"]
    : ["-v", "--version", "--rev"];
  return {
    lists: isPython ? valuesOf(args, ["-r", "--requirement", "--with-requirements"]) : [],
    isOffline: args.some((arg) => ["--offline", "--no-index", "--no-download", "--local"].includes(arg)),
    isConstrained: valuesOf(args, pins).length > 0,
  };
}

/** A folder or an archive, and not the name of a package in a registry. */
export function isLocalPackage(spec: string): boolean {
  return !spec.includes("://") && /^[./~]|^file:|\/$|\.(whl|tgz|tar\.gz|zip|gem|deb|apk|rpm)$/.test(spec);
}

/** A version bound that the shell takes for a redirection. */
export interface Bound {
  name: string;
  operator: string;
  /** The file that the shell opens. */
  target: string;
}

export function unquotedBounds(command: Command): Bound[] {
  const suspects = command.redirects.filter(
    ({ operator, target }) => /^[<>]$/.test(operator) && /^[=\d]/.test(target),
  );
  const installs = suspects.length > 0 && installOf(command) !== null;
  return suspects
    .filter(
      ({ target, touches }) => target.startsWith("=") || (installs && touches && /^\d[\d.,*]*$/.test(target)),
    )
    .map(({ operator, target, touches }) => ({ name: touches ?? "", operator, target }));
}
