// Which nodes a pool gives up when it shrinks. The preview and the rollout both ask here, so they agree.

export interface Candidate {
  readonly usable: boolean;
  readonly cordoned?: boolean;
  /** It runs no pod that a drain would move. */
  readonly empty?: boolean;
  readonly zone?: string;
  /** `baton remove` has marked it. */
  readonly goesFirst?: boolean;
}

export function takesPods({ usable, cordoned }: Candidate): boolean {
  return usable && !cordoned;
}

/**
 * Takes candidates oldest first, and sorts them for deletion: marked, then cordoned, then unusable, then empty, then newest. The
 * last schedulable node in a zone that a pod needs comes after all others.
 */
export function inScaleInOrder<T extends Candidate>(candidates: readonly T[], neededZones: readonly string[]): T[] {
  const worth = ({ goesFirst, cordoned, usable, empty }: T): number =>
    8 * Number(!goesFirst) + 4 * Number(!cordoned) + 2 * Number(usable) + Number(!empty);
  const ordered = candidates.toReversed().toSorted((a, b) => worth(a) - worth(b));
  const keepers = neededZones.map((zone) => ordered.findLast((each) => takesPods(each) && each.zone === zone));
  return ordered.toSorted((a, b) => Number(keepers.includes(a)) - Number(keepers.includes(b)));
}
