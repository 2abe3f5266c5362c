export const PLACEHOLDER_ACTION = "OWNER/benchgate@REF";

/** The workflow that `init` writes. `action` has been checked, so it is safe in YAML. */
export function workflowFor(action: string): string {
  const secret = (name: string): string => `\${{ secrets.${name} }}`;
  return `name: benchgate

on:
  issue_comment:
    types: [created]
  pull_request:

permissions: {}

jobs:
  # In no concurrency group, so that a reader's command or a duplicate cancels nothing.
  authorise:
    if: github.event.issue.pull_request && contains(github.event.comment.body, '/test-deploy')
    runs-on: ubuntu-latest
    timeout-minutes: 15
    permissions:
      checks: read
      issues: write
      pull-requests: write
    outputs:
      request: \${{ steps.benchgate.outputs.request }}
    steps:
      - id: benchgate
        uses: ${action}
        with:
          step: authorise
          # With true, a command must name its commit by the whole SHA.
          require-sha: false

  gate:
    needs: authorise
    if: needs.authorise.outputs.request != ''
    runs-on: ubuntu-latest
    concurrency:
      group: benchgate-\${{ github.event.issue.number }}
      cancel-in-progress: true
    permissions:
      checks: write
      contents: read
      issues: write
      pull-requests: write
    steps:
      - uses: ${action}
        with:
          step: gate
          request: \${{ needs.authorise.outputs.request }}
          # With none of these secrets set, the gate runs on the runner.
          ssh-host: ${secret("DEPLOY_HOST")}
          ssh-user: ${secret("DEPLOY_USER")}
          ssh-key: ${secret("DEPLOY_SSH_KEY")}
          repo-path: ${secret("DEPLOY_REPO_PATH")}
          ssh-port: ${secret("DEPLOY_PORT")}
          known-hosts: ${secret("DEPLOY_KNOWN_HOSTS")}
        # For a gate on the runner. A deploy server uses its own keys.
        env:
          GEMINI_API_KEY: ${secret("GEMINI_API_KEY")}
          ANTHROPIC_API_KEY: ${secret("ANTHROPIC_API_KEY")}
          CLAUDE_CODE_OAUTH_TOKEN: ${secret("CLAUDE_CODE_OAUTH_TOKEN")}
          OPENAI_API_KEY: ${secret("OPENAI_API_KEY")}

  # Lint, the oracle and nop on every push, with no secrets.
  free-stages:
    if: github.event_name == 'pull_request'
    runs-on: ubuntu-latest
    concurrency:
      group: benchgate-free-\${{ github.event.pull_request.number }}
      cancel-in-progress: true
    permissions:
      checks: write
      contents: read
    steps:
      - uses: ${action}
`;
}

/** The secrets that the workflow reads. */
export const SECRETS = [
  { name: "DEPLOY_HOST", purpose: "deploy server: its name or address" },
  { name: "DEPLOY_USER", purpose: "deploy server: the login" },
  { name: "DEPLOY_SSH_KEY", purpose: "deploy server: that login's private key, with no passphrase" },
  { name: "DEPLOY_REPO_PATH", purpose: "deploy server: a clone of this repository" },
  { name: "DEPLOY_PORT", purpose: "deploy server, optional: the port, if not 22" },
  { name: "DEPLOY_KNOWN_HOSTS", purpose: "deploy server, advised: its lines of a known_hosts file" },
  { name: "GEMINI_API_KEY", purpose: "runner: for finance-zero" },
  { name: "ANTHROPIC_API_KEY", purpose: "runner: for claude-code" },
  { name: "CLAUDE_CODE_OAUTH_TOKEN", purpose: "runner: for claude-code, in place of the key" },
  { name: "OPENAI_API_KEY", purpose: "runner, optional: for codex" },
];
