import { type ChildProcess, spawn, type SpawnOptions } from "node:child_process";
import { accessSync, constants as fileModes, statSync } from "node:fs";
import { constants } from "node:os";
import { basename, delimiter, join } from "node:path";
import { createInterface } from "node:readline";

export type Argv = readonly string[];

export interface ProcessResult {
  readonly exitCode: number;
  readonly stdout: string;
  readonly stderr: string;
}

export interface Streams {
  readonly stdin?: string;
  readonly onLine?: (line: string, stream: "stdout" | "stderr") => void;
}

export interface RunOptions extends Streams {
  readonly cwd?: string;
  readonly env?: NodeJS.ProcessEnv;
  readonly signal?: AbortSignal;
}

/** Root's programs are missing from the PATH that some `su` and `sudo` settings leave. */
export function searchPath(): string {
  const folders = [...(process.env.PATH ?? "").split(delimiter), "/usr/sbin", "/usr/bin", "/sbin", "/bin"];
  return [...new Set(folders.filter(Boolean))].join(delimiter);
}

export function findProgram(name: string): string | undefined {
  return searchPath()
    .split(delimiter)
    .map((folder) => join(folder, name))
    .find(isExecutableFile);
}

function isExecutableFile(path: string): boolean {
  try {
    accessSync(path, fileModes.X_OK);
    return statSync(path).isFile();
  } catch {
    return false;
  }
}

export function start([program, ...args]: Argv, options: SpawnOptions = {}): ChildProcess {
  if (program === undefined) throw new Error("No command was given.");
  return spawn(program, args, { ...options, env: options.env ?? { ...process.env, PATH: searchPath() } });
}

/** Waits for a process. As in a shell, death by a signal is exit code 128 plus its number. */
export function collect(child: ChildProcess, { stdin, onLine }: Streams = {}): Promise<ProcessResult> {
  const output = { stdout: "", stderr: "" };
  for (const name of ["stdout", "stderr"] as const) {
    const stream = child[name]?.setEncoding("utf8");
    stream?.on("data", (text: string) => (output[name] += text));
    if (stream && onLine) createInterface({ input: stream }).on("line", (line) => onLine(line, name));
  }
  // A process may end without reading its input.
  child.stdin?.on("error", () => undefined).end(stdin);
  return new Promise((resolve, reject) => {
    child.once("error", reject);
    child.once("close", (code, signal) => {
      resolve({ ...output, exitCode: signal ? 128 + constants.signals[signal] : (code ?? 1) });
    });
  });
}

export function attempt(argv: Argv, { cwd, env, signal, ...streams }: RunOptions = {}): Promise<ProcessResult> {
  return collect(start(argv, { cwd, env, signal }), streams);
}

/** Gives the standard output of a command that must succeed. */
export async function run(argv: Argv, options: RunOptions = {}): Promise<string> {
  const { exitCode, stdout, stderr } = await attempt(argv, options);
  if (exitCode === 0) return stdout;
  const command = [basename(argv[0] ?? ""), ...argv.slice(1, 4)].join(" ");
  throw new Error(`\`${command}\` ended with status ${exitCode}:\n${lastLines(stderr.trim() || stdout)}`);
}

export function lastLines(text: string, count = 15): string {
  return text.trimEnd().split("\n").slice(-count).join("\n");
}

export function shellQuote(word: string): string {
  return `'${word.replaceAll("'", `'\\''`)}'`;
}
