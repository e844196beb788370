// The frame of every script that runs on a machine. Values reach a script only through `quoted` and `writeFile`.

export const BOOT_LOG = "/var/log/baton-boot.log";

/** One shell word holding exactly this text. */
export function quoted(text: string): string {
  return `'${text.replaceAll("'", `'\\''`)}'`;
}

export function writeFile(path: string, content: string): string {
  return `write_file ${quoted(path)} ${quoted(content)}`;
}

/** Secrets come as protected parameters, which the guest agent turns into variables. */
export function writeSecretFile(path: string, variable: string): string {
  return `printf %s "\${${variable}:?}" | base64 -d | store ${quoted(path)} 600`;
}

export function step(name: string, ...lines: string[]): string {
  return [`begin ${quoted(name)}`, ...lines].join("\n");
}

// Azure keeps only the last 4 KB of output, so the failed step is named last. Nothing is traced: that would print secrets.
const FRAME = String.raw`#!/bin/bash
set -Eeuo pipefail
export PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin

begin() {
  current_step=$1
  echo "$(date -u +%T) $1"
}

fail() {
  echo "$*"
  exit 1
}

store() {
  mkdir -p "$(dirname "$1")"
  (umask 077 && cat >"$1.new")
  chmod "$2" "$1.new"
  mv "$1.new" "$1"
}

write_file() {
  printf %s "$2" | store "$1" 600
}

name_failed_step() {
  local status=$?
  [ "$status" = 0 ] || echo "FAILED STEP: $current_step"
}

main() {
current_step=start
trap name_failed_step EXIT`;

/** A script that stops at the first error, says which step that was, and keeps a log on the machine. */
export function script(...parts: string[]): string {
  return [FRAME, ...parts, "}", `main 2>&1 | tee -a ${BOOT_LOG}\n`].join("\n\n");
}

export function failedStepIn(output: string): string | undefined {
  return [...output.matchAll(/^FAILED STEP: (.+)$/gm)].at(-1)?.[1];
}
