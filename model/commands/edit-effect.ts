// How many machines an edit of the stack file replaces, adds and removes, as far as two files can show it.
import { causesOf } from "../report/causes";
import { type ClusterSpec, type MachineSpec, masterSlotsOf, poolPath, type PoolSpec } from "../spec/cluster-spec";
import { keysAheadOf, keysOfNewCluster } from "../spec/key-rotation";
import { poolSlot } from "../spec/names";
import { revisionsOf } from "../spec/revision";
import { counted, sum } from "../util/text";

export interface Range {
  readonly min: number;
  readonly max: number;
}

export interface Counts {
  readonly replaced: Range;
  readonly added: Range;
  readonly removed: Range;
}

export interface GroupEffect extends Counts {
  /** "control plane" or "pool apps". */
  readonly name: string;
  readonly path: string;
  /** The keys that cause it. */
  readonly causes: readonly string[];
}

export interface EditEffect extends Counts {
  /** Those that change. */
  readonly groups: readonly GroupEffect[];
  /** What the files cannot show. */
  readonly notes: readonly string[];
}

/** Where an old value cannot be read, `same` takes it to be the new one, and `other` takes it to differ. */
export interface OldSpecs {
  readonly same: ClusterSpec;
  readonly other: ClusterSpec;
}

const NONE: Range = { min: 0, max: 0 };

export function effectOf(old: OldSpecs, spec: ClusterSpec, notes: readonly string[]): EditEffect {
  // A file does not say how far a rotation has come, so the old file's is taken to be finished.
  const keys = keysOfNewCluster(old.same.keyRotation);
  const ahead = keysAheadOf(spec.keyRotation, keys, true);
  const effectOn = (before: ClusterSpec): GroupEffect[] =>
    groupsOf({ ...before, keys }, { ...spec, keys: ahead.at(-1) });
  const [fewest, most] = [effectOn(old.same), effectOn(old.other)];
  const ofRotation =
    ahead.length > 1 ? ["A rotation replaces its machines three times, in stages of baton upgrade."] : [];
  const groups = most
    .map((group, index) => ({ ...group, replaced: { ...group.replaced, min: fewest[index]?.replaced.min ?? 0 } }))
    .filter(({ replaced, added, removed }) => replaced.max + added.max + removed.max > 0);
  const total = (kind: keyof Counts): Range => ({
    min: sum(groups, (group) => group[kind].min),
    max: sum(groups, (group) => group[kind].max),
  });
  return {
    replaced: total("replaced"),
    added: total("added"),
    removed: total("removed"),
    groups,
    notes: [...ofRotation, ...notes],
  };
}

function groupsOf(old: ClusterSpec, spec: ClusterSpec): GroupEffect[] {
  const [before, after] = [revisionsOf(old), revisionsOf(spec)];
  const differs = (slot: string): boolean => before[slot] !== after[slot];
  const named = (name: string, path: string, slot: string, wanted?: MachineSpec): Omit<GroupEffect, keyof Counts> => ({
    name,
    path,
    causes: causesOf({ slot, path, wanted }, old, spec),
  });

  const slots = masterSlotsOf(spec);
  const replaced = slots.filter((slot) => slot in before && differs(slot)).length;
  const masters = {
    ...named("control plane", "baton:controlPlane", slots[0] ?? "", spec.controlPlane),
    ...countsOf(sizeOf(old.controlPlane), sizeOf(spec.controlPlane)),
    replaced: { min: replaced, max: replaced },
  };
  const [had, wanted] = [new Map(Object.entries(old.nodePools)), new Map(Object.entries(spec.nodePools))];
  const pools = [...new Set([...had.keys(), ...wanted.keys()])].sort().map((name) => ({
    ...named(`pool ${name}`, poolPath(name), poolSlot(name), wanted.get(name)),
    ...countsOf(sizeOf(had.get(name)), sizeOf(wanted.get(name))),
    ...(!differs(poolSlot(name)) && { replaced: NONE }),
  }));
  return [masters, ...pools];
}

function sizeOf(group: Pick<PoolSpec, "count" | "maxCount"> | undefined): Range {
  return group ? { min: group.count, max: group.maxCount ?? group.count } : NONE;
}

/** A group keeps its size as far as its new limits allow. `replaced` is what a new template would replace. */
function countsOf(old: Range, limits: Range): Counts {
  return {
    replaced: { min: Math.min(old.min, limits.max), max: Math.min(old.max, limits.max) },
    added: { min: Math.max(0, limits.min - old.max), max: Math.max(0, limits.min - old.min) },
    removed: { min: Math.max(0, old.min - limits.max), max: Math.max(0, old.max - limits.max) },
  };
}

export function describeEffect(effect: EditEffect): string[] {
  const machines = ({ min, max }: Range): string => `${min === max ? "" : `${min} to `}${counted(max, "machine")}`;
  const words = (counts: Counts): string =>
    Object.entries({ replaces: counts.replaced, adds: counts.added, removes: counts.removed })
      .filter(([, { max }]) => max > 0)
      .map(([verb, range]) => `${verb} ${machines(range)}`)
      .join(", ");
  return [
    `The edit ${words(effect) || "replaces no machine"}.`,
    ...effect.groups.map((group) => `  ${group.name}: ${words(group)}, because of ${group.causes.join(", ")}`),
    ...effect.notes,
  ];
}
