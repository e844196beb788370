import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, writeFileSync } from "node:fs";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { REPORT_FILE_VARIABLE, RESTORE_VARIABLE, STAGE_VARIABLE } from "../../model/stored/hook-protocol";
import { describeDuration } from "../../model/util/time";
import type { ScriptOutcome } from "./azure/run-command";

const OUTPUT_KEPT = 4000;

export interface UserCommand {
  readonly command: string;
  readonly kubeconfig?: string;
  /** For its standard input. */
  readonly input?: string;
  readonly variables: Readonly<Record<string, string>>;
  readonly timeout: number;
  /** Ends the command early. */
  readonly signal?: AbortSignal;
}

/** Runs a command of the user's on this computer, in the project's folder. With a kubeconfig, it sets KUBECONFIG. */
export type Shell = (command: UserCommand) => Promise<ScriptOutcome>;

/**
 * Pulumi cancels a hook with SIGKILL, so the hook cannot tidy up. A shell beside the command does, as soon as the pipe
 * from the hook closes: it deletes the folder, and ends the process group. The first line on that pipe starts the command.
 */
const SUPERVISOR = `
folder=$1
end() { rm -rf "$folder"; kill -s KILL 0; }
read -r _ || end
exec 3<&0 </dev/null
(trap '' HUP INT TERM; read -r _ <&3; end) >/dev/null 2>&1 &
exec /bin/sh "$folder/command" 3<&- <"$folder/input"
`;

export const localShell: Shell = async ({ command, kubeconfig, input = "", variables, timeout, signal }) => {
  const folder = await mkdtemp(join(tmpdir(), "baton-"));
  // The command may run Pulumi on another stack, which must not take it for a part of this update.
  const own = { [STAGE_VARIABLE]: undefined, [REPORT_FILE_VARIABLE]: undefined, [RESTORE_VARIABLE]: undefined };
  const env = { ...process.env, ...own, ...variables, ...(kubeconfig && { KUBECONFIG: join(folder, "kubeconfig") }) };
  const cwd = projectFolder(process.cwd());
  const child = spawn("/bin/sh", ["-c", SUPERVISOR, "sh", folder], { cwd, env, detached: true });
  let output = "";
  const keep = (text: string): void => void (output = (output + text).slice(-OUTPUT_KEPT));
  for (const stream of [child.stdout, child.stderr]) stream.setEncoding("utf8").on("data", keep);
  // Node closes the pipe when the command exits. This closes the others too, which a process outside the group may hold.
  const end = (): void => [child.stdin, child.stdout, child.stderr].forEach((stream) => stream.destroy());
  const timer = setTimeout(() => {
    keep(`\nIt did not end within ${describeDuration(timeout)}.`);
    end();
  }, timeout);
  signal?.addEventListener("abort", end);
  try {
    signal?.throwIfAborted();
    if (kubeconfig) writeFileSync(join(folder, "kubeconfig"), kubeconfig, { mode: 0o600 });
    writeFileSync(join(folder, "input"), input, { mode: 0o600 });
    // The command may be a secret, so it goes in a file, and not on a command line.
    writeFileSync(join(folder, "command"), command, { mode: 0o600 });
    child.stdin.on("error", () => undefined).write("\n");
    const [status] = (await once(child, "close")) as [number | null];
    return { succeeded: status === 0, output };
  } finally {
    clearTimeout(timer);
    signal?.removeEventListener("abort", end);
    end();
    await rm(folder, { recursive: true, force: true });
  }
};

// Hooks start in the program's folder, which may lie below the project's.
function projectFolder(from: string): string {
  if (["Pulumi.yaml", "Pulumi.yml"].some((name) => existsSync(join(from, name)))) return from;
  return dirname(from) === from ? process.cwd() : projectFolder(dirname(from));
}
