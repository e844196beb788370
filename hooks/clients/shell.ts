import { spawn } from "node:child_process";
import { existsSync } from "node:fs";
import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { describeDuration } from "../../model/util/time";
import type { ScriptOutcome } from "./azure/run-command";

const OUTPUT_KEPT = 4000;

export interface UserCommand {
  readonly command: string;
  readonly kubeconfig: string;
  readonly variables: Readonly<Record<string, string>>;
  readonly timeout: number;
}

/** Runs a command of the user's on this computer, in the project's folder, with KUBECONFIG set. */
export type Shell = (command: UserCommand) => Promise<ScriptOutcome>;

export const localShell: Shell = async ({ command, kubeconfig, variables, timeout }) => {
  const folder = await mkdtemp(join(tmpdir(), "baton-"));
  try {
    await writeFile(join(folder, "kubeconfig"), kubeconfig, { mode: 0o600 });
    // The command may be a secret, so it goes in a file, and not on a command line.
    await writeFile(join(folder, "command"), command, { mode: 0o600 });
    const env = { ...process.env, ...variables, KUBECONFIG: join(folder, "kubeconfig") };
    // The command gets its own process group, so that a timeout also ends what it started.
    const child = spawn("/bin/sh", [join(folder, "command")], {
      cwd: projectFolder(process.cwd()),
      env,
      stdio: ["ignore", "pipe", "pipe"],
      detached: true,
    });
    let output = "";
    const keep = (text: string): void => void (output = (output + text).slice(-OUTPUT_KEPT));
    for (const stream of [child.stdout, child.stderr]) stream.setEncoding("utf8").on("data", keep);
    const timer = setTimeout(() => {
      keep(`\nIt did not end within ${describeDuration(timeout)}.`);
      if (child.pid) process.kill(-child.pid, "SIGKILL");
    }, timeout);
    const status = await new Promise((resolve, reject) => child.on("close", resolve).on("error", reject)).finally(() =>
      clearTimeout(timer),
    );
    return { succeeded: status === 0, output };
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
};

// Hooks start in the program's folder, which may lie below the project's.
function projectFolder(from: string): string {
  if (["Pulumi.yaml", "Pulumi.yml"].some((name) => existsSync(join(from, name)))) return from;
  return dirname(from) === from ? process.cwd() : projectFolder(dirname(from));
}
