import { VirtualNetworkPeering } from "@pulumi/azure-native/network";
import * as pulumi from "@pulumi/pulumi";
import { quote } from "../model/finding";
import { formatVirtualNetworkId, parseVirtualNetworkId, type VirtualNetworkId } from "../model/names";
import { VIRTUAL_NETWORK_ID_RULE } from "../model/schema/values";
import type { RemoteNetworkArgs } from "./args";
import { refuse } from "./refuse";

export interface PeeringArgs extends RemoteNetworkArgs {
  readonly virtualNetworkId: pulumi.Input<string>;
  /** The link's name in this vnet. */
  readonly peeringName: string;
  /** The link's name in the remote vnet. */
  readonly reversePeeringName: string;
}

/** Both sides of a link between two vnets. Make it depend on every subnet: Azure refuses to peer a vnet that is being written. */
export class Peering extends pulumi.ComponentResource {
  /** Of the link in this vnet. */
  readonly id: pulumi.Output<string>;

  constructor(name: string, args: PeeringArgs, opts: pulumi.ComponentResourceOptions = {}) {
    super("baton:index:Peering", name, {}, opts);
    const { useRemoteGateways = false, createReversePeering = true } = args;
    const own = this.parse("virtualNetworkId", args.virtualNetworkId);
    const remote = this.parse("remoteVirtualNetworkId", args.remoteVirtualNetworkId);
    const traffic = { allowVirtualNetworkAccess: true, allowForwardedTraffic: true };
    // The remote side comes first: it must offer its gateways before this side may use them.
    const reverse = createReversePeering
      ? new VirtualNetworkPeering(
          `${name}-reverse`,
          {
            ...traffic,
            resourceGroupName: pulumi
              .all([own, remote])
              .apply(([here, there]) => this.groupInSameSubscription(here, there)),
            virtualNetworkName: remote.name,
            virtualNetworkPeeringName: args.reversePeeringName,
            remoteVirtualNetwork: { id: own.apply(formatVirtualNetworkId) },
            allowGatewayTransit: useRemoteGateways,
          },
          { parent: this },
        )
      : undefined;
    const link = new VirtualNetworkPeering(
      name,
      {
        ...traffic,
        resourceGroupName: own.resourceGroupName,
        virtualNetworkName: own.name,
        virtualNetworkPeeringName: args.peeringName,
        remoteVirtualNetwork: { id: remote.apply(formatVirtualNetworkId) },
        useRemoteGateways,
      },
      // Azure cannot point a link at another vnet.
      { parent: this, dependsOn: reverse, replaceOnChanges: ["remoteVirtualNetwork"], deleteBeforeReplace: true },
    );
    this.id = link.id;
    this.registerOutputs();
  }

  private parse(key: string, id: pulumi.Input<string>): pulumi.Output<VirtualNetworkId> {
    return pulumi
      .output(id)
      .apply(
        async (known) =>
          parseVirtualNetworkId(known) ??
          refuse(`invalid-value: ${key} is ${quote(known)}, but ${VIRTUAL_NETWORK_ID_RULE}`),
      );
  }

  private async groupInSameSubscription(own: VirtualNetworkId, remote: VirtualNetworkId): Promise<string> {
    if (own.subscriptionId === remote.subscriptionId) return remote.resourceGroupName;
    const message =
      `invalid-value: remoteVirtualNetworkId lies in subscription ${remote.subscriptionId}, but Baton makes the far side only ` +
      "in the cluster's own. Set createReversePeering to false, and have that side made there.";
    return refuse(message);
  }
}
