import { drawTimeline } from "../../../model/util/timeline";
import type { MachineLife } from "../../hollow/event-log";
import type { Run } from "./cluster";

/** From what the sandbox saw, and not from Baton's journal. */
export function timelineOf({ startedAt, endedAt, eventLog }: Run, lowerBoundSeconds: number): string {
  const inOrder = (isOld: boolean, key: "bootedAt" | "drainingAt"): MachineLife[] =>
    eventLog.machines
      .filter(({ groups }) => (groups !== undefined) === isOld)
      .sort((a, b) => a.pool.localeCompare(b.pool) || (a[key] ?? 0) - (b[key] ?? 0));
  const [old, fresh] = [inOrder(true, "drainingAt"), inOrder(false, "bootedAt")];
  return drawTimeline(
    startedAt,
    endedAt,
    {
      boot: fresh.map(({ orderedAt, bootedAt }) => [orderedAt, bootedAt]),
      drain: old.map(({ drainingAt, drainedAt }) => [drainingAt, drainedAt]),
      delete: old.map(({ deletingAt, goneAt }) => [deletingAt, goneAt]),
    },
    { "lower bound": lowerBoundSeconds },
  );
}
