/** Runs in a login shell, and writes what that has set up to the file `$1`. Claude Code and Codex read `.bashrc` too. */
const SAVE = `saved=$1
if [ -n "$BASH_VERSION" ]; then
  [ -r ~/.bashrc ] && . ~/.bashrc
  for name in $(compgen -A function); do declare -f "$name"; echo "export -f $name"; done >"$saved"
fi
export -p >>"$saved"`;

/**
 * The profile runs in a shell of its own, so that it may print, read, change folder or exit. `/etc/profile` resets
 * `PATH` to the system's folders, which would hide the image's own, such as a virtual environment. So the image's
 * `PATH` goes before the first of those.
 */
const LOAD = `image_path=$PATH
for saved in /tmp/.benchgate-login.$$ /dev/shm/.benchgate-login.$$; do
  true 2>/dev/null >"$saved" || continue
  "$0" -lc "$save" "$0" "$saved" </dev/null >/dev/null 2>&1
  . "$saved" 2>/dev/null
  PATH=$image_path rm -f "$saved"
  break
done
first= rest=$PATH:
while [ -n "$rest" ]; do
  case \${rest%%:*} in /usr/local/sbin | /usr/local/bin | /usr/sbin | /usr/bin | /sbin | /bin) break ;; esac
  first=$first\${rest%%:*}: rest=\${rest#*:}
done
rest=$first$image_path:$rest PATH=
while [ -n "$rest" ]; do
  case :$PATH: in *:"\${rest%%:*}":*) ;; *) PATH=\${PATH:+$PATH:}\${rest%%:*} ;; esac
  rest=\${rest#*:}
done`;

const WITH_BEST_SHELL = `shell=$(command -v bash || command -v sh); script=$1; shift; exec "$shell" -c "$script" "$shell" "$@"`;

/**
 * A command that runs `script` with the variables and functions of the user's login shell, as the task's author
 * has them. The profile cannot change the variables in `keep`.
 */
export function inLoginShell(
  script: string,
  args: readonly string[],
  keep: readonly string[] = [],
): string[] {
  const kept = ["PWD", ...keep];
  const whole = [
    "save=$1; shift",
    ...kept.map((name) => `kept_${name}=$${name}`),
    LOAD,
    ...kept.map((name) => `export ${name}="$kept_${name}"`),
    script,
  ];
  return ["sh", "-c", WITH_BEST_SHELL, "sh", whole.join("\n"), SAVE, ...args];
}
