import { VirtualMachineScaleSet } from "@pulumi/azure-native/compute";
import type { input } from "@pulumi/azure-native/types";
import * as pulumi from "@pulumi/pulumi";
import { imageReferenceOf, osDiskTypeFor } from "../model/azure/node-image";
import { BOOT_EXTENSION, bootSettingsOf, type WorkerBoot } from "../model/boot/worker";
import { poolInSlot, type PoolSpec } from "../model/spec/cluster-spec";
import { ADMIN_USER, computerNamePrefixOf, labelOfSlot } from "../model/spec/names";
import { declareGeneration, type Generation, linuxConfiguration, type MachineContext, withOverrides } from "./machine";
import { optional } from "./outputs";
import { SCALE_SET_OPTIONS } from "./replaced-by-name";

type PoolSetting = <T>(pick: (pool: PoolSpec) => T | undefined) => pulumi.Output<T>;

/** Each replacement of a pool is a new scale set, so a scale set never holds two versions. */
export class NodePool extends pulumi.ComponentResource {
  readonly scaleSetName: pulumi.Output<string>;
  readonly scaleSetId: pulumi.Output<string>;

  constructor(prefix: string, slot: string, args: MachineContext, opts: pulumi.ComponentResourceOptions) {
    const name = `${prefix}-${slot}`;
    super("baton:index:NodePool", name, {}, opts);
    const { resourceDefaults, steps, identities } = args;
    const ofPool: PoolSetting = (pick) => optional(args.setting((spec) => pick(poolInSlot(spec, slot) as PoolSpec)));
    const generation = declareGeneration(args, slot, this);
    const setArgs = {
      ...resourceDefaults,
      tags: generation.tags,
      vmScaleSetName: generation.name,
      // It starts empty. Only the rollout sets its size.
      sku: { name: ofPool(({ vmSize }) => vmSize), tier: "Standard", capacity: 0 },
      zones: ofPool(({ availabilityZones: zones }) => (zones.length > 0 ? [...zones] : undefined)),
      ...(identities.kubelet && {
        identity: { type: "UserAssigned" as const, userAssignedIdentities: [identities.kubelet.id] },
      }),
      orchestrationMode: "Uniform",
      upgradePolicy: { mode: "Manual" as const },
      // Azure would boot spare machines, which join the cluster and then vanish.
      overprovision: false,
      singlePlacementGroup: false,
      virtualMachineProfile: machineProfile(args, slot, ofPool, generation),
    };
    const options = { ...SCALE_SET_OPTIONS, ...generation.optionsFor("Microsoft.Compute/virtualMachineScaleSets") };
    // The scale set waits for its generation through its name.
    const [set] = steps.add(
      slot,
      () =>
        [
          new VirtualMachineScaleSet(name, withOverrides(setArgs, "VirtualMachineScaleSet", args, slot), options),
        ] as const,
    );
    this.scaleSetName = generation.name;
    this.scaleSetId = set.id;
    this.registerOutputs();
  }
}

function machineProfile(
  { network, identities, keys, setting }: MachineContext,
  slot: string,
  ofPool: PoolSetting,
  { name: setName, sshPublicKey }: Generation,
): input.compute.VirtualMachineScaleSetVMProfileArgs {
  const { apiAddress, subnetPrefix } = network;
  const bootSettings = pulumi
    .output({
      spec: setting((spec) => spec),
      pool: ofPool((pool) => pool),
      scaleSet: setName,
      apiAddress,
      subnetPrefix,
      keys,
      identityClientId: identities.kubelet?.clientId,
    })
    .apply((known) => bootSettingsOf({ ...known, poolName: labelOfSlot(slot) } as WorkerBoot));
  const ownSubnetId = setting((spec) => poolInSlot(spec, slot)?.subnetId);
  const subnetId = pulumi.all([ownSubnetId, network.subnetId]).apply(([own, shared]) => own ?? shared);
  const ifSpot = <T>(value: T): pulumi.Output<T> => ofPool((pool) => (pool.scaleSetPriority ? value : undefined));
  const ifEphemeral = <T>(value: T): pulumi.Output<T> => ofPool((pool) => (pool.osDiskType ? value : undefined));
  return {
    priority: ifSpot("Spot"),
    evictionPolicy: ifSpot("Delete"),
    // A maximum price of -1 means the regular price, so only a lack of capacity evicts a machine.
    billingProfile: ifSpot({ maxPrice: -1 }),
    securityProfile: ofPool((pool) => pool.enableEncryptionAtHost && { encryptionAtHost: true }),
    osProfile: {
      // The prefix is unique to the scale set, because the cloud provider finds a Node's scale set by it.
      computerNamePrefix: setName.apply(computerNamePrefixOf),
      adminUsername: ADMIN_USER,
      linuxConfiguration: linuxConfiguration(sshPublicKey),
    },
    storageProfile: {
      imageReference: ofPool(({ nodeImage }) => imageReferenceOf(nodeImage)),
      osDisk: {
        createOption: "FromImage",
        diskSizeGB: ofPool(({ osDiskSizeGB }) => osDiskSizeGB),
        diffDiskSettings: ifEphemeral({ option: "Local" }),
        caching: ifEphemeral("ReadOnly" as const),
        managedDisk: ofPool((pool) =>
          pool.osDiskType ? undefined : { storageAccountType: osDiskTypeFor(pool.vmSize) },
        ),
      },
    },
    networkProfile: {
      networkInterfaceConfigurations: [
        {
          name: "primary",
          primary: true,
          ...network.nicSettings,
          networkSecurityGroup:
            network.nicSettings.networkSecurityGroup ??
            optional(ownSubnetId.apply((own) => (own ? { id: network.securityGroupId } : undefined))),
          ipConfigurations: [{ name: "primary", primary: true, subnet: { id: subnetId } }],
        },
      ],
    },
    extensionProfile: { extensions: [{ ...BOOT_EXTENSION, protectedSettings: pulumi.secret(bootSettings) }] },
  };
}
