import { readFileSync } from "node:fs";
import { Command, InvalidArgumentError, Option } from "commander";
import { packageFile } from "../hooks/support/package";
import { EXAMPLES } from "./examples";
import type { StackOptions } from "./session";
import type { Terminal } from "./terminal";

const MACHINE = "the machine's name, as kubectl get nodes shows it";

function exitWith(isFine: boolean): void {
  process.exitCode = isFine ? 0 : 1;
}

function bumpStep(typed: string): string {
  if (/^(patch|minor|profile|image|v?\d+\.\d+(\.\d+)?)$/.test(typed)) return typed;
  throw new InvalidArgumentError("Give patch, minor, profile, image, or a version such as 1.37.2.");
}

function positiveNumber(typed: string): number {
  if (/^[1-9]\d*$/.test(typed)) return Number(typed);
  throw new InvalidArgumentError("Give a whole number above 0.");
}

async function terminalFor({ stack }: { stack?: string }): Promise<Terminal> {
  return (await import("./terminal.js")).localTerminal(stack);
}

async function onEachCluster<Options extends StackOptions>(
  command: (terminal: Terminal, options: Options) => Promise<boolean>,
  options: Options,
): Promise<void> {
  exitWith(await (await import("./session.js")).onEachCluster(command, await terminalFor(options), options));
}

function examplesFor(names: readonly string[]): string {
  const lines = names.flatMap((name) => EXAMPLES[name] ?? []).map(([typed, does]) => `  # ${does}\n  baton ${typed}`);
  return lines.length > 0 ? ["\nExamples:", ...lines].join("\n") : "";
}

function withSource(command: Command): Command {
  return command
    .option("--from <container-id>", "the blob container of another cluster's snapshots")
    .option("--cluster-name <name>", "that cluster's name")
    .hook("preAction", () => {
      const { from, clusterName } = command.opts();
      if (!from !== !clusterName) command.error("error: give both --from and --cluster-name");
    });
}

