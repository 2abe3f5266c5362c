#!/usr/bin/env bash
# Gives the tests and benchmarks an engine that speaks Docker's API, and prints its address.
#
#   scripts/engine.sh start   uses DOCKER_HOST if it answers, else starts a private Podman
#   scripts/engine.sh stop    ends that Podman and everything in it
#
# The private Podman lives in its own network, mount and process namespaces. Its bridges and
# firewall rules never reach the machine, and it sees the machine's cgroups read-only, so it
# accepts CPU and memory limits without enforcing them. With BENCHGATE_ENGINE_CGROUPS=no-conmon
# it still makes no cgroup, but lets containers share their processes.
set -euo pipefail

state=${BENCHGATE_ENGINE_DIR:-/var/tmp/benchgate-engine}
socket=$state/engine.sock

answers() { curl --silent --fail --max-time 5 --unix-socket "$1" http://engine/_ping >/dev/null; }

write_configuration() {
  cat >"$state/crun" <<'WRAPPER'
#!/bin/sh
# Podman's image builds ignore `cgroups = "disabled"`, so crun is told directly.
exec /usr/bin/crun --cgroup-manager=disabled "$@"
WRAPPER
  cat >"$state/conmon" <<'WRAPPER'
#!/bin/sh
# After each command in a container, conmon would wait five minutes and start a Podman to forget it.
# Podman records an attached command's exit code itself, and forgets the command with its container.
case " $* " in *" --exec-attach "*)
  for word; do
    shift
    if [ "$skip" ]; then skip=; continue; fi
    case $word in --exit-command | --exit-command-arg | --exit-delay) skip=1 ;; *) set -- "$@" "$word" ;; esac
  done
esac
exec /usr/bin/conmon "$@"
WRAPPER
  chmod +x "$state/crun" "$state/conmon"
  cat >"$state/containers.conf" <<CONF
[containers]
cgroups = "${BENCHGATE_ENGINE_CGROUPS:-disabled}"
default_sysctls = []
default_ulimits = ["nofile=$(ulimit -Hn):$(ulimit -Hn)", "nproc=$(ulimit -Hu | sed s/unlimited/-1/):$(ulimit -Hu | sed s/unlimited/-1/)"]
log_driver = "k8s-file"
pids_limit = 0
[network]
network_config_dir = "$state/networks"
[engine]
cgroup_manager = "cgroupfs"
conmon_path = ["$state/conmon"]
events_logger = "file"
runtime = "crun"
[engine.runtimes]
crun = ["$state/crun"]
CONF
  cat >"$state/storage.conf" <<CONF
[storage]
driver = "overlay"
graphroot = "$state/storage"
runroot = "/run/containers/storage"
CONF
}

serve() {
  mount -t tmpfs tmpfs /run
  mount -t tmpfs tmpfs /dev/shm
  mkdir -p /var/lib/cni /var/lib/containers
  mount -t tmpfs tmpfs /var/lib/cni
  mount -t tmpfs tmpfs /var/lib/containers
  # crun refuses a machine that mounts both cgroup versions. This hides one in our namespace only.
  if mountpoint -q /sys/fs/cgroup/unified; then umount /sys/fs/cgroup/unified; fi
  findmnt --raw --noheadings --submounts --output TARGET /sys/fs/cgroup |
    while read -r target; do mount -o remount,bind,ro "$target"; done
  ip link set lo up
  export CONTAINERS_CONF=$state/containers.conf CONTAINERS_STORAGE_CONF=$state/storage.conf
  # This shell is the namespace's first process, and stays to reap what Podman orphans.
  podman system service --time 0 "unix://$socket" &
  wait
}

start() {
  if [[ ${DOCKER_HOST:-} == unix://* ]] && answers "${DOCKER_HOST#unix://}"; then
    echo "$DOCKER_HOST"
    return
  fi
  if ! answers "$socket"; then
    [[ $EUID == 0 ]] || fail "starting the private Podman needs root. Set DOCKER_HOST to a running engine instead."
    command -v podman >/dev/null || fail "no engine answers and podman is missing. Install podman and crun, or set DOCKER_HOST."
    stop
    mkdir -p "$state"
    write_configuration
    env -i PATH=/usr/sbin:/usr/bin:/sbin:/bin HOME="$state" BENCHGATE_ENGINE_DIR="$state" \
      setsid unshare --net --mount --pid --fork --kill-child --mount-proc bash "$0" serve \
      </dev/null >"$state/engine.log" 2>&1 &
    echo $! >"$state/pid"
    for _ in {1..100}; do answers "$socket" && break || sleep 0.2; done
    answers "$socket" || fail "Podman did not start: $(tail -n 20 "$state/engine.log")"
  fi
  echo "unix://$socket"
}

stop() {
  local pid
  pid=$(cat "$state/pid" 2>/dev/null) || return 0
  # Process ids are reused, so make sure that this one is still ours.
  if grep -qzx "BENCHGATE_ENGINE_DIR=$state" "/proc/$pid/environ" 2>/dev/null; then kill -KILL "$pid"; fi
  rm -f "$state/pid" "$socket"
}

fail() {
  echo "engine.sh: $1" >&2
  exit 1
}

case ${1:-} in
start | stop | serve) "$1" ;;
*) fail "usage: engine.sh start|stop" ;;
esac
