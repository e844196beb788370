import type { TimedStep } from "../../harness/pulumi-stack";

export interface TimedLine {
  readonly at: number;
  readonly line: string;
}

type Span = readonly [from: number, to: number];

/**
 * The milliseconds of a control plane roll that were not spent on Azure's writes, on new nodes becoming healthy, or on
 * removing old ones. That leaves the engine, the hooks' start and bookkeeping, and the wait for the load balancer.
 */
export function overheadOfMasters(steps: readonly TimedStep[], lines: readonly TimedLine[]): number {
  const made = steps.filter(({ op }) => op === "create-replacement");
  const endOf = (suffix: string): number => made.find(({ name }) => name.endsWith(suffix))?.endedAt ?? NaN;
  const writes = made
    .filter(({ type, name }) => type.startsWith("azure-native:") && /-master-\d$/.test(name))
    .map(({ startedAt, endedAt = NaN }): Span => [startedAt, endedAt]);

  const slotOf = (line: string): string | undefined => /^\S+ +(master-\d) /.exec(line)?.[1];
  const spans = (from: RegExp, to: RegExp): Span[] =>
    lines.flatMap(({ at, line }, index): Span[] => {
      const end = lines.slice(index).find((later) => slotOf(later.line) === slotOf(line) && to.test(later.line));
      return slotOf(line) && from.test(line) ? [[at, end?.at ?? NaN]] : [];
    });
  const work = [
    ...writes,
    ...spans(/\d {2}(installing|joining)/, /\d {2}(waiting for the load balancer|\S+ is (healthy|ready to join))/),
    ...spans(/\d {2}draining \S+$/, /\d {2}deleted/),
  ];
  // Work that runs side by side counts once.
  let [busy, reached] = [0, -Infinity];
  for (const [from, to] of work.sort(([a], [b]) => a - b)) {
    busy += Math.max(0, to - Math.max(from, reached));
    reached = Math.max(reached, to);
  }
  return endOf("-gate") - endOf("-preflight") - busy;
}
