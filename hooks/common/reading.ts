// Reads as much of a cluster as can be read just now, for `baton status` and for errors.
import type { Workloads } from "../../model/cluster/facts";
import { isLive, workloadKeyOf } from "../../model/cluster/pod";
import type { ClusterRecord } from "../../model/stored/record";
import { describeState, machineStatesIn } from "../../model/update/describe-state";
import { mistaggedAmong } from "../../model/update/machine-tags";
import { linesOfRemedy, outageIn } from "../../model/update/outage";
import type { Obstacle, Reading } from "../../model/update/reading";
import { applicationsOf, type Replicas } from "../../model/workloads/serving";
import { ApiError, Unreachable } from "../clients/kubernetes/http";
import { asFailure, Failure } from "../support/failure";
import type { CloudContext, ClusterContext } from "./context";
import { listComputeResources, listMachines } from "./machines";
import { nodesWithoutMachine, observeCluster, SLOW_READING } from "./observe";

/** It does not reject. What could not be read is left out, and the reading says why. */
export async function readCluster(context: ClusterContext, record: ClusterRecord): Promise<Reading> {
  if (!record.founded) return readAzureAlone(context, record);
  const { kubernetes, clock } = context;
  let isApiServing = false;
  try {
    const [listed, workloads] = await Promise.all([kubernetes.listReplicas(), kubernetes.listNodesAndPods()]);
    isApiServing = true;
    const listedAt = clock.now();
    const [observation, others] = await Promise.all([
      observeCluster(context, record, workloads),
      replicasOfOtherKinds(context, listed, workloads),
    ]);
    const machines = [...observation.masters, ...(observation.successors ?? []), ...observation.workers];
    const off = machines.flatMap(({ name, stopped }) => (stopped ? name : []));
    // The pods may have left a machine that was stopped since they were listed.
    const isStale = off.length > 0 && clock.now() - listedAt > SLOW_READING;
    const current = isStale ? await kubernetes.listNodesAndPods() : workloads;
    const unlisted = nodesWithoutMachine(current.nodes.values(), machines);
    const pods = [...current.allPods()];
    const applications = applicationsOf(pods, [...listed, ...others], { off, unlisted }, clock.now());
    return {
      record,
      readAt: clock.now(),
      machines,
      mistagged: observation.mistagged,
      isApiServing,
      observation,
      applications,
    };
  } catch (thrown) {
    const reading = await readAzureAlone(context, record, obstacleOf(thrown));
    return { ...reading, isApiServing: isApiServing && !isOutage(thrown) };
  }
}

async function readAzureAlone(context: CloudContext, record: ClusterRecord, obstacle?: Obstacle): Promise<Reading> {
  const [machines, resources] = await Promise.all([listMachines(context, record), listComputeResources(context)]).catch(
    () => [],
  );
  const mistagged = resources && mistaggedAmong(resources, record, []);
  return { record, readAt: context.clock.now(), machines, mistagged, isApiServing: false, obstacle };
}

// An operator's workloads cannot be listed. One that a roll has left with no pod is found by the roll's baseline.
async function replicasOfOtherKinds(
  { kubernetes, store }: ClusterContext,
  listed: readonly Replicas[],
  workloads: Workloads,
): Promise<Replicas[]> {
  const known = new Set([...listed, ...[...workloads.allPods()].filter(isLive)].map(workloadKeyOf));
  const missing = ((await store.readWorkloadBaseline())?.workloads ?? []).filter(
    (each) => each.movedFrom && !known.has(workloadKeyOf(each)),
  );
  return Promise.all(
    missing.map(async ({ namespace, controller, ready }) => {
      const { replicas = ready } = await kubernetes.readController(namespace, controller, undefined);
      return { namespace, controller, replicas };
    }),
  );
}

// Without its quorum, an API server that still takes connections answers with an error of its own.
function isOutage(thrown: unknown): boolean {
  return thrown instanceof Unreachable || (thrown instanceof ApiError && thrown.status >= 500);
}

function obstacleOf(thrown: unknown): Obstacle {
  const { kind, message, remedy } = asFailure(thrown);
  if (thrown instanceof ApiError) return { kind, message: `The API server answers ${thrown.status} (${message}).` };
  return { kind, message, remedy: thrown instanceof Unreachable ? thrown.ifRunning : remedy };
}

/** If the API is down, this gives the failure its cause, the machines and the remedy. Any other stays as it is. */
export async function withOutageExplained(
  context: CloudContext,
  record: ClusterRecord,
  thrown: unknown,
): Promise<Failure> {
  if (!isOutage(thrown)) return asFailure(thrown);
  const obstacle = obstacleOf(thrown);
  const reading = await readAzureAlone(context, record, obstacle);
  const { kind, cause, remedy } = outageIn(reading, obstacle, context.target);
  const state = describeState(reading, machineStatesIn(reading, false)).map((line) => `  ${line}`);
  return new Failure(kind, [cause, ...state, ...linesOfRemedy(remedy)].join("\n"));
}
