#!/bin/bash
# Usage: with-resolver.sh FOLDER COMMAND...
# Becomes COMMAND, with FOLDER's resolver files over the host's. Run it only in a private mount namespace.
set -euo pipefail
for file in "$1"/*; do
  if [[ -e /etc/${file##*/} ]]; then mount --no-mtab --bind "$file" "/etc/${file##*/}"; fi
done
# The host's name cache would answer from outside the sandbox.
if [[ -d /run/nscd ]]; then mount --no-mtab -t tmpfs none /run/nscd; fi
shift
if ! type -P -- "$1" >/dev/null; then
  echo "error: $1: command not found" >&2
  exit 127
fi
exec "$@"
