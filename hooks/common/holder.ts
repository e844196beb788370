// The lock's lease lapses between two hooks, as while Azure builds a VM. The cluster state blob names the run that
// holds the cluster, so that it is known then too.
import type { Plan } from "../../model/stored/plan";
import type { ClusterRecord, Holder } from "../../model/stored/record";
import { MINUTE } from "../../model/util/time";
import { Failure } from "../support/failure";
import type { CloudContext } from "./context";
import { changeRecord, readRecord } from "./record";

/** Longer than Azure takes to build a VM, or Pulumi to roll the addons. */
const LONGEST_GAP = 60 * MINUTE;

export function holderFor({ host, clock }: CloudContext, id: string, what: string, enginePort?: number): Holder {
  const description = `${what} by ${host.operator()} at ${new Date(clock.now()).toISOString()}`;
  return { id, description, host: host.name, enginePort };
}

export function updateHolderFor(context: CloudContext, plan: Plan): Holder {
  const holder = holderFor(context, plan.id, plan.restore ? "a restore" : "an update", plan.enginePort);
  return { ...holder, until: context.clock.now() + 2 * LONGEST_GAP };
}

/** On its own computer, an update is running just as long as its engine. Elsewhere only its deadline can tell. */
export async function stateOfHolder(
  { host, clock }: CloudContext,
  holder: Holder | undefined,
): Promise<"running" | "may be running" | "ended"> {
  if (holder?.until === undefined || holder.until < clock.now()) return "ended";
  if (holder.host !== host.name || holder.enginePort === undefined) return "may be running";
  return (await host.isListening(holder.enginePort)) ? "running" : "ended";
}

export function stillRunning({ target }: CloudContext, { description }: Holder, isCertain: boolean): Failure {
  return new Failure(
    "update-running",
    `The cluster is held by ${description}, which ${isCertain ? "is" : "may be"} still running.`,
    `Wait for it to finish. If you are sure that it has ended, run baton recover --force -s ${target.stack}`,
  );
}

/** Runs one hook of an update. The update's deadline is then moved on, or ended if the hook failed. */
export async function keepingHold<T>(context: CloudContext, id: string, work: () => Promise<T>): Promise<T> {
  const { clock, store } = context;
  const withDeadline = (until: number | undefined) => (record: ClusterRecord) =>
    record.holder?.id === id && record.holder.until !== undefined
      ? { ...record, holder: { ...record.holder, until } }
      : record;
  try {
    const result = await work();
    const until = (await readRecord(context)).holder?.until ?? Infinity;
    if (until < clock.now() + LONGEST_GAP) await changeRecord(context, withDeadline(clock.now() + 2 * LONGEST_GAP));
    return result;
  } catch (thrown) {
    // This is tried once, so that the hook's own error is not held up.
    await store.update((record) => withDeadline(undefined)(record ?? raise(thrown))).catch(() => undefined);
    throw thrown;
  }
}

function raise(thrown: unknown): never {
  throw thrown;
}
