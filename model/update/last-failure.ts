// What the cluster state blob keeps of a failure, for whoever did not see the error.
import { poolInSlot } from "../spec/cluster-spec";
import type { ClusterRecord, StoredFailure } from "../stored/record";
import { shortened } from "../util/text";

export const HEALTH_CHECK_FAILED = "health-check";

const MOST_FAILURES = 5;
const LONGEST_TEXT = 600;

interface Failed {
  readonly kind: string;
  readonly message: string;
  readonly subject?: string;
  readonly remedy?: string;
}

/** Pools roll side by side, so one hook can have several. */
export function withFailures(record: ClusterRecord, failures: readonly Failed[]): ClusterRecord {
  const { run } = record;
  if (!run) return record;
  const hasFailedHealthCheck = failures.some(({ kind }) => kind === HEALTH_CHECK_FAILED) || run.hasFailedHealthCheck;
  return { ...record, run: { ...run, failures: failures.slice(0, MOST_FAILURES).map(toStore), hasFailedHealthCheck } };
}

/** What stopped a pool's roll needs no fixing once the pool has gone back. */
export function withRollback(record: ClusterRecord, pool: string, scaleSet: string): ClusterRecord {
  const subject = `pool ${pool}`;
  const others = (record.run?.failures ?? []).filter((failure) => failure.subject !== subject);
  const rollback = {
    kind: "rolled-back",
    subject,
    message: `Pool ${pool} was rolled back to ${scaleSet}.`,
    remedy: "Undo your edit of the stack file, unless the roll is to be tried again",
  };
  return withFailures(record, [rollback, ...others]);
}

/** The command that goes on from where the last update stopped. */
export function updateCommandFor(record: ClusterRecord | undefined, stack: string): string {
  const spec = record?.run?.plan.spec;
  const goesBack = (slot: string): boolean =>
    !!spec && poolInSlot(spec, slot)?.upgradeSettings.onFailure === "rollBack";
  const rolledBack = Object.keys(record?.rolledBack ?? {});
  const isOnTheWay = spec?.stage !== undefined && (spec.upgradePath !== undefined || !record?.run?.plan.isUpkeep);
  const isUpgrade = isOnTheWay || spec?.maintenanceWindows !== undefined;
  if (rolledBack.some((slot) => isUpgrade || goesBack(slot))) return `baton upgrade --retry -s ${stack}`;
  return `${isUpgrade ? "baton upgrade" : "pulumi up"} -s ${stack}`;
}

// The later lines quote logs, and the output of the user's own command, which may print a secret.
function toStore({ kind, subject, message, remedy }: Failed): StoredFailure {
  const [firstLine = ""] = message.split("\n");
  const logs = `baton logs ${firstLine.split(" ")[0]}`;
  // A last sentence that ends in a colon leads into those lines.
  const cause = firstLine.replace(/\. [^.]*:$/, ".") + (message.includes(`(${logs})`) ? ` See ${logs}.` : "");
  return { kind, subject, message: shortened(cause, LONGEST_TEXT), remedy: remedy && shortened(remedy, LONGEST_TEXT) };
}

/** The later lines of these are Baton's own. */
const QUOTE_NOTHING = ["drain-blocked", "not-as-declared", "refused"];

/** What the journal and `eventCommand` get of a failure. */
export function withoutOutput({ kind, subject, message, remedy }: Failed): StoredFailure {
  const failure = { kind, subject, message, remedy };
  return QUOTE_NOTHING.includes(kind) ? failure : toStore(failure);
}
