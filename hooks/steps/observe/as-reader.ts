// What the observe hook does, with only a reader's rights in Azure and in the cluster.
import type { VmFacts, Workloads } from "../../../model/cluster/facts";
import { isServingByPods, judgeMasterByPods, versionsOf } from "../../../model/cluster/health";
import { comparableSpecOf, hidesSshKey, type Proposal } from "../../../model/reader/proposal";
import { recordFromTags } from "../../../model/reader/published-record";
import { partsOutOfReach } from "../../../model/reader/reach";
import { readersReportOf } from "../../../model/reader/report";
import type { Report } from "../../../model/report";
import { type ClusterAddress, groupIdOf, ownerOf } from "../../../model/spec/names";
import type { ClusterRecord } from "../../../model/stored/record";
import { changeOf, intentOf, wholeOf } from "../../../model/update/machine-changes";
import type { ControlPlaneObservation, Observation } from "../../../model/update/observation";
import { NOT_SEEN } from "../../../model/util/seen";
import { statusOf } from "../../clients/azure/resource-manager";
import type { ClusterReader } from "../../clients/kubernetes/reader";
import type { CloudContext } from "../../common/context";
import { listScaleSets, listVms } from "../../common/machines";
import { observeAround } from "../../common/observe";
import { hasMachines } from "../../common/record";
import { refuseMistagged } from "../../common/tags";
import { Failure } from "../../support/failure";
import { readExisting } from "./existing-resources";
import { readInventory } from "./inventory";

/** Without `cluster` it can only review one that is not built yet. */
export async function reviewAsReader(
  context: CloudContext,
  cluster: ClusterReader | undefined,
  proposal: Proposal,
): Promise<Report> {
  const observation = await observe(context, cluster).catch((thrown: unknown) => {
    if (statusOf(thrown) !== 403) throw thrown;
    const cause = `The identity that is signed in to Azure may not read ${groupIdOf(context.target)}.`;
    throw new Failure("missing-role", cause, "Grant it the role Reader on the subscription");
  });
  refuseMistagged(context, observation?.mistagged ?? []);
  const needsKey = observation && !observation.record.run && hidesSshKey(proposal.spec);
  const spec = comparableSpecOf(
    proposal,
    observation?.record,
    needsKey ? await sshKeyIn(context, observation) : undefined,
  );
  const intent = intentOf(spec, proposal.peerings, context.host.randomId());
  const change = changeOf({ ...intent, purpose: "preview" }, observation);
  const inventory = await readInventory(wholeOf(change), context.azureInventory, cluster?.inventory, {
    existing: await readExisting(context, spec),
    groupId: groupIdOf(context.target),
    // It is asked only if the last update has finished, and that leaves no baseline.
    store: { readWorkloadBaseline: async () => undefined },
    downloadHosts: context.downloadHosts,
    git: context.git,
    outOfReach: partsOutOfReach(change),
  });
  return readersReportOf(proposal, change, inventory, context.clock.now());
}

async function observe(context: CloudContext, cluster: ClusterReader | undefined): Promise<Observation | undefined> {
  const { target, clock } = context;
  if (!cluster) {
    if (!(await hasMachines(context))) return undefined;
    throw new Failure(
      "no-kubeconfig",
      `The cluster ${target.clusterName} has machines, so its review needs a kubeconfig.`,
      "Make one with baton kubeconfig --reader, and name it with --kubeconfig",
    );
  }
  const published = await cluster.readPublished();
  if (published && ownerOf(published.address) !== ownerOf(target))
    throw otherCluster(describe(published.address), target);
  const workloads = await cluster.kubernetes.listNodesAndPods();
  const record = published?.record ?? recordFromTags(await listVms(context), await listScaleSets(context));
  const observation = await observeAround({ ...context, kubernetes: cluster.kubernetes }, record, workloads, (vms) =>
    Promise.resolve(controlPlaneByPods(vms, workloads, record, clock.now())),
  );
  if (!observation.masters.some(({ node }) => node))
    throw otherCluster(`a cluster at ${cluster.endpoint}, whose control plane is not in that resource group`, target);
  return observation;
}

/** etcd and each single API server are reached only through a port-forward, so their mirror pods speak for them. */
function controlPlaneByPods(
  vms: readonly VmFacts[],
  workloads: Workloads,
  record: ClusterRecord,
  now: number,
): ControlPlaneObservation {
  const masters = vms.map((machine) => {
    const [node, pods] = [workloads.nodes.get(machine.name), workloads.podsOn(machine.name)];
    const evidence = { machine, node, pods, spec: record.run?.plan.spec };
    return {
      ...machine,
      node,
      health: judgeMasterByPods(evidence, record.hasNodeAddons, now),
      isServing: isServingByPods(evidence),
      versions: versionsOf({ ...evidence, members: NOT_SEEN, apiServer: undefined }),
      certificateExpiresAt: undefined,
    };
  });
  return { masters, members: NOT_SEEN, observedAt: now };
}

async function sshKeyIn({ cloud }: CloudContext, { masters: [first] }: Observation): Promise<string | undefined> {
  return first && (await cloud.getVm(first.name))?.osProfile?.linuxConfiguration?.ssh?.publicKeys?.[0]?.keyData;
}

function describe({ clusterName, resourceGroupName, subscriptionId }: ClusterAddress): string {
  return `the cluster ${clusterName} in the resource group ${resourceGroupName} of subscription ${subscriptionId}`;
}

function otherCluster(reached: string, target: ClusterAddress): Failure {
  return new Failure(
    "other-cluster",
    `The stack file describes ${describe(target)}, but the kubeconfig leads to ${reached}. A cluster's name, ` +
      "resource group and subscription cannot change.",
    "Give this stack's own kubeconfig, or none if its cluster is not built yet",
  );
}
