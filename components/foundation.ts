// The foundation is everything that does not depend on a version: network, identities, storage and teardown.
import { ResourceGroup } from "@pulumi/azure-native/resources";
import type { local } from "@pulumi/command";
import * as pulumi from "@pulumi/pulumi";
import type { Declaration } from "../model/config/parse";
import {
  REPLACEMENT_OF_ISSUER,
  replacementOf,
  replacementOfPeering,
  replacementOfType,
} from "../model/rules/foundation";
import { existingIdsOf } from "../model/spec/cluster-spec";
import { groupIdOf, issuerAccountNameOf, ownerOf, storageAccountNameOf } from "../model/spec/names";
import { issuerUrlOf } from "../model/spec/workload-identity";
import type { HookTarget } from "../model/stored/hook-protocol";
import { nameIn } from "../model/stored/stack-state";
import type { Names, ResourceDefaults } from "./foundation-context";
import { declareIdentities, type Identities } from "./identities";
import { Issuer } from "./issuer";
import { Network } from "./network";
import { valueOf } from "./outputs";
import { Peering } from "./peering";
import type { DeclaredPlan } from "./plan";
import type { Guard } from "./replacements";
import { Storage } from "./storage";
import { aliasToProviderOf, type Stored } from "./stored";
import { declareTeardown } from "./teardown";

export interface Foundation {
  readonly resourceDefaults: ResourceDefaults;
  readonly network: Network;
  readonly identities: Identities;
  readonly teardown: local.Command;
  /** Empty without workload identity. */
  readonly issuerUrl: pulumi.Output<string>;
}

export interface FoundationArgs extends Names {
  readonly declaration: Declaration;
  readonly target: pulumi.Output<HookTarget>;
  readonly declared: DeclaredPlan;
  readonly guard: Guard;
  readonly stored: Stored;
}

/** Every resource here depends on the resource group, which waits until the rules have passed. */
export function declareFoundation(args: FoundationArgs, parent: pulumi.Resource): Foundation {
  const {
    name,
    declaration: { spec },
    target,
    guard,
  } = args;
  const { plan, previewResult, allowed } = args.declared;
  const guarded = { parent, transformations: [guard(replacementOfType)] };
  const { location, tags } = spec;
  const group = existingIdsOf(spec).resourceGroupId
    ? pulumi.all([target, allowed]).apply(([known]) => ({ name: known.resourceGroupName, id: groupIdOf(known) }))
    : new ResourceGroup(
        name,
        { resourceGroupName: target.resourceGroupName, location, tags },
        { ...guarded, dependsOn: allowed },
      );
  const resourceDefaults = { resourceGroupName: group.name, location, tags };
  const existing = pulumi
    .all([plan, previewResult])
    .apply(([known, result]) => ({ ...existingIdsOf(known.spec), ...result.existing }));
  const context = { spec, resourceDefaults, resourceGroupId: group.id, existing };
  const network = new Network(name, context, guarded);
  // The state may still hold an identity that a refresh in this run has found missing.
  const isGone = valueOf(
    previewResult.apply(({ observation }) => observation?.lostIdentities.includes("control plane")),
  );
  const identities = declareIdentities(name, context, { parent, transformations: [guard(replacementOfType, isGone)] });
  const account = { resourceDefaults, isZonal: spec.controlPlane.availabilityZones.length > 0 };
  const storage = new Storage(name, { ...account, accountName: target.apply(storageAccountNameOf) }, guarded);
  const issuer =
    spec.workloadIdentity &&
    new Issuer(
      `${name}-issuer`,
      { ...account, accountName: target.apply(issuerAccountNameOf) },
      // Turning workload identity off deletes it, so the cluster's `protect` must not reach it.
      { parent, protect: false, transformations: [guard((type) => replacementOfType(type) && REPLACEMENT_OF_ISSUER)] },
    );
  const teardown = declareTeardown(name, target, network.apiAddress, {
    parent,
    dependsOn: [network, ...identities.resources, storage, ...(issuer ? [issuer] : [])],
    transformations: [guard(() => replacementOf("teardown Command, whose deletion deletes every machine"))],
  });
  declarePeerings(args, network, parent);
  return {
    resourceDefaults,
    network,
    identities,
    teardown,
    issuerUrl: target.apply((known) => (issuer ? issuerUrlOf(known) : "")),
  };
}

function declarePeerings(
  {
    name,
    outerName,
    declaration: { spec, peerings },
    target,
    declared: { previewResult },
    guard,
    stored,
  }: FoundationArgs,
  network: Network,
  parent: pulumi.Resource,
): void {
  // Clusters of one name, in other subscriptions, may share the hub.
  const reversePeeringName = target.apply((known) => `baton-${known.clusterName}-${ownerOf(known).slice(0, 6)}`);
  // Peerings are created one at a time, because a vnet accepts one write at a time.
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
    const refusal = replacementOfPeering(peeringName, spec, Date.now());
    // The state may still hold a peering that a refresh in this run has found missing.
    const isGone = valueOf(previewResult.apply(({ review }) => review.peerings?.includes(peeringName) === false));
    const transformations = [guard((type) => (type.endsWith(":VirtualNetworkPeering") ? refusal : undefined), isGone)];
    const reverse = stored.then((found) =>
      found?.resources.find(({ urn }) => nameIn(urn) === `${nameIn(found.component.urn)}-${peeringName}-reverse`),
    );
    const outer = { name: `${outerName}-${peeringName}`, aliases: aliasToProviderOf(reverse) };
    previous = new Peering(`${name}-${peeringName}`, args, { parent, dependsOn: previous, transformations }, outer);
  }
}
