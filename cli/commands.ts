import { Argument, Command, Option } from "commander";

const MACHINE = "its name, which is its Node's too";

function exitWith(isFine: boolean): void {
  process.exitCode = isFine ? 0 : 1;
}

// Each command loads its own code, so that none pays for the Azure SDK unless it needs it.
export function commands(): Command {
  const program = new Command("baton")
    .description("Operate a cluster that Baton's Pulumi program made.")
    .showHelpAfterError("(add --help for more)")
    .addHelpText(
      "after",
      "\nRun it in the project's folder. Exit 0 is fine, 1 a refusal or failure, and 2 a wrong call.",
    )
    .exitOverride();
  const onStack = (name: string, description: string): Command =>
    program
      .command(name)
      .description(description)
      .option("-s, --stack <name>", "the stack, if not the selected one")
      .option("--cluster <name>", "the cluster, in a stack that has several");

  program
    .command("init")
    .description("write a project into this folder: program, stack file, policy pack and pipeline")
    .option("-s, --stack <name>", "the stack's name", "dev")
    .addOption(new Option("--pipeline <kind>", "who runs it").choices(["github", "azure"]).default("github"))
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
    .description("judge a stack file, or the change between two, with no sign-in and no network")
    .option("--from <old-file>", "the stack file as it was before the change")
    .option("--json", "print JSON")
    .action(async (file, options) => exitWith((await import("./check.js")).check(file, options)));
  program
    .command("bump")
    .description("pin the next legal version in the stack file, keeping its comments")
    .addArgument(new Argument("<step>", "how far to go").choices(["patch", "minor"]))
    .option("-s, --stack <name>", "the stack, if the folder has several")
    .action(async (step, options) => exitWith(await (await import("./bump.js")).bump(step, options)));
  onStack("plan", "print the preview's report as Markdown, for a pull request; exit 1 if it is refused")
    .option("--json", "print JSON")
    .action(async (options) => exitWith(await (await import("./plan.js")).plan(options)));
  onStack("status", "live versions, health, progress, certificate expiry and snapshot age; exit 1 if action is due")
    .option("--json", "print JSON")
    .action(async (options) => exitWith(await (await import("./status.js")).status(options)));
  onStack("logs", "a machine's boot log, also after a failed one is gone")
    .argument("<machine>", MACHINE)
    .action(async (machine, options) => exitWith(await (await import("./logs.js")).logs(machine, options)));
  onStack("kubeconfig", "print a kubeconfig that signs in to Entra ID with kubelogin")
    .option("--admin", "instead, with a certificate that has full rights for one hour")
    .action(async (options) => exitWith(await (await import("./kubeconfig.js")).kubeconfig(options)));
  onStack("pause", "stop a running update at its next safe point, and let none begin")
    .option("--clear", "lift the pause")
    .action(async (options) => exitWith(await (await import("./pause.js")).pause(options)));
  onStack("replace", "have the next pulumi up rebuild one master or worker, dead or alive")
    .argument("<machine>", MACHINE)
    .action(async (machine, options) => exitWith(await (await import("./replace.js")).replace(machine, options)));
  onStack("rollback", "undo a pool's unfinished roll, keeping the old nodes that are left")
    .argument("<pool>", "its name in baton:nodePools")
    .action(async (pool, options) => exitWith(await (await import("./rollback.js")).rollback(pool, options)));
  onStack("recover", "after a killed run: free the lock, settle pending operations, undo leftover cordons").action(
    async (options) => exitWith(await (await import("./recover.js")).recover(options)),
  );
  onStack("snapshot", "take and verify a snapshot of etcd")
    .option("--list", "show those that are kept instead")
    .option("--json", "print JSON")
    .action(async (options) => exitWith(await (await import("./snapshot.js")).snapshot(options)));
  onStack("restore", "rebuild the masters from a snapshot, with no working API server")
    .argument("<snapshot>", "a name from baton snapshot --list")
    .option("-y, --yes", "do not ask first")
    .action(async (name, options) => exitWith(await (await import("./restore.js")).restore(name, options)));
  onStack("renew", "renew the masters' certificates, also after they have expired").action(async (options) =>
    exitWith(await (await import("./renew.js")).renew(options)),
  );
  onStack("defragment", "give etcd its free space back, and disarm its NOSPACE alarm").action(async (options) =>
    exitWith(await (await import("./defragment.js")).defragment(options)),
  );
  onStack("unprotect", "let pulumi destroy delete a cluster that no update can reach any more")
    .option("-y, --yes", "do not ask first")
    .action(async (options) => exitWith(await (await import("./unprotect.js")).unprotect(options)));
  program
    .command("hook")
    .argument("<step>", "the stage of the update")
    .description("what Pulumi runs; not for typing")
    .action(async (step: string, _options: object, command: Command) => {
      const { isHookStep, runHook } = await import("../hooks/run.js");
      process.exitCode = isHookStep(step)
        ? await runHook(step)
        : command.error(`error: there is no hook named ${step}`);
    });
  return program;
}
