// The script behind `baton run` and `baton logs --unit`, and how its answer is read. Whoever may read a VM sees a Run
// Command's script and output. So the command is a protected parameter, and its output is encrypted to a one-time key.
import { createDecipheriv, pbkdf2Sync } from "node:crypto";
import { gunzipSync } from "node:zlib";
import { type MachineScript, quoted, RUNS_FOLDER } from "./script";

export const LONGEST_COMMAND_IN_SECONDS = 300;
/** Azure keeps the last 4,096 bytes of each stream. */
const LONGEST_ANSWER = 4000;
const MOST_BYTES_KEPT = 500_000;

export interface Stream {
  readonly content: Buffer;
  /** True if only its end fitted in the answer. */
  readonly isCut: boolean;
}

export interface CommandOutcome {
  readonly status: number;
  readonly stdout: Stream;
  readonly stderr: Stream;
}

/** One word is a line for the shell. Several are a program and its arguments, each exactly as given. */
export function commandLineOf(words: readonly string[]): string {
  return words.length === 1 ? words.join("") : words.map(quoted).join(" ");
}

/** It works in /run, since the disk of a sick machine may be full. */
export function examineScript(commandLine: string, id: string, key: string): MachineScript {
  const text = String.raw`#!/bin/bash
export PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin HOME=/root

# The guest agent may run an old command again.
marker=${RUNS_FOLDER}/${quoted(id)}
if [ -e "$marker" ]; then echo "This command has run here before."; exit 1; fi
(mkdir -p ${RUNS_FOLDER} && touch "$marker") 2>/dev/null

folder=$(mktemp -d -p /run) || exit 1
trap 'rm -rf "$folder"' EXIT
printf %s "${"$"}{COMMAND:?}" | base64 -d >"$folder/command"
key=${"$"}{KEY:?}
unset COMMAND KEY
cd /root || exit 1
{
  {
    timeout --kill-after=10 ${LONGEST_COMMAND_IN_SECONDS} bash "$folder/command" </dev/null 2>&1 >&3 3>&-
    echo $? >"$folder/status"
  } | tail -c ${MOST_BYTES_KEPT} >"$folder/stderr"
} 3>&1 | tail -c ${MOST_BYTES_KEPT} >"$folder/stdout"

# Prints the longest end of a stream that fits.
answer() {
  local size kept text
  size=$(wc -c <"$folder/$1")
  for ((kept = size; ; kept = kept * 9 / 10)); do
    text=$(tail -c "$kept" "$folder/$1" | gzip -9 | KEY="$key$1" openssl enc -aes-256-ctr -pbkdf2 -iter 1 -nosalt -pass env:KEY | base64 -w 0)
    [ ${"$"}{#text} -gt ${LONGEST_ANSWER} ] || break
  done
  echo "$1 $(cat "$folder/status") $((kept < size || size == ${MOST_BYTES_KEPT})) $text"
}
answer stdout
answer stderr >&2
`;
  return { text, secrets: { COMMAND: Buffer.from(`${commandLine}\n`).toString("base64"), KEY: key } };
}

/** Undefined if the script did not come to its end. */
export function outcomeIn(output: string, key: string): CommandOutcome | undefined {
  const [stdout, stderr] = ["stdout", "stderr"].map((name) => {
    const [, status, isCut, text] = new RegExp(`^${name} (\\d+) ([01]) (\\S+)$`, "m").exec(output) ?? [];
    if (!text) return undefined;
    const secret = pbkdf2Sync(key + name, "", 1, 48, "sha256");
    const decipher = createDecipheriv("aes-256-ctr", secret.subarray(0, 32), secret.subarray(32));
    const content = gunzipSync(decipher.update(Buffer.from(text, "base64")));
    // A cut falls in the middle of a line.
    const start = isCut === "1" ? content.subarray(0, -1).indexOf("\n") + 1 : 0;
    return { status: Number(status), content: content.subarray(start), isCut: isCut === "1" };
  });
  return stdout && stderr && { status: stdout.status, stdout, stderr };
}
