name: benchgate
description: Tests the benchmark tasks that a pull request changes, and posts the verdict.
branding:
  icon: check-circle
  color: green

inputs:
  github-token:
    description: Reads the pull request and the repository, and posts the results.
    default: ${{ github.token }}
  command:
    description: The comment that starts a gate.
    default: /test-deploy
  permission:
    description: "Who may give the command. write: those with write access. association: also every owner, member and collaborator."
    default: write
  require-sha:
    description: With true, the command must name the commit by its whole SHA. Set it on the step authorise.
    default: "false"
  agents:
    description: The paid agents, each name or name:model, separated by commas. The default is from benchgate.yaml.
  sandbox:
    description: The sandbox provider. The default is from benchgate.yaml, where auto means docker.
  plugins:
    description: Plugins on the runner, each a path or a package, separated by commas. Those of benchgate.yaml need no input.
  ssh-host:
    description: The deploy server. Without any of the server's inputs, the gate runs on the runner.
  ssh-user:
    description: The login on the deploy server.
  ssh-key:
    description: That login's private key.
  repo-path:
    description: The clone on the deploy server, which is never changed.
  ssh-port:
    description: The deploy server's port. The default is 22.
  ssh-timeout:
    description: How many seconds the deploy server may be silent. The default is 30.
  known-hosts:
    description: The deploy server's lines of a known_hosts file. Without them, a new key is accepted.
  step:
    description: authorise, gate or both. Two jobs let only an authorised command replace a running gate.
    default: both
  request:
    description: For the step gate, the output request of the step authorise.

outputs:
  verdict:
    description: pass, fail or error. Empty if no gate ran.
    value: ${{ steps.run.outputs.verdict || steps.finish.outputs.verdict }}
  difficulty-measured:
    description: true if every paid agent was scored on every task that reached them, and the baseline answered.
    value: ${{ steps.run.outputs.difficulty-measured || steps.finish.outputs.difficulty-measured }}
  result-file:
    description: The result, as benchgate gate --json prints it.
    value: ${{ steps.run.outputs.result-file || steps.finish.outputs.result-file }}
  report-file:
    description: The whole report, as Markdown.
    value: ${{ steps.run.outputs.report-file || steps.finish.outputs.report-file }}
  run-dir:
    description: The folder with the trials' logs.
    value: ${{ steps.run.outputs.run-dir || steps.finish.outputs.run-dir }}
  cost:
    description: What the models cost, in US dollars. Empty if a price is unknown.
    value: ${{ steps.run.outputs.cost || steps.finish.outputs.cost }}
  sha:
    description: The pinned commit.
    value: ${{ steps.run.outputs.sha }}
  request:
    description: What was authorised, for the step gate. Empty if nothing was.
    value: ${{ steps.run.outputs.request }}

runs:
  using: composite
  steps:
    - id: install
      name: Build benchgate
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/apps/action/install.sh"

    # The runner signals only a step's own process, hence exec.
    - id: run
      name: Run benchgate
      shell: bash
      run: exec node "$GITHUB_ACTION_PATH/dist/action.js"
      env:
        BENCHGATE_ACTION_STATE: ${{ steps.install.outputs.state }}
        INPUT_GITHUB_TOKEN: ${{ inputs.github-token }}
        INPUT_COMMAND: ${{ inputs.command }}
        INPUT_PERMISSION: ${{ inputs.permission }}
        INPUT_REQUIRE_SHA: ${{ inputs.require-sha }}
        INPUT_AGENTS: ${{ inputs.agents }}
        INPUT_SANDBOX: ${{ inputs.sandbox }}
        INPUT_PLUGINS: ${{ inputs.plugins }}
        INPUT_SSH_HOST: ${{ inputs.ssh-host }}
        INPUT_SSH_USER: ${{ inputs.ssh-user }}
        INPUT_SSH_KEY: ${{ inputs.ssh-key }}
        INPUT_REPO_PATH: ${{ inputs.repo-path }}
        INPUT_SSH_PORT: ${{ inputs.ssh-port }}
        INPUT_SSH_TIMEOUT: ${{ inputs.ssh-timeout }}
        INPUT_KNOWN_HOSTS: ${{ inputs.known-hosts }}
        INPUT_STEP: ${{ inputs.step }}
        INPUT_REQUEST: ${{ inputs.request }}

    - id: finish
      name: Report a gate that was killed
      if: always()
      shell: bash
      run: '[ ! -f "$BENCHGATE_ACTION_STATE" ] || exec node "$GITHUB_ACTION_PATH/dist/action.js"'
      env:
        BENCHGATE_ACTION_STATE: ${{ steps.install.outputs.state }}
        INPUT_GITHUB_TOKEN: ${{ inputs.github-token }}
        INPUT_COMMAND: ${{ inputs.command }}
        INPUT_SSH_HOST: ${{ inputs.ssh-host }}
        INPUT_STEP: finish
