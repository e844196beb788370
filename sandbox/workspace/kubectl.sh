#!/bin/bash
# Usage: kubectl.sh KUBECTL STATE_FOLDER CACHED_KUBECONFIG ARGUMENT...
# Runs kubectl with the stack's `kubeconfig` output, which it reads anew whenever the stack's state has changed.
set -euo pipefail
kubectl=$1 state=$2 cached=$3
shift 3

refresh() {
  local fresh
  fresh=$(mktemp "$cached.XXXXXX")
  # The file is dated from before the reading, so that a change meanwhile is not missed.
  local started
  started=$(date --rfc-3339=ns)
  if pulumi stack output kubeconfig --show-secrets --non-interactive >"$fresh" 2>/dev/null </dev/null; then
    touch --date="$started" "$fresh"
    mv "$fresh" "$cached"
  else
    rm "$fresh"
  fi
}

if [[ -z ${KUBECONFIG:-} ]]; then
  if [[ ! -e $cached || -n $(find "$state" -name '*.json' -newer "$cached" -print -quit) ]]; then refresh; fi
  if [[ ! -e $cached && " $* " != *" --kubeconfig"* && " $* " != *" --client"* ]]; then
    echo "error: the stack has no output 'kubeconfig' yet. Run: baton-sandbox exec -- pulumi up" >&2
    exit 1
  fi
  export KUBECONFIG=$cached
fi
exec "$kubectl" "$@"
