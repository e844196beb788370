// What never depends on a version.
import { ResourceGroup } from "@pulumi/azure-native/resources";
import * as pulumi from "@pulumi/pulumi";
import type { HookTarget } from "../model/hook-call";
import { groupIdOf, ownerOf, storageAccountNameOf } from "../model/names";
import type { Declaration } from "../model/parse";
import { guardFoundation } from "./guard";
import { declareIdentities, type Identities } from "./identities";
import { Network } from "./network";
import { Peering } from "./peering";
import type { Placement } from "./placement";
import type { DeclaredPlan } from "./plan";
import { Storage } from "./storage";
import { declareTeardown } from "./teardown";

export interface Foundation {
  readonly placement: Placement;
  readonly network: Network;
  readonly identities: Identities;
  readonly teardown: pulumi.Resource;
  readonly peerings: readonly pulumi.Resource[];
}

/** All of it waits for the rules, by way of the resource group. */
export function declareFoundation(
  name: string,
  declaration: Declaration,
  target: pulumi.Output<HookTarget>,
  { plan, sighting, allowed }: DeclaredPlan,
  parent: pulumi.Resource,
): Foundation {
  const { spec, deletionProtection } = declaration;
  const { location, tags } = spec;
  const group = spec.lent?.resourceGroupId
    ? pulumi.all([target, allowed]).apply(([known]) => ({ name: known.resourceGroupName, id: groupIdOf(known) }))
    : new ResourceGroup(
        name,
        { resourceGroupName: target.resourceGroupName, location, tags },
        { parent, dependsOn: allowed },
      );
  const placement = { resourceGroupName: group.name, location, tags };
  const lent = pulumi.all([plan, sighting]).apply(([known, seen]) => ({ ...known.spec.lent, ...seen.lent }));
  const site = { spec, placement, resourceGroupId: group.id, lent };
  const network = new Network(name, site, { parent });
  const identities = declareIdentities(name, site, parent);
  const storage = new Storage(name, { placement, accountName: target.apply(storageAccountNameOf) }, { parent });
  const teardown = declareTeardown(name, target, network.apiAddress, {
    parent,
    dependsOn: [network, ...identities.resources, storage],
    protect: deletionProtection || undefined,
  });
  const peerings = declarePeerings(name, declaration, target, network, parent);
  guardFoundation(spec, sighting, {
    parts: { vnet: network.virtualNetworkId, subnet: network.subnetId, storage: storage.accountId },
    peerings: Object.fromEntries([...peerings].map(([peeringName, { id }]) => [peeringName, id])),
  });
  return { placement, network, identities, teardown, peerings: [...peerings.values()] };
}

function declarePeerings(
  name: string,
  { peerings }: Declaration,
  target: pulumi.Output<HookTarget>,
  network: Network,
  parent: pulumi.Resource,
): Map<string, Peering> {
  const links = new Map<string, Peering>();
  // Clusters of one name, in other subscriptions, may share the hub.
  const reversePeeringName = target.apply((known) => `baton-${known.clusterName}-${ownerOf(known).slice(0, 6)}`);
  // In turn: a vnet takes one write at a time.
  let previous: pulumi.Resource = network;
  for (const [peeringName, peering] of Object.entries(peerings).sort(([a], [b]) => (a < b ? -1 : 1))) {
    const remoteVirtualNetworkId = peering.remoteVirtualNetworkId as pulumi.Input<string>;
    const args = {
      ...peering,
      remoteVirtualNetworkId,
      virtualNetworkId: network.virtualNetworkId,
      peeringName,
      reversePeeringName,
    };
    const link: Peering = new Peering(`${name}-${peeringName}`, args, { parent, dependsOn: previous });
    links.set(peeringName, link);
    previous = link;
  }
  return links;
}
