import type { TimedStep } from "../../harness/pulumi-stack";

export interface TimedLine {
  readonly at: number;
  readonly line: string;
}

/**
 * The milliseconds of a control plane roll that were not spent on Azure's writes, on new nodes becoming healthy, or on
 * removing old ones. That leaves the engine, the hooks' start and bookkeeping, and the wait for the load balancer.
 */
export function overheadOfMasters(steps: readonly TimedStep[], lines: readonly TimedLine[]): number {
  const made = steps.filter(({ op }) => op === "create-replacement");
  const endOf = (suffix: string): number => made.find(({ name }) => name.endsWith(suffix))?.endedAt ?? NaN;
  const writes = made
    .filter(({ type, name }) => type.startsWith("azure-native:") && /-master-\d$/.test(name))
    .map(({ startedAt, endedAt = NaN }) => endedAt - startedAt);

  const ofMasters = lines.filter(({ line }) => /^\S+ +master-\d /.test(line));
  const spans = (from: RegExp, to: RegExp): number[] =>
    ofMasters.flatMap(({ at, line }, index) =>
      from.test(line) ? (ofMasters.slice(index).find((later) => to.test(later.line))?.at ?? NaN) - at : [],
    );
  const work = [
    ...writes,
    ...spans(/\d {2}installing/, /\d {2}(waiting for the load balancer|\S+ is healthy)/),
    ...spans(/\d {2}draining \S+$/, /\d {2}deleted/),
  ];
  return endOf("-gate") - endOf("-preflight") - work.reduce((total, time) => total + time, 0);
}
