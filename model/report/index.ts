// What a preview says beyond Pulumi's own list of changes. `baton plan --json` prints it, so its fields are a promise.
import { minorOf } from "../kubernetes/versions";
import { describeRoom } from "../rules/network";
import { asReviewed, type Check, type Review } from "../rules/review";
import { describeWindow } from "../rules/stages";
import { binaryVersionOf, machineGroupsOf, poolInSlot } from "../spec/cluster-spec";
import { kindsChanged } from "../spec/key-rotation";
import { labelOfSlot } from "../spec/names";
import { finalizedSpecOf } from "../stored/record";
import { type Share, sharesOf } from "../update/describe-state";
import { type Change, groupsOf, minorUpgradeIn, wholeOf } from "../update/machine-changes";
import type { Finding } from "../util/finding";
import { canonicalJson, sum } from "../util/text";
import { SECOND } from "../util/time";
import { checksOf } from "./checks";
import { describeRepairs } from "./repairs";
import { changesByStage, type Step, stepsOf, type Tally, tallyOf } from "./steps";
import { type ComparedValues, type ValueChange, versionChangesIn, warningsOn } from "./values";

export interface Report {
  readonly cluster: string;
  /** True if no machine and no value of the stack file changes. The engine may still have other steps. */
  readonly isSettled: boolean;
  readonly isRefused: boolean;
  /** `from` is the oldest API server's. */
  readonly kubernetesVersion: { readonly from: string | null; readonly to: string };
  /** The version that the control plane is to behave as, if that is an older one. */
  readonly emulatedVersion: string | null;
  /** How many updates are left. The rest of the report covers them all, unless this one waits for a window. */
  readonly stages: number;
  /** The versions at which the control plane stops on the way. */
  readonly through: readonly string[];
  /** Null unless the next stage needs a maintenance window. */
  readonly window: { readonly isOpen: boolean; readonly summary: string } | null;
  /** Null before the cluster is built, and during a restore. */
  readonly running: Readonly<Record<"masters" | "etcdVoters" | "workers", Share>> | null;
  readonly machines: Tally;
  readonly removedPools: readonly string[];
  /** The machines that are deleted, whether or not others take their place. */
  readonly leaving: readonly { readonly group: string; readonly machines: readonly string[] }[];
  /** Since the last update that succeeded. */
  readonly changes: readonly ValueChange[];
  /** The keys whose earlier values are not known. */
  readonly notCompared: readonly string[];
  /** Null if they could not be counted. */
  readonly podsMoved: number | null;
  readonly seconds: number;
  readonly steps: readonly Step[];
  readonly repairs: readonly string[];
  readonly noReturn: string | null;
  /** How many machines the cluster's ranges will ever hold. Null once it is built. */
  readonly room: string | null;
  /** As far as the stack file tells. It is shown only once the engine's steps have confirmed it. */
  readonly untouched: readonly string[];
  readonly checks: readonly Check[];
  /** Set by `baton check --live`, which runs no program, and leaves some rules to the update. */
  readonly isByReader?: true;
}

export function makeReport(
  next: Change,
  review: Review,
  others: readonly Finding[],
  now: number,
  values: ComparedValues = { changes: [], isPartial: false },
): Report {
  const [change, byStage] = [wholeOf(next), changesByStage(asReviewed(next, review))];
  const { spec, observation, isUpToDate, isWaiting, stages } = change;
  const steps = stepsOf(byStage);
  const seconds = Math.max(0, ...steps.map(({ startsAtSecond, seconds: own }) => startsAtSecond + own));
  const checks = checksOf(next, review, [...others, ...warningsOn(values.changes, spec)], now, values.changes);
  const changes = [...values.changes, ...versionChangesIn(change)];
  const tallies = byStage.flatMap(groupsOf).map(tallyOf);
  const total = (kind: keyof Tally): number => sum(tallies, (tally) => tally[kind]);
  const [from, to] = [versionBefore(change), binaryVersionOf(spec.controlPlane)];
  const stops = isWaiting ? [] : stages.map((stage) => binaryVersionOf(stage.spec.controlPlane));
  return {
    cluster: spec.clusterName,
    isSettled: isUpToDate && !isWaiting && changes.length === 0,
    isRefused: checks.some(({ status }) => status === "error"),
    kubernetesVersion: { from: isUpToDate ? to : from, to },
    emulatedVersion: spec.controlPlane.binaryVersion ? spec.controlPlane.kubernetesVersion : null,
    stages: stages.length,
    through: [...new Set(stops)].filter((version) => version !== from && version !== to),
    window: windowOf(next, seconds * SECOND, now),
    running: observation ? sharesOf(observation) : null,
    machines: { replaced: total("replaced"), added: total("added"), removed: total("removed") },
    removedPools: removedPoolsOf(change),
    leaving: groupsOf(change)
      .filter(({ leaving }) => leaving.length > 0)
      .map(({ name: group, leaving }) => ({ group, machines: leaving.map(({ name }) => name).sort() })),
    changes,
    notCompared: values.isPartial ? ["baton:addons", "baton:network.peerings", "baton:deletionProtection"] : [],
    podsMoved: review.podsMoved ?? null,
    seconds,
    steps,
    repairs: describeRepairs(change),
    noReturn: noReturnIn(byStage, steps),
    room: change.record ? null : describeRoom(spec),
    untouched: untouchedBy(change),
    checks,
    ...(review.outOfReach && { isByReader: true }),
  };
}

