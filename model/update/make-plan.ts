import { quorumOf } from "../cluster/etcd-quorum";
import { distinctVersions } from "../kubernetes/versions";
import type { ClusterSpec } from "../spec/cluster-spec";
import { poolOfSlot } from "../spec/names";
import { revisionsOf } from "../spec/revision";
import type { Plan, Running } from "../stored/plan";
import { bindingOf, finalizedSpecOf } from "../stored/record";
import { canonicalJson } from "../util/text";
import { driftOf, outdatedBecause } from "./drift";
import type { Observation } from "./observation";
import { correlatedFailures } from "./repair";

const PLAN_FORMAT = 1;
export const SETTINGS_CHANGED = "its settings changed";

/**
 * An up-to-date stack repeats its recorded plan, so that its preview is empty. Otherwise the plan's id is this run's
 * nonce.
 */
export function makePlan(spec: ClusterSpec, observation: Observation | undefined, nonce: string): Plan {
  const run = observation?.record.run;
  if (observation && run?.stage === "settled" && canonicalJson(run.plan.spec) === canonicalJson(spec)) {
    if (driftOf(spec, observation).length === 0) return run.plan;
  }
  const replacementIds: Record<string, string> = {};
  const replacements: Record<string, string> = {};
  for (const [slot, revision] of Object.entries(revisionsOf(spec))) {
    const reason = observation ? reasonToReplace(slot, revision, spec, observation) : "the cluster is new";
    replacementIds[slot] = (reason || !observation ? undefined : bindingOf(observation.record, slot)?.value) ?? nonce;
    if (reason) replacements[slot] = reason;
  }
  const running = observation && summarise(observation);
  return {
    formatVersion: PLAN_FORMAT,
    id: nonce,
    spec,
    ...(running && { running }),
    tickets: replacementIds,
    replacements,
  };
}

export function changesMasters({ replacements, spec }: Plan, { masters }: Observation): boolean {
  return masters.length !== spec.controlPlane.count || Object.keys(replacements).some((slot) => !poolOfSlot(slot));
}

function reasonToReplace(
  slot: string,
  revision: string,
  spec: ClusterSpec,
  observation: Observation,
): string | undefined {
  const binding = bindingOf(observation.record, slot);
  if (observation.record.restore && !poolOfSlot(slot))
    return `the cluster is restored from snapshot ${observation.record.restore.name}`;
  if (!binding) return "it has no finished machine";
  if (binding.revision !== revision) return SETTINGS_CHANGED;
  if (poolOfSlot(slot))
    return observation.scaleSets.some(({ name }) => name === binding.machine)
      ? undefined
      : `${binding.machine} is gone`;
  const master = observation.masters.find(({ name }) => name === binding.machine);
  if (!master) return `${binding.machine} is gone`;
  if (observation.record.condemned.includes(master.name)) return `${master.name} is marked for replacement`;
  const fault =
    master.health.state === "broken" ? master.health.reason : outdatedBecause(master, spec, observation.observedAt);
  return fault && `${master.name}: ${fault}`;
}

export function summarise({ masters, members, workers, record, oldestForeignNode }: Observation): Running {
  const kubelets: Record<string, string[]> = {};
  for (const { slot, node } of workers) {
    const pool = poolOfSlot(slot) ?? slot;
    kubelets[pool] = distinctVersions([
      ...(Object.hasOwn(kubelets, pool) ? (kubelets[pool] ?? []) : []),
      node?.kubeletVersion,
    ]);
  }
  return {
    apiServerVersions: distinctVersions(masters.map(({ versions }) => versions["kube-apiserver"])),
    etcdVersions: distinctVersions(masters.map(({ versions }) => versions.etcd)),
    kubeletVersionsByPool: kubelets,
    oldestForeignNode,
    upgradingFrom:
      record.run?.stage === "settled" ? undefined : finalizedSpecOf(record)?.controlPlane.kubernetesVersion,
    masterCount: record.masterCount,
    quorum: quorumOf(members),
    suspectWorkers: correlatedFailures(workers),
    certificatesExpireAt: masters.flatMap((master) => master.certificateExpiresAt ?? []).sort((a, b) => a - b)[0],
    pause: record.pause,
    restore: record.restore,
  };
}
