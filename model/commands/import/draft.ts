import { parseStack } from "../../config/parse";
import type { ProjectFiles } from "../../config/referenced-files";
import { applyRules } from "../../rules";
import { errorsIn, type Finding } from "../../util/finding";
import { isMap } from "../../util/text";
import type { Setting } from "./setting";

export type Path = readonly string[];
export type Keys = Readonly<Record<string, unknown>>;

const NO_FILES: ProjectFiles = { read: () => "", list: () => [], modeOf: () => undefined };

/** Each offer checks the keys again, so the work is limited by their size, summed over all offers. */
const MOST_CHECKED_CHARACTERS = 30_000_000;
const CHARACTERS_FOR_AN_OFFER = 1000;

export class TooManySettings extends Error {}

/** The keys of a new stack file. It accepts only values that `baton check` passes, so the result always passes. */
export class Draft {
  readonly notes: string[] = [];

  constructor(
    public keys: Keys,
    private readonly now: number,
    private readonly work = { characters: 0 },
  ) {}

  get errors(): Finding[] {
    return this.errorsOf(this.keys);
  }

  /** Sets all the values or none. Returns the reason if it refuses them. */
  offer(...values: [Path, unknown][]): string | undefined {
    const keys = values.reduce((outer, [path, value]) => withValue(outer, path, value) as Keys, this.keys);
    this.work.characters += CHARACTERS_FOR_AN_OFFER + JSON.stringify(keys).length;
    if (this.work.characters > MOST_CHECKED_CHARACTERS) {
      const where = values[0]?.[0].slice(0, 3).join(".");
      throw new TooManySettings(
        `It has far more settings than a cluster can take, as for baton:${where}. Remove some.`,
      );
    }
    const [refusal] = this.errorsOf(keys);
    if (!refusal) this.keys = keys;
    return refusal?.message;
  }

  /** Fills in a pool as if it were the only one, so that no offer has to check the others again. */
  offerWithin(pool: string, fill: (draft: Draft) => void): string | undefined {
    const poolIn = ({ nodePools }: Keys): unknown => (nodePools as Keys)[pool];
    const alone = new Draft({ ...this.keys, nodePools: { [pool]: poolIn(this.keys) } }, this.now, this.work);
    fill(alone);
    return this.offer([["nodePools", pool], poolIn(alone.keys)]);
  }

  /** Offers a setting if it is set, and records in the setting whether it was accepted. */
  carry(setting: Setting, path: Path, value: unknown = setting.value): boolean {
    if (!setting.isSet) return false;
    const refusal = this.offer([path, value]);
    if (refusal) setting.left(refusal);
    else setting.carried();
    return !refusal;
  }

  /** Offers each label or tag separately. */
  carryEntries(map: Setting, path: Path): void {
    for (const entry of map.all) {
      if (entry.value !== "") this.carry(entry, [...path, entry.key]);
      else if (this.offer([[...path, entry.key], ""])) map.left(`Baton does not take ${JSON.stringify(entry.key)}.`);
    }
  }

  private errorsOf(keys: Keys): Finding[] {
    const parsed = parseStack({ ...keys, clusterName: "imported" }, NO_FILES);
    return errorsIn("findings" in parsed ? parsed.findings : applyRules({ spec: parsed.spec, now: this.now }));
  }
}

// Undefined removes the key.
function withValue(outer: unknown, [key, ...rest]: Path, value: unknown): unknown {
  if (key === undefined) return value;
  const map = isMap(outer) ? outer : {};
  const inner = withValue(Object.hasOwn(map, key) ? map[key] : undefined, rest, value);
  return Object.fromEntries(Object.entries({ ...map, [key]: inner }).filter(([, each]) => each !== undefined));
}
