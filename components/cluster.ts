import { getClientConfigOutput } from "@pulumi/azure-native/authorization";
import { ResourceGroup } from "@pulumi/azure-native/resources";
import { Provider } from "@pulumi/kubernetes/provider";
import * as pulumi from "@pulumi/pulumi";
import { describeRefusal } from "../model/finding";
import type { HookTarget } from "../model/hook-call";
import { bundleOf, type ClusterKeys, kubeconfigOf } from "../model/keys";
import { defaultClusterName, endpointOf, ownerOf, resourceGroupNameOf, storageAccountNameOf } from "../model/names";
import { parseStack } from "../model/parse";
import type { PeeringSpec } from "../model/schema/stack";
import type { ClusterSpec } from "../model/spec";
import { Addons } from "./addons";
import type { ClusterArgs } from "./args";
import { readProjectFile } from "./config";
import { ControlPlane } from "./control-plane";
import { PlanHooks } from "./commands";
import { type Guarded, guardFoundation, oncePassed } from "./guard";
import { Identities } from "./identities";
import type { MachineContext } from "./machine";
import { Network } from "./network";
import { NodePool } from "./node-pool";
import { Peering } from "./peering";
import { declareKeys } from "./pki";
import type { Placement } from "./placement";
import { declarePlan } from "./plan";
import { Storage } from "./storage";
import { declareTeardown } from "./teardown";
import { verifyAfterSettle } from "./verify";

interface Foundation {
  readonly placement: Placement;
  readonly network: Network;
  readonly identities: Identities;
  readonly storage: Storage;
  readonly teardown: pulumi.Resource;
}

/** A self-managed Kubernetes cluster on Azure. Change `kubernetesVersion` to upgrade it. */
export class Cluster extends pulumi.ComponentResource {
  /** A secret, with full rights. */
  readonly kubeconfig: pulumi.Output<string>;
  readonly endpoint: pulumi.Output<string>;
  /** What every API server has answered with. */
  readonly kubernetesVersion: pulumi.Output<string>;
  readonly resourceGroupName: pulumi.Output<string>;
  readonly virtualNetworkId: pulumi.Output<string>;
  /** For your own Kubernetes resources. They wait until every API server is at the declared version. */
  readonly provider: Provider;

  constructor(name: string, args: ClusterArgs, opts: pulumi.ComponentResourceOptions = {}) {
    const location = args.location ?? new pulumi.Config("azure-native").get("location");
    const parsed = parseStack(
      { ...args, location, clusterName: args.clusterName ?? defaultClusterName(name) },
      readProjectFile,
    );
    if ("findings" in parsed) throw new pulumi.RunError(describeRefusal(parsed.findings));
    super("baton:index:Cluster", name, {}, opts);
    const { spec, peerings } = parsed;
    const child = { parent: this };

    const target = this.targetOf(spec);
    const keysJson = declareKeys(name, target, this);
    const keys = keysJson.apply((json) => JSON.parse(json) as ClusterKeys);
    const { plan, sighting, carrier, allowed } = declarePlan(name, { spec, peerings, target, keys: keysJson }, this);
    const { placement, network, identities, storage, teardown } = this.foundation(name, spec, target, allowed);
    guardFoundation(spec, sighting, {
      parts: { vnet: network.virtualNetwork.id, subnet: network.subnet.id, storage: storage.accountId },
      peerings: this.peerings(name, spec, peerings, network),
    });

    const hooks = new PlanHooks(target, keysJson, plan.id);
    const variables = { plan: pulumi.jsonStringify(plan) };
    const preflight = hooks.inEveryPlan(
      `${name}-preflight`,
      "preflight",
      { variables },
      { ...child, dependsOn: [teardown, carrier] },
    );
    const machines = {
      spec,
      plan,
      target,
      keys,
      sshPublicKey: pulumi.unsecret(keys.sshPublicKey),
      hooks,
      placement,
      network,
    };
    const { gate } = new ControlPlane(name, { ...machines, identity: identities.controlPlane, preflight }, child);

    this.kubeconfig = pulumi
      .all([keys, network.apiAddress])
      .apply(([known, address]) =>
        kubeconfigOf(spec.clusterName, address, bundleOf(known.clusterCas), known.hooksClient),
      );
    // With a fixed identifier, no change to the kubeconfig can plan the replacement of what is in the cluster.
    this.provider = new Provider(
      name,
      { kubeconfig: this.kubeconfig, clusterIdentifier: target.apply(ownerOf) },
      { ...child, dependsOn: oncePassed(gate) },
    );
    const addons = new Addons(name, { spec, apiAddress: network.apiAddress, provider: this.provider, teardown }, child);
    const nodeAddons = addons.declareNodeAddons([gate]);
    const rollouts = this.nodePools(name, machines, nodeAddons);
    const settle = hooks.inEveryPlan(
      `${name}-settle`,
      "settle",
      {},
      { ...child, dependsOn: [...rollouts, ...addons.declareClusterAddons(rollouts)] },
    );
    verifyAfterSettle({ target, keys: keysJson, plan, settle }, this);

    this.endpoint = network.apiAddress.apply(endpointOf);
    this.kubernetesVersion = gate.urn.apply(() => spec.controlPlane.kubernetesVersion);
    this.resourceGroupName = placement.resourceGroupName;
    this.virtualNetworkId = network.virtualNetwork.id;
    this.registerOutputs();
  }

