import type { PodFacts } from "../cluster/pod";
import type { WorkloadInventory } from "../impact/inventory";
import { lossesIn, type Move, movesOf } from "../impact/pod-moves";
import { type Change, groupsOf, type Machine, taintedIn } from "../update/machine-changes";
import { isOnHost, isPinnedTo } from "../workloads/local-data";
import { type LiveRule, type Verdict, violationBy } from "./rule";

// A machine that is only powered off still has its disk.
function machinesWithDisks(change: Change): Machine[] {
  return groupsOf(change).flatMap(({ leaving }) =>
    leaving.filter(({ node, provisioning }) => node && provisioning !== "deleting"),
  );
}

const MOVE_THE_DATA = "Move the data to a volume that outlives the machine.";

/** The claims that no running pod speaks for, as when a StatefulSet is scaled to zero. */
function idleLocalClaims(change: Change, workloads: WorkloadInventory, named: readonly Move[]): Verdict["violations"] {
  const leaving = machinesWithDisks(change).map(({ name }) => name);
  const claimsOf = ({ namespace, claims }: PodFacts): string[] => claims.map((claim) => `${namespace}/${claim}`);
  const ephemeralOf = (pod: PodFacts): string[] =>
    claimsOf({ ...pod, claims: pod.claims.filter((claim) => !pod.persistentClaims.includes(claim)) });
  const spokenFor = new Set([...named.flatMap(({ pod }) => claimsOf(pod)), ...workloads.pods.flatMap(ephemeralOf)]);
  const inUse = new Set(
    workloads.pods.filter(({ nodeName }) => nodeName && !leaving.includes(nodeName)).flatMap(claimsOf),
  );
  return [...workloads.volumes]
    .filter(([claim]) => !spokenFor.has(claim))
    .flatMap(([claim, volume]) => {
      const node = leaving.find((name) => isPinnedTo(volume, name));
      const isAnywhere = isOnHost(volume) && !volume.reach && !inUse.has(claim);
      if (!node && !isAnywhere) return [];
      const where = node ? `${node}, which is deleted` : `a node that may be among those deleted (${volume.path})`;
      return violationBy(claim, `Claim ${claim} keeps its data on ${where}. ${MOVE_THE_DATA}`);
    });
}

export const localData: LiveRule<"workloads"> = {
  name: "local-data",
  description: "No machine that is deleted holds the only copy of a workload's data.",
  severity: "error",
  needs: ["workloads"],
  applies: (change) => machinesWithDisks(change).length + change.pools.flatMap(taintedIn).length > 0,
  guardsIrreversibleStep: () => true,
  check: (change, { workloads }) => {
    const leaving = new Set([...machinesWithDisks(change), ...change.pools.flatMap(taintedIn)].map(({ name }) => name));
    const moves = movesOf(change, workloads).filter(
      ({ pod, treatment }) =>
        leaving.has(pod.nodeName ?? "") && treatment.losses.some(({ rule }) => rule === "local-data"),
    );
    const ofPods = lossesIn(moves, "local-data").map(({ target, pod, because }) =>
      violationBy(target, `${target} would lose its data with ${pod.nodeName}, because ${because}. ${MOVE_THE_DATA}`),
    );
    return {
      summary: "no workload keeps data on a machine that is deleted",
      violations: [...ofPods, ...idleLocalClaims(change, workloads, moves)],
    };
  },
};
