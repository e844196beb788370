// Turns the observations of a run into the figures that are reported.
import type { Journal } from "../../azure/control";
import type { MachineLife } from "../../hollow/event-log";
import { timingsOf } from "../../hollow/timings";
import { GROUP_BUDGET, type Run, surgeOf } from "./cluster";
import { lowerBoundOf, throttledLowerBoundOf } from "./lower-bound";
import type { Reading } from "./readings";

type Figures = Record<string, number>;

export function secondsOf({ startedAt, endedAt }: Run): number {
  return (endedAt - startedAt) / 1000;
}

export function rollFigures(run: Run, pools: ReadonlyMap<string, number>, seed: number): Figures {
  const { machines, mostUnavailable, podsMoved, podsMovedTwice, deletedUndrained } = run.eventLog;
  const each = [...pools].map(([pool, count]) => {
    const own = machines.filter((machine) => machine.pool === pool);
    const old = own.flatMap(({ groups }) => (groups ? [groups] : []));
    const shape = { pool, machines: old, surge: surgeOf(count), budget: GROUP_BUDGET };
    const [lowerBound, throttled] = [
      lowerBoundOf(shape, timingsOf(seed)),
      throttledLowerBoundOf(shape, timingsOf(seed)),
    ];
    return {
      lowerBound,
      throttled,
      span: spanOf(own),
      excess: mostAtOnce(own.map(lifetimeOf)) - count - surgeOf(count),
    };
  });
  const [from, to] = spanOf(machines);
  return {
    batonSeconds: secondsOf(run),
    lowerBoundSeconds: Math.max(...each.map(({ lowerBound }) => lowerBound)) / 1000,
    throttledLowerBoundSeconds: Math.max(...each.map(({ throttled }) => throttled)) / 1000,
    secondsBeforeFirstOrder: (from - run.startedAt) / 1000,
    secondsAfterLastDelete: (run.endedAt - to) / 1000,
    podsMoved,
    podsMovedTwice,
    budgetsBroken: Object.values(mostUnavailable).filter((most) => most > GROUP_BUDGET).length,
    deletedUndrained,
    largestSurge: mostAtOnce(machines.map(lifetimeOf)) - machines.filter(({ groups }) => groups).length,
    poolsOverTheirSurge: each.filter(({ excess }) => excess > 0).length,
    poolsAtOnce: mostAtOnce(each.map(({ span }) => span)),
    oldMachinesLeft: machines.filter(({ groups, goneAt }) => groups && !goneAt).length,
  };
}

export function costFigures(run: Run, journal: Journal, hooks: readonly Reading[]): Figures {
  const all = journal
    .filter((entry) => entry.kind === "request")
    .filter(({ time }) => Date.parse(time) >= run.startedAt && Date.parse(time) <= run.endedAt);
  const requests = all.filter(
    ({ path, caller }) => path.startsWith("/subscriptions/") && ["owner", "pulumi"].includes(caller),
  );
  const appends = all.filter(({ method, path }) => method === "PUT" && path.includes("/baton/journal/"));
  return {
    azureRequests: requests.length,
    azure429s: requests.filter(({ status }) => status === 429).length,
    journalWrites: appends.length,
    journalBytes: appends.reduce((total, { bytes = 0 }) => total + bytes, 0),
    hookCpuSeconds: hooks.reduce((total, { cpuSeconds }) => total + cpuSeconds, 0),
    hookPeakMegabytes: Math.max(...hooks.map(({ megabytes }) => megabytes)),
  };
}

type Span = readonly [number, number];

function lifetimeOf({ orderedAt = -Infinity, goneAt = Infinity }: MachineLife): Span {
  return [orderedAt, goneAt];
}

function spanOf(machines: readonly MachineLife[]): Span {
  return [
    Math.min(...machines.map(({ orderedAt = Infinity }) => orderedAt)),
    Math.max(...machines.map(({ goneAt = -Infinity }) => goneAt)),
  ];
}

function mostAtOnce(spans: readonly Span[]): number {
  return Math.max(...spans.map(([at]) => spans.filter(([from, to]) => from <= at && at < to).length));
}
