import { readFileSync } from "node:fs";
import { relative } from "node:path";
import { Argument, Command, InvalidArgumentError, Option } from "commander";
import type { RunResult } from "./azure/control";
import type { Benchmark, BenchOptions } from "./runs/bench";
import { logToStderr } from "./support/log";
import { collect } from "./support/processes";
import { ensureToolchain } from "./toolchain";
import { DEFAULT_KUBERNETES_VERSIONS, isKubernetesVersion } from "./toolchain/kubernetes";
import { Sandbox } from "./workspace/sandbox";
import { STACK_NAME, stackFileIn } from "./workspace/stack-file";

const FAULTS = ["power-off", "delete", "fail-boot", "throttle", "quota", "clear"] as const;
const BENCHMARKS: Benchmark[] = ["roll", "control-plane", "minors", "preview"];
type Fault = (typeof FAULTS)[number];

interface VersionOptions {
  readonly kubernetes?: string[];
}

async function demo({ from, to }: { from?: string; to?: string }, command: Command): Promise<void> {
  if (!from !== !to) command.error("error: give both --from and --to, or neither");
  const { runDemo } = await import("./runs/demo/index.js");
  process.exitCode = (await runDemo(process.cwd(), from && to ? [from, to] : undefined)) ? 0 : 1;
}

async function rehearse(file: string, { to }: { to: string }): Promise<void> {
  const { runRehearsal } = await import("./runs/rehearsal/index.js");
  process.exitCode = (await runRehearsal(process.cwd(), file, to)) ? 0 : 1;
}

async function bench(benchmark: Benchmark, options: BenchOptions, command: Command): Promise<void> {
  if (options.pools > options.nodes) command.error("error: each pool needs a node. Lower --pools, or raise --nodes");
  const { runBench } = await import("./runs/bench/index.js");
  process.exitCode = (await runBench(process.cwd(), benchmark, options)) ? 0 : 1;
}

function wholeNumberUpTo(most: number): (typed: string) => number {
  return (typed) => {
    if (/^[1-9]\d*$/.test(typed) && Number(typed) <= most) return Number(typed);
    throw new InvalidArgumentError(`Give a whole number from 1 to ${most}.`);
  };
}

async function setup({ kubernetes }: VersionOptions): Promise<void> {
  await ensureToolchain({ kubernetesVersions: kubernetes });
  logToStderr("The sandbox's programs are ready.");
}

async function up(stackFile: string | undefined, { kubernetes }: VersionOptions): Promise<void> {
  const sandbox = await Sandbox.up({ projectDir: process.cwd(), stackFile, kubernetesVersions: kubernetes });
  logToStderr(
    `The sandbox is up, with an empty stack "${STACK_NAME}" in ${relative(".", stackFileIn(sandbox.projectDir))}.`,
  );
  logToStderr(`Its log: ${sandbox.layout.logFile}`);
  logToStderr("Next: baton-sandbox exec -- pulumi up");
}

async function exec(argv: string[]): Promise<void> {
  const child = Sandbox.attach(process.cwd()).spawn(argv, { inherit: true });
  for (const signal of ["SIGTERM", "SIGHUP"] as const) process.on(signal, () => child.kill(signal));
  // A terminal sends Ctrl-C to the command itself, and Pulumi takes a second one as an order to abort.
  process.on("SIGINT", () => isInForegroundOfTerminal() || child.kill("SIGINT"));
  process.exitCode = (await collect(child)).exitCode;
}

function isInForegroundOfTerminal(): boolean {
  const status = readFileSync("/proc/self/stat", "utf8");
  const [, , group, , , foregroundGroup] = status.slice(status.lastIndexOf(")") + 2).split(" ");
  return group === foregroundGroup;
}

async function run(machine: string, words: string[]): Promise<void> {
  const script = `#!/bin/bash\n${words.slice(words[0] === "--" ? 1 : 0).join(" ")}\n`;
  const result = await Sandbox.attach(process.cwd()).control<RunResult>({ kind: "run", machine, script });
  process.stdout.write(result.stdout);
  process.stderr.write(result.stderr);
  process.exitCode = result.exitCode;
}

