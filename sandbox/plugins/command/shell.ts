import { spawn } from "node:child_process";
import { createInterface } from "node:readline";

export interface ShellSettings {
  readonly interpreter?: readonly string[];
  readonly dir?: string;
  readonly environment?: Readonly<Record<string, string>>;
  readonly stdin?: string;
  readonly logging?: "stdout" | "stderr" | "stdoutAndStderr" | "none";
}

export interface ShellOutput {
  readonly stdout: string;
  readonly stderr: string;
}

/** Runs a command line, showing its lines in order as they come. Aborting kills the shell, and not its children. */
export async function runShell(
  command: string,
  settings: ShellSettings,
  show: (line: string) => Promise<void>,
  signal: AbortSignal,
): Promise<ShellOutput> {
  signal.throwIfAborted();
  const { interpreter = ["/bin/sh", "-c"], logging = "stdoutAndStderr" } = settings;
  const [program = "", ...leading] = interpreter;
  const env = { ...process.env, ...settings.environment };
  const child = spawn(program, [...leading, command], { cwd: settings.dir, env, signal, killSignal: "SIGKILL" });
  // A command need not read its input.
  child.stdin.on("error", () => undefined).end(settings.stdin ?? "");

  const output = { stdout: "", stderr: "", interleaved: "" };
  let shown = Promise.resolve();
  for (const name of ["stdout", "stderr"] as const) {
    child[name].setEncoding("utf8").on("data", (chunk: string) => {
      output[name] += chunk;
      output.interleaved += chunk;
    });
    if (logging !== name && logging !== "stdoutAndStderr") continue;
    createInterface(child[name]).on("line", (line) => (shown = shown.then(() => show(line))));
  }
  const failure = await new Promise<string | undefined>((resolve) => {
    child.on("error", (error) => resolve(signal.aborted ? "signal: killed" : error.message));
    child.on("close", (code, killer) =>
      resolve(code === 0 ? undefined : killer ? `signal: ${killer}` : `exit status ${code}`),
    );
  });
  await shown;
  if (failure) throw new Error(`${failure}: running ${JSON.stringify(command)}:\n${output.interleaved}`);
  return { stdout: output.stdout.replace(/\n$/, ""), stderr: output.stderr.replace(/\n$/, "") };
}