  private targetOf({ clusterName }: ClusterSpec): pulumi.Output<HookTarget> {
    const config = new pulumi.Config("azure-native");
    return getClientConfigOutput({ parent: this }).subscriptionId.apply((subscriptionId) => ({
      subscriptionId,
      resourceGroupName: resourceGroupNameOf(clusterName),
      clusterName,
      stack: pulumi.getStack(),
      signIn: { tenantId: config.get("tenantId"), clientId: config.get("clientId") },
    }));
  }

  /** What never depends on a version. All of it waits for the rules, by way of the resource group. */
  private foundation(
    name: string,
    spec: ClusterSpec,
    target: pulumi.Output<HookTarget>,
    allowed: pulumi.Output<pulumi.Resource[]>,
  ): Foundation {
    const child = { parent: this };
    const { location, tags } = spec;
    const group = new ResourceGroup(
      name,
      { resourceGroupName: target.resourceGroupName, location, tags },
      { ...child, dependsOn: allowed },
    );
    const placement = { resourceGroupName: group.name, location, tags };
    const network = new Network(name, { spec, placement, resourceGroupId: group.id }, child);
    const identities = new Identities(
      name,
      { placement, resourceGroupId: group.id, subscriptionId: target.subscriptionId },
      child,
    );
    const storage = new Storage(name, { placement, accountName: target.apply(storageAccountNameOf) }, child);
    const teardown = declareTeardown(name, target, network.apiAddress, {
      ...child,
      dependsOn: [network, identities, storage],
    });
    return { placement, network, identities, storage, teardown };
  }

  private peerings(
    name: string,
    spec: ClusterSpec,
    peerings: Readonly<Record<string, PeeringSpec>>,
    network: Network,
  ): Guarded["peerings"] {
    const ids: Record<string, pulumi.Output<string>> = {};
    // In turn: a vnet takes one write at a time.
    let previous: pulumi.Resource = network.subnet;
    for (const [peeringName, peering] of Object.entries(peerings).sort(([a], [b]) => (a < b ? -1 : 1))) {
      const args = {
        ...peering,
        remoteVirtualNetworkId: peering.remoteVirtualNetworkId as pulumi.Input<string>,
        virtualNetworkId: network.virtualNetwork.id,
        peeringName,
        reversePeeringName: resourceGroupNameOf(spec.clusterName),
      };
      const link: Peering = new Peering(`${name}-${peeringName}`, args, { parent: this, dependsOn: previous });
      [previous, ids[peeringName]] = [link, link.id];
    }
    return ids;
  }

  /** Those in `poolOrder` in turn, then the rest side by side. */
  private nodePools(name: string, machines: MachineContext, nodeAddons: pulumi.Resource[]): pulumi.Resource[] {
    const { nodePools, poolOrder } = machines.spec;
    const rank = (pool: string): number => (poolOrder.includes(pool) ? poolOrder.indexOf(pool) : poolOrder.length);
    let after = nodeAddons;
    return Object.entries(nodePools)
      .sort(([a], [b]) => rank(a) - rank(b))
      .map(([poolName, pool]) => {
        const { rollout } = new NodePool(
          `${name}-pool-${poolName}`,
          { ...machines, poolName, pool, after },
          { parent: this },
        );
        if (poolOrder.includes(poolName)) after = [rollout];
        return rollout;
      });
  }
}
