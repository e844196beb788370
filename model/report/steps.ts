// An update's steps in their order, with the time that each should take.
import { differencesOf, evictingTaintsIn } from "../cluster/node-changes";
import { type BuiltInAddon, NODE_ADDONS } from "../kubernetes/images";
import { minorOf } from "../kubernetes/versions";
import { addonImagesOf } from "../spec/built-in-addons";
import { describeVersion, isHeld, poolInSlot } from "../spec/cluster-spec";
import { pathOfKind, stepBetween } from "../spec/key-rotation";
import { describeTaint } from "../spec/node-settings";
import { revisionsOf } from "../spec/revision";
import { durationKeyOf, finalizedSpecOf } from "../stored/record";
import { sideBySideTimeOf, turnOf, USUAL } from "../update/durations";
import {
  type Change,
  changesAhead,
  type GroupChange,
  minorUpgradeIn,
  poolStagesOf,
  taintedIn,
} from "../update/machine-changes";
import { changesMasters } from "../update/make-plan";
import { machinesAtOnce, roundsOf } from "../update/rollout-step";
import { counted } from "../util/text";
import { MINUTE, SECOND } from "../util/time";
import { causesOf } from "./causes";
import { turnsBetween } from "./rotation";

export interface Step {
  /** Steps that run in parallel have the same number. */
  readonly number: number;
  /** Which update it is part of, counted from 1. */
  readonly stage: number;
  readonly what: string;
  readonly change: string;
  /** How many machines change at once. */
  readonly pace: string;
  readonly wayBack: string;
  /** Keys of the stack file. */
  readonly causes: readonly string[];
  readonly startsAtSecond: number;
  readonly seconds: number;
  /** False if the time is an estimate, and was not measured on this cluster. */
  readonly isMeasured: boolean;
  /** False for a step that neither builds nor deletes a machine. */
  readonly changesMachines: boolean;
}

type Unplaced = Omit<Step, "number" | "stage" | "startsAtSecond">;

/** Each stage's change, without the groups that the stages before it leave as it wants them. */
export function changesByStage(change: Change): Change[] {
  return changesAhead(change).map((own, index) => {
    const before = change.stages[index - 1]?.spec;
    const isDone = (slot: string): boolean =>
      before !== undefined && !isHeld(before, slot) && revisionsOf(before)[slot] === revisionsOf(own.spec)[slot];
    const left = (group: GroupChange): GroupChange =>
      isDone(group.slot) || (before && isHeld(own.spec, group.slot))
        ? { ...group, built: 0, leaving: [], cleared: [], nodeChange: undefined }
        : group;
    return { ...own, controlPlane: left(own.controlPlane), pools: own.pools.map(left) };
  });
}

export function stepsOf(changes: readonly Change[]): Step[] {
  let elapsed = 0;
  return changes
    .flatMap((change, index) => turnsOf(change, changes[index - 1]).map((steps) => ({ stage: index + 1, steps })))
    .flatMap(({ stage, steps }, index) => {
      const startsAtSecond = elapsed;
      elapsed += Math.max(...steps.map(({ seconds }) => seconds));
      return steps.map((step) => ({ number: index + 1, stage, ...step, startsAtSecond }));
    });
}

/** The steps of one update. Those in one list run in parallel. */
function turnsOf(change: Change, before: Change | undefined): Unplaced[][] {
  const removed = change.pools.filter(({ wanted }) => !wanted);
  return [
    snapshotStep(change),
    [...mastersStep(change, before), ...keysSteps(change, before), ...issuerStep(change, before)],
    addonsStep(change, before, "node addons", NODE_ADDONS),
    ...poolStagesOf(change).map((pools) => pools.flatMap((pool) => [...labelStep(pool), ...poolStep(change, pool)])),
    ...change.pools.map(taintStep),
    addonsStep(change, before, "other addons", ["coredns"]),
    removed.flatMap((pool) => poolStep(change, pool)),
    tokensStep(change, before),
  ].filter((steps) => steps.length > 0);
}

function plainStep(what: string, change: string, wayBack: string, time: number): Unplaced {
  return {
    what,
    change,
    pace: "",
    wayBack,
    causes: [],
    seconds: time / SECOND,
    isMeasured: false,
    changesMachines: false,
  };
}

function snapshotStep({ plan, observation, isUpToDate }: Change): Unplaced[] {
  // An up-to-date stack repeats an old plan, whose replacements are done.
  const isTaken = !isUpToDate && observation && changesMasters(plan, observation);
  return isTaken ? [plainStep("snapshot", "of etcd", "", USUAL.snapshot)] : [];
}

function specBefore({ record }: Change, before: Change | undefined): Change["spec"] | undefined {
  return before?.spec ?? (record && finalizedSpecOf(record));
}

function keysSteps(stage: Change, before: Change | undefined): Unplaced[] {
  const from = specBefore(stage, before);
  return (from ? turnsBetween(from.keys, stage.spec.keys) : []).map(({ kinds, change, isFinal }) => ({
    ...plainStep("keys", change, isFinal ? "none" : "undo the edit", 0),
    causes: kinds.map(pathOfKind),
  }));
}

const ISSUER_CHANGES = {
  trusted: "trust the public one",
  signing: "use the public one",
  retired: "use the cluster's own",
};

function issuerStep(change: Change, before: Change | undefined): Unplaced[] {
  const [from, { publicIssuer }] = [specBefore(change, before), change.spec];
  if (!from || !publicIssuer || from.publicIssuer === publicIssuer) return [];
  const step = plainStep("token issuer", ISSUER_CHANGES[publicIssuer], "undo the edit", 0);
  return [{ ...step, causes: ["baton:workloadIdentity.enabled"] }];
}