/** Where an emulation is undone, it is the programs' version that changes. Otherwise it is the one that they serve as. */
function versionBefore({ plan: { running }, spec }: Change): string | null {
  const [served, binary] = [running?.apiServerVersions[0], running?.binaryVersions?.at(-1)];
  const isUndone = served === spec.controlPlane.kubernetesVersion && !spec.controlPlane.binaryVersion;
  return (isUndone && binary) || served || null;
}

function windowOf({ window, isWaiting }: Change, time: number, now: number): Report["window"] {
  if (!window) return null;
  const { opening, isOpen } = window;
  const fits = opening && Math.max(now, opening.opensAt) + time <= opening.closesAt;
  const forecast = fits ? "the update should fit in it" : "the update should need more than one";
  const outlook = opening ? `; ${isWaiting ? "whatever replaces machines waits until then" : forecast}` : "";
  return { isOpen, summary: describeWindow(window) + outlook };
}

function removedPoolsOf({ spec, observation }: Change): string[] {
  const slots = (observation?.scaleSets ?? []).map(({ slot }) => slot).filter((slot) => !poolInSlot(spec, slot));
  return [...new Set(slots.map(labelOfSlot))].sort();
}

function noReturnIn(changes: readonly Change[], steps: readonly Step[]): string | null {
  const index = changes.findIndex((each) => minorUpgradeIn(each));
  const change = changes[index];
  const upgrade = change && minorUpgradeIn(change);
  if (!upgrade) {
    const emulates = changes.at(-1)?.spec.controlPlane.binaryVersion && steps.length > 0;
    return emulates ? "in no step here; the way back ends when baton:emulatedVersion is removed" : null;
  }
  const minor = minorOf(upgrade.to);
  if (change.plan.running?.apiServerVersions.some((version) => minorOf(version) === minor))
    return `passed, since a ${minor} API server runs`;
  const step = steps.find(({ stage, what }) => stage === index + 1 && what === change.controlPlane.name);
  const how = change.plan.running?.binaryVersions ? " without emulation" : "";
  return `once the first ${minor} API server starts${how}, in step ${step?.number}`;
}

function untouchedBy({ spec, record, observation, peeringsDigest }: Change): string[] {
  const [finalized, last] = [record && finalizedSpecOf(record), record?.run?.plan];
  if (!finalized || !last) return [];
  const keeps = (...keys: (keyof typeof spec)[]): boolean =>
    keys.every((key) => canonicalJson(last.spec[key]) === canonicalJson(spec[key]));
  const images = new Set(machineGroupsOf(finalized).map(({ machine }) => machine.nodeImage.toLowerCase()));
  const parts = {
    network: keeps("network", "tags", "authorizedIpRanges"),
    peerings: last.peeringsDigest === peeringsDigest,
    endpoint: keeps("privateIpAddress", "tags", "authorizedIpRanges"),
    identities: keeps("tags", "lent") && !observation?.lostIdentities.length,
    CA: !kindsChanged(finalized.keys, spec.keys).includes("certificateAuthority"),
    "node image":
      images.size === 1 && machineGroupsOf(spec).every(({ machine }) => images.has(machine.nodeImage.toLowerCase())),
  };
  return Object.entries(parts).flatMap(([name, isKept]) => (isKept ? [name] : []));
}

export function findingsIn({ checks }: Report): Finding[] {
  return checks.flatMap(({ findings }) => findings);
}