async function fault(kind: Fault, machine: string | undefined, _options: object, command: Command): Promise<void> {
  const needsMachine = kind === "power-off" || kind === "delete";
  if (needsMachine && !machine) command.error(`error: ${kind} needs a machine's host name`);
  if (machine && !needsMachine && kind !== "fail-boot") command.error(`error: ${kind} takes no machine`);
  await Sandbox.attach(process.cwd()).control({ kind: "fault", fault: kind, machine });
}

async function down(): Promise<void> {
  logToStderr((await Sandbox.down(process.cwd())) ? "The sandbox is gone." : "This project has no sandbox.");
}

function kubernetesOption(): Option {
  const description = `Kubernetes versions to have besides ${DEFAULT_KUBERNETES_VERSIONS.join(" and ")}`;
  return new Option("--kubernetes <version...>", description).argParser((typed, earlier: string[] = []) => [
    ...earlier,
    kubernetesVersion(typed),
  ]);
}

function kubernetesVersion(typed: string): string {
  const version = typed.replace(/^v/, "");
  if (isKubernetesVersion(version)) return version;
  throw new InvalidArgumentError("Give a Kubernetes version with its patch, such as 1.36.3.");
}

export const program = new Command("baton-sandbox")
  .description("A local Azure, made of Linux namespaces, for the Pulumi project in this folder.")
  .enablePositionalOptions()
  .showHelpAfterError("(add --help for more)")
  .exitOverride();
program
  .command("demo")
  .description("build a cluster, refuse a jump, upgrade it under traffic, report and clean up")
  .option("--from <version>", "the Kubernetes version to build, such as 1.36.3", kubernetesVersion)
  .option("--to <version>", "the Kubernetes version to upgrade to, such as 1.37.2", kubernetesVersion)
  .action(demo);
program
  .command("rehearse")
  .description("build a small copy of your stack, upgrade it under traffic, report and clean up")
  .argument("<file>", "your stack file, such as Pulumi.prod.yaml; it is not changed")
  .requiredOption("--to <version>", "the Kubernetes version to upgrade to")
  .action(rehearse);
program
  .command("bench")
  .description("time an upgrade or its preview, beside what it is compared with")
  .addArgument(new Argument("[benchmark]", "what to time").choices(BENCHMARKS).default("roll"))
  .option("--nodes <count>", "the workers, in all", wholeNumberUpTo(1000), 100)
  .option("--pools <count>", "the pools that share them", wholeNumberUpTo(100), 1)
  .option("--seed <number>", "decides each boot's, pod's and deletion's time", wholeNumberUpTo(1e9), 1)
  .option("--no-baselines", "leave out the two loops")
  .option("--svg <file>", "where to draw the timeline", "timeline.svg")
  .option("--json", "print JSON")
  .action(bench);
program
  .command("setup")
  .description("fetch or build the sandbox's programs; `up` does this too")
  .addOption(kubernetesOption())
  .action(setup);
program
  .command("up")
  .description(`start the sandbox, with an empty stack "${STACK_NAME}"`)
  .argument("[file]", "the stack file to copy (default: Pulumi.dev.yaml)")
  .addOption(kubernetesOption())
  .action(up);
program
  .command("exec")
  .description("run pulumi, baton, kubectl or any other command against the sandbox")
  .argument("<command...>", "after --, as in: exec -- pulumi up")
  .passThroughOptions()
  .action(exec);
program
  .command("run")
  .description("run a shell command on one of the sandbox's machines")
  .argument("<machine>", "a host name")
  .argument("<command...>", "such as: journalctl -u kubelet")
  .passThroughOptions()
  .action(run);
program
  .command("fault")
  .description("make something go wrong, or clear the faults")
  .addArgument(new Argument("<kind>", "what goes wrong").choices(FAULTS))
  .argument("[machine]", "a host name; for fail-boot, the start of one")
  .action(fault);
program.command("down").description("remove the sandbox and its stack").action(down);