/** A pool's roll gives its pods new tokens. Without one, they get them from their kubelets. */
function tokensStep(change: Change, before: Change | undefined): Unplaced[] {
  const from = specBefore(change, before);
  const signs = from && stepBetween(from.keys, change.spec.keys, "serviceAccountKey") === "sign";
  return signs && change.pools.some(({ leaving, kept }) => kept.length > 0 && leaving.length === 0)
    ? [plainStep("tokens", "wait until every pod has a new one", "undo the edit", USUAL.tokens)]
    : [];
}

function addonsStep(
  { spec, observation, restore, purpose }: Change,
  before: Change | undefined,
  what: string,
  names: readonly BuiltInAddon[],
): Unplaced[] {
  if (restore || purpose === "repair") return [];
  const [earlier, images] = [before && addonImagesOf(before.spec), addonImagesOf(spec)];
  const changed = names.filter((name) => (earlier?.[name] ?? observation?.addons[name]?.image) !== images[name]);
  const listed = new Set(
    changed.map((name) => (name.startsWith("cloud-") ? "cloud provider" : name.replace("coredns", "CoreDNS"))),
  );
  return listed.size > 0
    ? [plainStep(what, [...listed].join(", "), observation ? "with the control plane" : "", USUAL.addons)]
    : [];
}

function mastersStep(change: Change, before: Change | undefined): Unplaced[] {
  const { built, leaving } = change.controlPlane;
  const [from, to] = [before, change].map((each) => each && minorOf(each.spec.controlPlane.kubernetesVersion));
  const dropsKey = keysSteps(change, before).some((step) => step.change.startsWith("drop"));
  const wayBack = minorUpgradeIn(change) && from !== to ? "restore only" : dropsKey ? "none" : "undo the edit";
  const [turns, turn] = [Math.max(built, leaving.length), turnOf(change.record, change.controlPlane.slot)];
  const isSideBySide = change.isSideBySide && built > 0;
  return groupStep(change, change.controlPlane, "node", {
    pace: isSideBySide ? "built at once, join in turn" : "one at a time",
    wayBack,
    time: isSideBySide ? sideBySideTimeOf(change.record, built) + (turns - built) * turn : turns * turn,
  });
}

function poolStep(change: Change, pool: GroupChange): Unplaced[] {
  const { built, kept, leaving, cleared, settings, slot } = pool;
  const [count, drained] = [built + kept.length, leaving.length - cleared.length];
  const surge = machinesAtOnce(settings, count || drained);
  const isRoll = built > 0 && drained > 0;
  const rounds = isRoll ? roundsOf(settings, count, drained) : Math.max(1, Math.ceil(drained / surge));
  return groupStep(change, pool, "node", {
    pace: isRoll
      ? built > 1
        ? `canary, then ${surge} at once`
        : "canary"
      : drained > 0
        ? `${surge} at once`
        : "all at once",
    wayBack: isRoll && Object.hasOwn(change.plan.replacements, slot) ? "baton rollback" : "undo the edit",
    time: rounds * turnOf(change.record, slot) + (isRoll ? (settings.canarySoakInMinutes ?? 0) * MINUTE : 0),
  });
}

function labelStep({ name, kept, nodeChange }: GroupChange): Unplaced[] {
  const nodes = kept.filter(
    ({ node }) => node && nodeChange && (nodeChange.isEdit || differencesOf(node, nodeChange).length > 0),
  );
  if (nodes.length === 0) return [];
  const change = `labels, taints and annotations of ${counted(nodes.length, "live Node")}`;
  return [{ ...plainStep(name, change, nodeChange?.isEdit ? "undo the edit" : "", USUAL.addons), pace: "all at once" }];
}

function taintStep(pool: GroupChange): Unplaced[] {
  const [{ length }, taints] = [taintedIn(pool), evictingTaintsIn(pool.nodeChange).map(describeTaint).join(", ")];
  const step = plainStep(
    pool.name,
    `${taints}, after a drain of ${counted(length, "node")}`,
    "undo the edit",
    length * MINUTE,
  );
  return length > 0 ? [{ ...step, pace: "one at a time", causes: [`${pool.path}.nodeTaints`] }] : [];
}

interface StepTiming extends Pick<Step, "pace" | "wayBack"> {
  readonly time: number;
}

function groupStep(
  { record, spec }: Change,
  group: GroupChange,
  noun: string,
  { pace: concurrency, wayBack, time }: StepTiming,
): Unplaced[] {
  const { replaced, added, removed } = tallyOf(group);
  if (replaced + added + removed === 0) return [];
  const measured = record?.pace?.[durationKeyOf(group.slot)];
  const finalized = record && finalizedSpecOf(record);
  const causes = finalized ? causesOf(group, finalized, spec) : [];
  const parts = [
    replaced > 0 && counted(replaced, noun) + (poolInSlot(spec, group.slot)?.maxCount ? " (live)" : ""),
    added > 0 && `${counted(added, noun)} added`,
    removed > 0 && `${counted(removed, noun)} removed`,
    group.built > 0 && group.wanted && describeVersion(group.wanted),
  ];
  return [
    {
      what: group.name,
      change: parts.filter(Boolean).join(", "),
      pace: concurrency,
      wayBack: causes.length > 0 ? wayBack : "",
      causes,
      seconds: Math.ceil(time / SECOND),
      isMeasured: measured !== undefined,
      changesMachines: true,
    },
  ];
}

export interface Tally {
  readonly replaced: number;
  readonly added: number;
  readonly removed: number;
}

export function tallyOf({ built, leaving }: GroupChange): Tally {
  const replaced = Math.min(built, leaving.length);
  return { replaced, added: built - replaced, removed: leaving.length - replaced };
}
