// The frame of every script that runs on a machine. Values reach a script only through `quoted` and `writeFile`.

export const BOOT_LOG = "/var/log/baton-boot.log";
/** The output and the result of each script that has run on the machine. */
export const RUNS_FOLDER = "/var/lib/baton/runs";

export interface MachineScript {
  readonly text: string;
  /** Passed as protected parameters. */
  readonly secrets: Readonly<Record<string, string>>;
}

/** One shell word holding exactly this text. */
export function quoted(text: string): string {
  return `'${text.replaceAll("'", `'\\''`)}'`;
}

export function writeFile(path: string, content: string): string {
  return `write_file ${quoted(path)} ${quoted(content)}`;
}

/** Secrets come as protected parameters, which the guest agent turns into variables. */
export function writeSecretFile(path: string, variable: string, mode = "600"): string {
  return `printf %s "\${${variable}:?}" | base64 -d | store ${quoted(path)} ${mode}`;
}

/** Gives the line that writes a file whose text may be a secret. */
export type WritePrivateFile = (path: string, content: string, mode?: string) => string;

/** For a script that is itself a protected setting. Azure would change the line endings of plain text. */
export const writeEncodedFile: WritePrivateFile = (path, content, mode = "600") =>
  `printf %s ${quoted(Buffer.from(content).toString("base64"))} | base64 -d | store ${quoted(path)} ${mode}`;

/** Whoever may read a VM sees the script of its Run Command, but not these. */
export class ProtectedParameters {
  readonly values: Record<string, string> = {};

  readonly write: WritePrivateFile = (path, content, mode) => {
    if (content === "") return writeEncodedFile(path, content, mode);
    const variable = `SECRET_${Object.keys(this.values).length}`;
    this.values[variable] = Buffer.from(content).toString("base64");
    return `${writeSecretFile(path, variable, mode)}\nunset ${variable}`;
  };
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
  mv -T "$1.new" "$1"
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

// Azure's extensions run an old script again when they lose their note of it, as their own upgrades have done. By then
// it would format etcd's disk, or lead the API to a deleted peer. So a second run only reports how the first one ended.
function runOnce(nameWord: string): string {
  return `mkdir -p ${RUNS_FOLDER}
run=${RUNS_FOLDER}/${nameWord}
exec 9>"$run.lock"
flock 9
if [ -e "$run.log" ]; then
  echo "This script has run here before, and does not run again. It printed:"
  cat "$run.log"
  [ -e "$run.succeeded" ] || exit 1
  exit 0
fi
main 9>&- 2>&1 | tee -a ${BOOT_LOG} "$run.log"
touch "$run.succeeded"
`;
}

/**
 * A script that stops at the first error, says which step that was, and keeps a log on the machine. The same text runs
 * only once there, so each request to run it must differ, if only in a comment.
 */
export function script(...parts: string[]): string {
  return [FRAME, ...parts, "}", runOnce(`$(sha256sum <"$0" | cut -c 1-32)`)].join("\n\n");
}

/** Like `script`, for a stage that a machine goes through once, even if a later request words it differently. */
export function bootScript(stage: "install" | "snapshot" | "join", ...parts: string[]): string {
  return [FRAME, ...parts, "}", runOnce(stage)].join("\n\n");
}

export function failedStepIn(output: string): string | undefined {
  return [...output.matchAll(/^FAILED STEP: (.+)$/gm)].at(-1)?.[1];
}
