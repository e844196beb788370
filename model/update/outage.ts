// Why the API does not answer, as far as Azure can tell, and the one remedy for that.
import { quoted } from "../boot/script";
import { majorityOf } from "../cluster/etcd-quorum";
import type { InstanceFacts, MachineFacts, VmFacts } from "../cluster/facts";
import { type ClusterAddress, computeIdOf, poolOfSlot } from "../spec/names";
import { hasReached, type Restore, restoreCommandOf, successorsOf } from "../stored/record";
import { counted, someOf } from "../util/text";
import { describeMistagged, type Mistagged } from "./machine-tags";
import type { Obstacle, Reading } from "./reading";

export type StackAddress = ClusterAddress & { readonly stack: string };

export interface Remedy {
  /** A sentence without its full stop. */
  readonly text: string;
  /** To be printed after it, one to a line. */
  readonly commands?: readonly string[];
}

export interface Outage {
  readonly kind: string;
  readonly cause: string;
  readonly remedy: Remedy;
}

/** `isChanging` says that an update is at work, so that machines come and go. */
export function outageIn(
  { record, machines, mistagged = [] }: Reading,
  obstacle: Obstacle,
  target: StackAddress,
  isChanging = false,
): Outage {
  const { kind, message } = obstacle;
  if (kind === "certificates-expired")
    return { kind, cause: message, remedy: { text: obstacle.remedy ?? "Run baton renew" } };
  if (!machines)
    return {
      kind,
      cause: `${message} Azure did not list the machines either.`,
      remedy: { text: "Check this computer's network, and its sign-in to Azure" },
    };
  // A machine with a wrong tag is in no list, and would be taken for lost.
  if (mistagged.length > 0) {
    const wrong = wrongTags(mistagged, target);
    return { ...wrong, cause: `${message} ${wrong.cause}` };
  }
  const masters = machines.filter(
    (machine) => !poolOfSlot(machine.slot) && isUsable(machine) && !successorsOf(record).includes(machine.name),
  );
  const off = masters.filter(({ stopped }) => stopped).map(({ name }) => name);
  // Until the control plane check has passed, etcd may have more members than the blob counts, or fewer.
  const { run, masterCount } = record;
  const isCountKnown = run !== undefined && hasReached(run, "gated");
  const fewest = record.hasShrunkInRestore ? 1 : Math.min(masterCount, run?.plan.spec.controlPlane.count ?? 0);
  const needed = majorityOf(isCountKnown ? masterCount : fewest);
  const running = masters.length - off.length;
  const restore = `baton restore SNAPSHOT -s ${target.stack}, with a name from baton snapshot --list`;

  if (masters.length < needed && !isChanging)
    return {
      kind: "no-quorum",
      cause: `${message} etcd needs ${counted(needed, "control plane node")}, and Azure has ${masters.length} left.`,
      remedy: { text: `Run ${restore}` },
    };
  if (off.length > 0 && (running < needed || !isCountKnown)) {
    const which =
      running === 0 ? "Every control plane node is" : `${someOf(off, 5)} ${off.length === 1 ? "is" : "are"}`;
    return { kind: "powered-off", cause: `${message} ${which} powered off.`, remedy: startOf(machines, target) };
  }
  const cause =
    `${message} Azure says that ${counted(running, "control plane node")} ${running === 1 ? "is" : "are"} running. ` +
    "A node that has just been started takes a minute or two to answer.";
  const reach = kind === "unreachable" ? obstacle.remedy : undefined;
  const logs = `baton logs ${masters.find(({ stopped }) => !stopped)?.name ?? "MACHINE"} -s ${target.stack}`;
  const otherwise =
    isCountKnown || isChanging
      ? `see ${logs}`
      : `see ${logs}. The last update did not finish the control plane, so etcd may have lost a member that it ` +
        `needs. In that case run ${restore}`;
  return {
    kind: reach ? kind : "api-down",
    cause,
    remedy: { text: reach ? `${reach}. If that is so already, ${otherwise}` : `To learn why, ${otherwise}` },
  };
}

function isUsable({ provisioning, stopped }: MachineFacts): boolean {
  return provisioning !== "deleting" && !(provisioning === "failed" && stopped);
}

/** Starting a scale set leaves its running instances alone. */
export function startOf(machines: readonly (VmFacts | InstanceFacts)[], target: ClusterAddress): Remedy {
  const off = machines.filter((machine) => machine.stopped && isUsable(machine));
  const ids = off.flatMap((each) => ("scaleSet" in each ? [] : computeIdOf(target, "virtualMachines", each.name)));
  const sets = new Set(off.flatMap((each) => ("scaleSet" in each ? each.scaleSet : [])));
  const group = `--subscription ${word(target.subscriptionId)} --resource-group ${word(target.resourceGroupName)}`;
  return {
    text: "Start the machines that are powered off",
    commands: [
      ...(ids.length > 0 ? [`az vm start --ids ${ids.map(word).join(" ")}`] : []),
      ...[...sets].map((name) => `az vmss start ${group} --name ${word(name)}`),
    ],
  };
}

// A resource group's name may hold parentheses.
function word(text: string): string {
  return /^[\w./-]+$/.test(text) ? text : quoted(text);
}

export function wrongTags(mistagged: readonly Mistagged[], target: ClusterAddress): Outage {
  return {
    kind: "missing-tag",
    cause: "Baton finds machines by their tags, so it may miss some while a tag is wrong.",
    remedy: { text: "Run these az commands", commands: mistagged.map((each) => describeMistagged(each, target)) },
  };
}

export function describeRestore(restore: Restore, stack: string): Outage {
  const { name, hasRemovedMasters } = restore;
  const finish = `${restoreCommandOf(restore)} -s ${stack}`;
  return {
    kind: "restore-unfinished",
    cause: `The restore of snapshot ${name} has not finished.`,
    remedy: {
      text: hasRemovedMasters
        ? `Finish it with ${finish}`
        : `Withdraw it with baton restore --cancel -s ${stack}, or finish it with ${finish}`,
    },
  };
}

/** `next` is the command that follows the remedy. */
export function linesOfRemedy({ text, commands = [] }: Remedy, next?: string): string[] {
  if (commands.length === 0) return [next ? `${text}, then: ${next}` : text];
  return [`${text}:`, ...commands.map((command) => `  ${command}`), ...(next ? [`Then: ${next}`] : [])];
}