// Each command loads its own code, so that none pays for the Azure SDK unless it needs it.
export function commands(): Command {
  const program: Command = new Command("baton")
    .description("Operate a cluster that Baton's Pulumi program made.")
    .version(
      (JSON.parse(readFileSync(packageFile("package.json"), "utf8")) as { version: string }).version,
      "-v, --version",
      "print Baton's version",
    )
    .showHelpAfterError("(add --help for more)")
    .addHelpText("afterAll", ({ command }) =>
      examplesFor(command === program ? ["init", "upgrade", "status"] : [command.name()]),
    )
    .addHelpText(
      "after",
      "\nRun it in the project's folder. It exits 0 on success, 1 on a refusal or failure, and 2 on a usage error.\nbaton upgrade exits 3 if a maintenance window or a pause has stopped it.",
    )
    .exitOverride();
  const onStack = (name: string, description: string): Command =>
    program
      .command(name)
      .description(description)
      .option("-s, --stack <name>", "the stack to use in place of the selected one")
      .option("--cluster <name>", "the cluster to use, if the stack has several");

  program
    .command("init")
    .description(
      "write a project into this folder: program, stack file, policy pack and pipeline; or add a stack to one",
    )
    .option("-s, --stack <name>", "the stack's name (default: dev)")
    .addOption(
      new Option("--pipeline <kind>", "the CI system to write a pipeline for")
        .choices(["github", "azure"])
        .default("github"),
    )
    .action(async (options) => (await import("./init.js")).init(options));
  program
    .command("import")
    .description("print the stack file for a new cluster like an old one; standard error lists what is left behind")
    .argument("<apimodel>", "the JSON file that acs-engine or aks-engine read or wrote")
    .requiredOption("--location <region>", "the new cluster's region, such as westeurope")
    .requiredOption("--kubernetes-version <version>", "the new cluster's version, such as 1.35.9")
    .action(async (file, options) => void (process.exitCode = (await import("./import.js")).importFile(file, options)));
  program
    .command("check")
    .argument("<file>", "a stack file, such as Pulumi.dev.yaml")
    .description("check a stack file, or the change between two versions of it; only --live needs a sign-in")
    .option("--from <old-file>", "the stack file as it was before the change")
    .addOption(
      new Option(
        "--live",
        "give the preview's report, with read-only rights, and without Pulumi or the program",
      ).conflicts("from"),
    )
    .option("--kubeconfig <file>", "for --live: what baton kubeconfig --reader printed (default: $KUBECONFIG)")
    .addOption(new Option("--markdown", "for --live: print Markdown, for a pull request").conflicts("json"))
    .option("--json", "print JSON")
    .action(async (file, options, command: Command) => {
      if (options.live) return exitWith(await (await import("./check-live.js")).checkLive(file, options));
      if (options.kubeconfig !== undefined || options.markdown)
        command.error("error: --kubeconfig and --markdown need --live");
      exitWith((await import("./check.js")).check(file, options));
    });
  program
    .command("bump")
    .description("pin a newer Kubernetes version, node profile or image in the stack file, keeping its comments")
    .argument("<step>", "patch, minor, profile, image, or a Kubernetes version such as 1.37.2", bumpStep)
    .option("-s, --stack <name>", "the stack, if the folder has several")
    .action(async (step, options) => exitWith(await (await import("./bump.js")).bump(step, options)));
  onStack("plan", "print the preview's report as Markdown, for a pull request; exit 1 if it is refused")
    .option("--json", "print JSON")
    .action(async (options) => exitWith(await (await import("./plan.js")).plan(options)));
  program
    .command("upgrade")
    .description("run pulumi up, with the policy pack, as often as it takes to reach the stack file")
    .option("-s, --stack <name>", "the stack to use in place of the selected one")
    .option("-y, --yes", "do not show the preview and ask first")
    .option("--one-stage", "stop after one update, and exit 3 if more are left")
    .option("--retry", "try again an edit that a pool was rolled back from")
    .option("--policy-pack <folder>", "the policy pack, in place of ./policies or Baton's own")
    .option("--policy-pack-config <file>", "the settings of the pack's limits")
    .action(async (options) => {
      process.exitCode = await (await import("./upgrade.js")).upgrade(await terminalFor(options), options);
    });
  onStack("repair", "replace broken machines with the same again, and change nothing else").action(async (options) =>
    onEachCluster((await import("./repair.js")).repair, options),
  );
  onStack(
    "status",
    "show versions, health, progress, certificate expiry and snapshot age; exit 1 if something needs action",
  )
    .option("--watch", "first follow the update that is running, from any computer, until it ends")
    .addOption(
      new Option("--all", "print a row for each stack of the project").conflicts(["stack", "cluster", "watch"]),
    )
    .option("--json", "print JSON; with --watch, one line for each change")
    .action(async (options) => {
      if (options.all) return exitWith(await (await import("./fleet.js")).statusOfAll(options));
      if (options.watch) return exitWith(await (await import("./watch.js")).watch(await terminalFor(options), options));
      return onEachCluster((await import("./status.js")).status, options);
    });
  onStack("history", "list each update and command that changed something: who, when, what, and how it ended")
    .argument("[run]", "the start of one run's id, to see its steps, machines and pods")
    .option("--limit <count>", "how many of the newest runs to list", positiveNumber, 30)
    .option("--svg <file>", "draw the timeline of that run, or of the newest that changed a machine")
    .option("--json", "print JSON, with every machine and pod")
    .action(async (run: string | undefined, options) => {
      const { history } = await import("./history.js");
      if (run === undefined && options.svg === undefined) return onEachCluster(history, options);
      return exitWith(await history(await terminalFor(options), { ...options, run }));
    });
  onStack(
    "logs",
    "print a machine's boot log, even if the machine failed and was deleted; or the log of a service on it",
  )
    .argument("<machine>", MACHINE)
    .option("-u, --unit <unit>", "a systemd unit, such as kubelet or containerd")
    .option("--since <time>", "for --unit: the earliest time, as journalctl takes it")
    .option("--until <time>", "for --unit: the latest time")
    .action(async (machine, options, command: Command) => {
      if (!options.unit && (options.unit ?? options.since ?? options.until) !== undefined)
        command.error("error: name a unit with --unit");
      const read = options.unit ? (await import("./examine.js")).unitLogs : (await import("./logs.js")).logs;
      exitWith(await read(await terminalFor(options), machine, options));
    });
  onStack("run", "run a command as root on a machine, over Azure's Run Command")
    .argument("<machine>", MACHINE)
    .argument("<command...>", "after --: a program and its arguments, or one line of shell in quotes")
    .action(async (machine, words, options) =>
      exitWith(await (await import("./examine.js")).run(await terminalFor(options), machine, words, options)),
    );
  onStack("kubeconfig", "print a kubeconfig that signs in to Entra ID with kubelogin")
    .option("--admin", "print one with an admin certificate instead, valid for one hour")
    .addOption(
      new Option("--reader", "print a read-only one for baton check --live, valid for one year").conflicts("admin"),
    )
    .option("--merge", "add it to $KUBECONFIG or ~/.kube/config instead; an admin certificate then renews itself")
    .option("--context <name>", "the context's name, in place of the cluster's")
    .action(async (options) =>
      exitWith(await (await import("./kubeconfig.js")).kubeconfig(await terminalFor(options), options)),
    );
  program
    .command("credential", { hidden: true })
    .description("print an admin certificate; kubectl calls this, so do not run it by hand")
    .requiredOption("--project <folder>", "the project's folder")
    .requiredOption("--stack <name>", "the stack")
    .requiredOption("--cluster <name>", "the cluster")
    .action(async (options) => (await import("./credential.js")).credential(options));
  onStack("pause", "stop a running update at its next safe point, and block all new ones but a scale-out")
    .option("--reason <text>", "why, for whoever is refused")
    .option("--clear", "allow updates again")
    .action(async (options) => onEachCluster((await import("./pause.js")).pause, options));
  onStack("replace", "mark one control plane node or worker, so that the next pulumi up replaces it")
    .argument("<machine>", MACHINE)
    .option("--cancel", "withdraw the mark")
    .action(async (machine, options) =>
      exitWith(await (await import("./marks.js")).replace(await terminalFor(options), machine, options)),
    );
  onStack("remove", "mark one worker, so that it goes first when its pool shrinks")
    .argument("<machine>", MACHINE)
    .option("--cancel", "withdraw the mark")
    .action(async (machine, options) =>
      exitWith(await (await import("./marks.js")).remove(await terminalFor(options), machine, options)),
    );
  onStack("rollback", "undo a pool's unfinished roll, keeping the old nodes that are left")
    .argument("<pool>", "its name in baton:nodePools")
    .action(async (pool, options) =>
      exitWith(await (await import("./rollback.js")).rollback(await terminalFor(options), pool, options)),
    );
  onStack(
    "recover",
    "clean up after a killed update: release the lock, clear pending operations, remove leftover cordons; also rebuild a lost cluster state blob",
  )
    .option("--force", "go on although an update from another computer may still be running")
    .action(async (options) => onEachCluster((await import("./recover.js")).recover, options));
  program
    .command("adopt")
    .description("rebuild the lost state of a living cluster, from Azure and its control plane nodes")
    .option("-s, --stack <name>", "the empty stack to use in place of the selected one")
    .option("-y, --yes", "do not ask first")
    .action(async (options) => exitWith(await (await import("./adopt.js")).adopt(await terminalFor(options), options)));
  withSource(onStack("snapshot", "take and verify a snapshot of etcd"))
    .addOption(new Option("--reason <text>", "why, for the list of snapshots").conflicts("list"))
    .option("--list", "list the stored snapshots instead")
    .option("--json", "print JSON")
    .action(async (options, command: Command) => {
      if (options.from && !options.list) command.error("error: --from needs --list");
      exitWith(await (await import("./snapshot.js")).snapshot(await terminalFor(options), options));
    });
  withSource(onStack("restore", "rebuild the control plane from a snapshot, even if the API server is down"))
    .argument("[snapshot]", "a name from baton snapshot --list")
    .option("-y, --yes", "do not ask first")
    .option("--cancel", "withdraw a restore that has not yet deleted a control plane node")
    .action(async (name: string | undefined, options, command: Command) => {
      if (!name === !options.cancel) command.error("error: give either a snapshot's name or --cancel");
      const [{ cancelRestore, restore }, terminal] = await Promise.all([import("./restore.js"), terminalFor(options)]);
      exitWith(await (name ? restore(terminal, name, options) : cancelRestore(terminal, options)));
    });
  onStack("renew", "renew the control plane's certificates, even if they have expired").action(async (options) =>
    exitWith(await (await import("./renew.js")).renew(await terminalFor(options), options)),
  );
  onStack("defragment", "compact and defragment etcd, and disarm its NOSPACE alarm").action(async (options) =>
    exitWith(await (await import("./defragment.js")).defragment(await terminalFor(options), options)),
  );
  onStack("unprotect", "turn off deletion protection in the stack's state, for when no update can succeed")
    .option("-y, --yes", "do not ask first")
    .action(async (options) => exitWith(await (await import("./unprotect.js")).unprotect(options)));
  program
    .command("hook", { hidden: true })
    .argument("<step>", "the stage of the update")
    .description("run one step of an update; Pulumi calls this, so do not run it by hand")
    .action(async (step: string, _options: object, command: Command) => {
      // `import` would first scan the whole bundle for the names that it exports.
      const { isHookStep, runHook } = module.require("../hooks/bundle.js") as typeof import("../hooks/bundle");
      process.exitCode = isHookStep(step)
        ? await runHook(step)
        : command.error(`error: there is no hook named ${step}`);
    });
  return program;
}
