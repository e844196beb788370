#!/bin/bash
# Usage: in-cgroup.sh CGROUPS_FILE NAME COMMAND...
# Becomes COMMAND, in the child NAME of each of the sandbox's cgroups.
set -euo pipefail
mapfile -t parents <"$1"
name=$2
shift 2

# On cgroup v1, a new cpuset takes no process until it has processors and memory.
inherit_cpuset() {
  [[ -e $1/tasks && -e $1/cpuset.cpus && -z $(<"$1/cpuset.mems") ]] || return 0
  echo "$(<"$1/../cpuset.cpus")" >"$1/cpuset.cpus"
  echo "$(<"$1/../cpuset.mems")" >"$1/cpuset.mems"
}

# On cgroup v2, a parent hands its controllers down only once it holds no process itself.
delegate_controllers() {
  [[ -e $1/cgroup.controllers && -z $(<"$1/cgroup.subtree_control") ]] || return 0
  for controller in $(<"$1/cgroup.controllers"); do
    echo "+$controller" >"$1/cgroup.subtree_control"
  done
}

mkdir -p "${parents[@]/%//$name}"
for parent in "${parents[@]}"; do
  inherit_cpuset "$parent"
  inherit_cpuset "$parent/$name"
  echo 0 >"$parent/$name/cgroup.procs"
  delegate_controllers "$parent"
done
exec "$@"
