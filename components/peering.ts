import { setTimeout } from "node:timers/promises";
import { VirtualNetworkPeering } from "@pulumi/azure-native/network";
import { Provider } from "@pulumi/azure-native/provider";
import * as pulumi from "@pulumi/pulumi";
import { VIRTUAL_NETWORK_ID_RULE } from "../model/config/schema/values";
import { formatVirtualNetworkId, parseVirtualNetworkId, type VirtualNetworkId } from "../model/spec/names";
import { SIGN_IN_KEYS } from "../model/stored/hook-protocol";
import { quote } from "../model/util/finding";
import { SECOND } from "../model/util/time";
import type { RemoteNetworkArgs } from "./args";
import { providerAmong } from "./outputs";
import { refuse } from "./refuse";
import { providersCloud, providersSettings } from "./sign-in";

const MOST_TRIES = 10;

// The provider fails at once if the vnet is being written to, which is common for a hub that clusters share.
async function waitOutOtherWriters({ errors }: pulumi.ErrorHookArgs): Promise<boolean> {
  const isPassing =
    errors.length < MOST_TRIES &&
    errors.every((text) => /ReferencedResourceNotProvisioned|AnotherOperationInProgress/.test(text));
  if (isPassing) await setTimeout(Math.min(2 ** errors.length, 60) * SECOND);
  return isPassing;
}

// Azure changes these when the other side is made or grows, and a refresh takes them for inputs.
const SET_BY_AZURE = ["peeringState", "peeringSyncLevel", "remoteAddressSpace", "remoteVirtualNetworkAddressSpace"];

export interface PeeringArgs extends RemoteNetworkArgs {
  readonly virtualNetworkId: pulumi.Input<string>;
  /** The link's name in this vnet. */
  readonly peeringName: string;
  /** The link's name in the remote vnet. */
  readonly reversePeeringName: pulumi.Input<string>;
}

/** What the peering's provider and its hook are named after. Their names must be unique in the stack. */
export interface OuterName {
  readonly name: string;
  readonly aliases: pulumi.Alias[];
}

/** Both sides of a link between two vnets. Make it depend on every subnet: Azure refuses to peer a vnet that is being written. */
export class Peering extends pulumi.ComponentResource {
  /** The id of the peering in this vnet. */
  readonly id: pulumi.Output<string>;

  /** Only `Cluster` gives `outer`. */
  constructor(name: string, args: PeeringArgs, opts: pulumi.ComponentResourceOptions = {}, outer?: OuterName) {
    super("baton:index:Peering", name, {}, opts);
    const { useRemoteGateways = false, createReversePeering = true } = args;
    const own = this.parse("virtualNetworkId", args.virtualNetworkId);
    const remote = this.parse("remoteVirtualNetworkId", args.remoteVirtualNetworkId);
    // Release 0.1.0 stored the provider as a child.
    const outerName = outer ?? { name, aliases: [{ name, parent: this }] };
    const traffic = { allowVirtualNetworkAccess: true, allowForwardedTraffic: true };
    const hooks = { onError: [new pulumi.ErrorHook(`${outerName.name}-wait-out-other-writers`, waitOutOtherWriters)] };
    // The remote side comes first: it must offer its gateways before this side may use them.
    const reverse = createReversePeering
      ? new VirtualNetworkPeering(
          `${name}-reverse`,
          {
            ...traffic,
            resourceGroupName: remote.resourceGroupName,
            virtualNetworkName: remote.name,
            virtualNetworkPeeringName: args.reversePeeringName,
            remoteVirtualNetwork: { id: own.apply(formatVirtualNetworkId) },
            allowGatewayTransit: useRemoteGateways,
          },
          {
            parent: this,
            hooks,
            ignoreChanges: SET_BY_AZURE,
            provider: this.providerIn(outerName, remote.subscriptionId),
          },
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
      {
        parent: this,
        hooks,
        dependsOn: reverse,
        ignoreChanges: SET_BY_AZURE,
        replaceOnChanges: ["remoteVirtualNetwork"],
        deleteBeforeReplace: true,
      },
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

  // A provider works in one subscription, and a new one inherits no setting. It is not a child, because
  // `pulumi state move` fails on those.
  private providerIn({ name, aliases }: OuterName, subscriptionId: pulumi.Output<string>): Provider {
    const inUse = providerAmong({ parent: this }, "azure-native");
    const settings = providersSettings(inUse);
    const inherited = ([...SIGN_IN_KEYS, "tenantId", "clientId", "auxiliaryTenantIds"] as const).map((key) => [
      key,
      settings.then(({ [key]: value }) =>
        value === undefined || /^(use|disable|auxiliary)/.test(key) ? value : pulumi.secret(value),
      ),
    ]);
    // The constructor would encode these again, and make a secret of one that turns out to be unset.
    const inherit: pulumi.ResourceTransformation = ({ props, opts }) => ({
      props: { ...props, ...Object.fromEntries(inherited) },
      opts,
    });
    const args = { environment: providersCloud(inUse), subscriptionId };
    return new Provider(`baton-peering-${name}`, args, { aliases, transformations: [inherit] });
  }
}
