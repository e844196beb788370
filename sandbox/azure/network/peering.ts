import { z } from "zod";
import { API_VERSIONS } from "../arm/api-versions";
import { badRequest } from "../arm/errors";
import { parentOf, sameId } from "../arm/ids";
import type { Work } from "../arm/operations";
import type { Kind } from "../arm/resource";
import { childEnvelope, properties, readOnly, reference } from "../arm/schema";
import type { JsonObject } from "../json";
import { overlaps } from "./cidr";
import { NetworkResource } from "./network-resource";
import { VirtualNetwork } from "./virtual-network";

const schema = z.strictObject({
  ...childEnvelope,
  properties: properties({
    remoteVirtualNetwork: reference,
    allowVirtualNetworkAccess: z.boolean().default(true),
    allowForwardedTraffic: z.boolean().default(false),
    allowGatewayTransit: z.boolean().default(false),
    useRemoteGateways: z.boolean().default(false),
    doNotVerifyRemoteGateways: z.boolean().optional(),
    peeringState: readOnly,
    peeringSyncLevel: readOnly,
    remoteAddressSpace: readOnly,
  }),
});
type PeeringBody = z.infer<typeof schema>;

export class Peering extends NetworkResource<PeeringBody> {
  readonly kind: Kind = peeringKind;
  /** The peering on the other side that this one was connected to. It never connects to a second one. */
  private partner: Peering | undefined;

  private get remoteId(): string {
    return this.body.properties.remoteVirtualNetwork.id;
  }

  private get peeringState(): "Initiated" | "Connected" | "Disconnected" {
    if (!this.partner) return "Initiated";
    return this.cloud.store.get(this.partner.id) === this.partner ? "Connected" : "Disconnected";
  }

  override admit(previous: PeeringBody | undefined): void {
    if (previous) return;
    const { store } = this.cloud;
    const local = store.referenced(VirtualNetwork, parentOf(this.id));
    const remote = store.referenced(VirtualNetwork, this.remoteId);
    const busy = store.within(`${remote.id}/subnets`).find((subnet) => subnet.operation?.running);
    if (busy) throw badRequest("ReferencedResourceNotProvisioned", `Cannot proceed, as ${busy.id} is being updated.`);
    if (spacesOverlap(local, remote)) {
      throw badRequest("VnetAddressSpacesOverlap", `The address spaces of ${local.name} and ${remote.name} overlap.`);
    }
    if (store.all(Peering, local.id).some((other) => other !== this && sameId(other.remoteId, remote.id))) {
      throw badRequest("AnotherPeeringAlreadyReferencesRemoteVnet", `${local.name} is peered with ${remote.name}.`);
    }
    this.refuseOverlapWithPeers(local, remote);
    this.refuseOverlapWithPeers(remote, local);
    if (this.reverse()?.peeringState === "Disconnected") {
      throw badRequest("RemotePeeringIsDisconnected", "The remote peering is disconnected. Delete and recreate it.");
    }
    if (this.body.properties.useRemoteGateways && !this.body.properties.doNotVerifyRemoteGateways) {
      throw badRequest("RemoteVnetHasNoGateways", `${remote.name} has no gateway to use.`);
    }
  }

  override provision(): Work | undefined {
    const reverse = this.reverse();
    if (reverse && !this.partner && !reverse.partner) {
      this.partner = reverse;
      reverse.partner = this;
    }
    return super.provision();
  }

  protected override computed(): JsonObject {
    const remote = this.cloud.store.find(VirtualNetwork, this.remoteId);
    return {
      peeringState: this.peeringState,
      peeringSyncLevel: "FullyInSync",
      remoteAddressSpace: remote && { addressPrefixes: remote.prefixes },
    };
  }

  private reverse(): Peering | undefined {
    return this.cloud.store.all(Peering, this.remoteId).find((other) => sameId(other.remoteId, parentOf(this.id)));
  }

  private refuseOverlapWithPeers(network: VirtualNetwork, newcomer: VirtualNetwork): void {
    for (const peering of this.cloud.store.all(Peering, network.id)) {
      const peer = this.cloud.store.find(VirtualNetwork, peering.remoteId);
      if (peer && peer !== newcomer && spacesOverlap(peer, newcomer)) {
        const message = `${newcomer.name} overlaps ${peer.name}, which is already peered with ${network.name}.`;
        throw badRequest("VnetAddressSpaceOverlapsWithAlreadyPeeredVnet", message);
      }
    }
  }
}

function spacesOverlap(left: VirtualNetwork, right: VirtualNetwork): boolean {
  return left.prefixes.some((one) => right.prefixes.some((other) => overlaps(one, other)));
}

export const peeringKind: Kind<PeeringBody> = {
  type: "Microsoft.Network/virtualNetworks/virtualNetworkPeerings",
  apiVersions: API_VERSIONS.network,
  schema,
  immutable: ["properties.remoteVirtualNetwork"],
  create: (cloud, id, body) => new Peering(cloud, id, body),
};
