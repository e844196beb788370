// The lock's lease lapses between two hooks, as while Azure builds a VM. The cluster state blob names the run that
// holds the cluster, so that it is known then too.
import type { Plan } from "../../model/stored/plan";
import type { ClusterRecord, Holder } from "../../model/stored/record";
import { withFailures } from "../../model/update/last-failure";
import type { Activity } from "../../model/update/reading";
import { MINUTE, SECOND } from "../../model/util/time";
import { asFailure, Failure } from "../support/failure";
import type { CloudContext } from "./context";
import { UNTIL_A_LEASE_LAPSES } from "./lock";
import { changeRecord, readRecord, withStorage } from "./record";

/** Longer than Azure takes to build a VM, or Pulumi to roll the addons. */
const LONGEST_GAP = 60 * MINUTE;
const LONGEST_VERIFY = 5 * MINUTE;

export const UPDATE_RUNNING = "update-running";

export function holderFor({ host, clock }: CloudContext, id: string, what: string, enginePort?: number): Holder {
  const description = `${what} by ${host.operator()} at ${new Date(clock.now()).toISOString()}`;
  return { id, description, host: host.name, enginePort };
}

export function updateHolderFor(context: CloudContext, plan: Plan): Holder {
  const holder = holderFor(context, plan.id, plan.restore ? "a restore" : "an update", plan.enginePort);
  return { ...holder, hookSince: context.clock.now(), until: context.clock.now() + 2 * LONGEST_GAP };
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

/**
 * Finds the update or command that is at work, if one is. A killed run's lease lasts a few seconds more. That time is
 * waited out where the run's engine is known to be gone, and also if the caller `isPatient`.
 */
export async function readActivity(context: CloudContext, { isPatient = false } = {}): Promise<Activity | undefined> {
  const { clock, store } = context;
  const deadline = clock.now() + UNTIL_A_LEASE_LAPSES;
  for (let silentSince: number | undefined; ;) {
    // A hook takes the lease before it writes to the blob. So one that has just begun shows in at least one of them.
    const taken = await withStorage(context, () => store.lockHolder());
    const { holder, run } = await readRecord(context);
    const state = await stateOfHolder(context, holder && { ...holder, until: holder.until ?? holder.verifiesUntil });
    const isByCommand = taken?.startsWith("baton ") === true;
    // A command that takes the lease between two hooks of an update is about to be refused.
    const isCommand = isByCommand && state === "ended";
    const lease = isByCommand && !isCommand ? undefined : taken;
    const isLastUpdate =
      !isCommand && holder?.id === run?.plan.id && (holder?.until !== undefined || state !== "ended");
    const description = state === "ended" ? lease : holder?.description;
    if (description === undefined) return undefined;
    if (state === "running") return { state, description, isLastUpdate };
    if (lease === undefined) {
      // A hook may have begun between the two reads. It is silent only if it has no lease in the next round either.
      if (holder?.hookSince === undefined || holder.hookSince === silentSince)
        return { state: "may be running", description, isLastUpdate, isSilent: holder?.hookSince !== undefined };
      silentSince = holder.hookSince;
    } else if ((isPatient || (state === "ended" && !isCommand)) && clock.now() < deadline) await clock.sleep(SECOND);
    else return { state: "running", description, isLastUpdate };
  }
}

export function stillRunning(
  { target }: CloudContext,
  { description }: Pick<Holder, "description">,
  isCertain: boolean,
): Failure {
  const force = `. If you are sure that it has ended, run baton recover --force -s ${target.stack}`;
  return new Failure(
    UPDATE_RUNNING,
    `The cluster is held by ${description}, which ${isCertain ? "is" : "may be"} still running.`,
    `Wait for it to finish${isCertain ? "" : force}`,
  );
}

/** Runs one hook of an update. The update's deadline is then moved on, or ended if the hook failed. */
export async function keepingHold<T>(context: CloudContext, id: string, work: () => Promise<T>): Promise<T> {
  const { clock, store } = context;
  const isHeld = ({ holder }: ClusterRecord): boolean => holder?.id === id && holder.until !== undefined;
  const withHold = (record: ClusterRecord, change: Partial<Holder>): ClusterRecord =>
    record.holder && isHeld(record) ? { ...record, holder: { ...record.holder, ...change } } : record;
  const note = (hookSince: number | undefined): Promise<ClusterRecord> =>
    changeRecord(context, (record) => withHold(record, { hookSince, until: clock.now() + 2 * LONGEST_GAP }));
  try {
    await note(clock.now());
    const result = await work();
    await note(undefined);
    return result;
  } catch (thrown) {
    const failure = asFailure(thrown);
    const end = (record: ClusterRecord): ClusterRecord =>
      isHeld(record)
        ? withFailures(withHold(record, { hookSince: undefined, until: undefined }), [failure, ...failure.alongside])
        : record;
    // This is tried once, so that the hook's own error is not held up.
    await store.update((record) => end(record ?? raise(thrown))).catch(() => undefined);
    throw thrown;
  }
}

/** The holder of an update that has changed all that it will. Only a restore has no final check to come. */
export function finishedHolder({ clock }: CloudContext, plan: Plan, holder: Holder): Holder {
  const verifiesUntil = plan.restore ? undefined : clock.now() + LONGEST_VERIFY;
  return { ...holder, until: undefined, hookSince: undefined, verifiesUntil };
}

/** Notes that an update's final check has ended. If this fails, the note's deadline does the same a little later. */
export async function endHold(context: CloudContext, id: string): Promise<void> {
  const isVerifying = ({ holder }: ClusterRecord): boolean => holder?.id === id && holder.verifiesUntil !== undefined;
  try {
    if (!isVerifying(await readRecord(context))) return;
    await changeRecord(context, (record) =>
      record.holder && isVerifying(record)
        ? { ...record, holder: { ...record.holder, verifiesUntil: undefined } }
        : record,
    );
  } catch {
    // The check's own outcome matters more.
  }
}

function raise(thrown: unknown): never {
  throw thrown;
}
