// Asking the guard, for a removal that is not a step in one machine's retirement.
import {
  type Asker,
  type Evidence,
  type Known,
  NOTHING_SEEN,
  type Question,
  type Removal,
} from "../../model/guard/request";
import { type Permit, type Refusal, verdictOn } from "../../model/guard/verdict";
import { mistaggedAmong } from "../../model/update/machine-tags";
import { NOT_SEEN } from "../../model/util/seen";
import { MINUTE } from "../../model/util/time";
import type { CloudContext } from "../common/context";
import {
  expectedScaleSets,
  expectedVms,
  listComputeResources,
  listLooseNics,
  listScaleSets,
  listVms,
} from "../common/machines";
import { readRecord } from "../common/record";
import { mistaggedFailure, requireTags } from "../common/tags";
import { Failure } from "../support/failure";

/** Long enough for a lost kubelet to be noticed, for etcd to elect a leader, and for Azure's lists to catch up. */
export const PATIENCE = 2 * MINUTE;

/** What every verdict needs. None of it comes from the API server. */
export async function readAzure(context: CloudContext): Promise<Evidence & Pick<Known, "record">> {
  const [record, resources] = await Promise.all([readRecord(context), listComputeResources(context)]);
  return { ...NOTHING_SEEN, now: context.clock.now(), record, resources };
}

export function failureOf(context: CloudContext, refusal: Refusal, { resources, record, nodes }: Evidence): Failure {
  if (refusal.check !== "tags" || resources === NOT_SEEN || record === NOT_SEEN)
    return new Failure(refusal.kind, refusal.cause, refusal.remedy);
  return mistaggedFailure(context, mistaggedAmong(resources, record, nodes === NOT_SEEN ? [] : nodes.values()));
}

export function requirePermit<R extends Removal>(
  context: CloudContext,
  removal: R,
  question: Question,
  evidence: Evidence,
): Permit<R> {
  const verdict = verdictOn(removal, question, evidence);
  if ("permit" in verdict) return verdict.permit;
  throw failureOf(context, verdict.refusal, evidence);
}

/** For a destroy, a restore and a cluster that was never initialized. The guard refuses any other caller. */
export async function deleteVmsOutright(
  context: CloudContext,
  question: Question,
  { only, except }: { only?: string; except?: string } = {},
): Promise<void> {
  const azure = await readAzure(context);
  const machines = await listVms(context, [...expectedVms(azure.record), only ?? ""]);
  const permits = machines
    .filter(({ name }) => name === (only ?? name) && name !== except)
    .map(({ name }) => requirePermit(context, { kind: "machine", name }, question, { ...azure, machines }));
  await Promise.all(
    permits.map((permit) =>
      context.cloud
        .deleteVm(permit)
        .then(() => context.progress.machine("deleted", permit.name, `deleted ${permit.name}`)),
    ),
  );
  // A VM that has lost its tag is in no list, so the guard was never asked about it.
  if (!only) await requireTags(context);
}

export async function deleteEveryMachine(context: CloudContext, asker: Asker): Promise<void> {
  const { cloud, progress } = context;
  const azure = await readAzure(context);
  const permits = (await listScaleSets(context, expectedScaleSets(azure.record))).map(({ name }) =>
    requirePermit(context, { kind: "scaleSet", name }, { asker }, azure),
  );
  await Promise.all([
    deleteVmsOutright(context, { asker }),
    ...permits.map((permit) => cloud.deleteScaleSet(permit).then(() => progress.note(`deleted ${permit.name}`))),
  ]);
  await Promise.all((await listLooseNics(context)).map((name) => cloud.deleteNic(name)));
}
