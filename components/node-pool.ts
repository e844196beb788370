import { VirtualMachineScaleSet } from "@pulumi/azure-native/compute";
import type { input } from "@pulumi/azure-native/types";
import * as pulumi from "@pulumi/pulumi";
import { imageReferenceOf, osDiskTypeFor } from "../model/azure/node-image";
import { packScript, type WorkerBoot, workerScript } from "../model/boot/worker";
import type { PoolSpec } from "../model/spec/cluster-spec";
import { ADMIN_USER, computerNamePrefixOf, poolSlot } from "../model/spec/names";
import { declareGeneration, linuxConfiguration, type MachineContext } from "./machine";
import { SCALE_SET_OPTIONS } from "./replaced-by-name";

export interface NodePoolArgs extends MachineContext {
  readonly poolName: string;
  readonly pool: PoolSpec;
  /** These must finish before the pool gets a scale set with a new version. */
  readonly after: pulumi.Resource[];
}

/** Each replacement of a pool is a new scale set, so a scale set never holds two versions. */
export class NodePool extends pulumi.ComponentResource {
  readonly rollout: pulumi.Resource;

  constructor(name: string, args: NodePoolArgs, opts: pulumi.ComponentResourceOptions) {
    super("baton:index:NodePool", name, {}, opts);
    const { pool, resourceDefaults, hooks, identities } = args;
    const slot = poolSlot(args.poolName);
    const wanted = { slot, machine: pool };
    const generation = declareGeneration(name, args, wanted, { parent: this, dependsOn: args.after });
    const setArgs = {
      ...resourceDefaults,
      tags: generation.tags,
      vmScaleSetName: generation.name,
      // It starts empty. Only the rollout sets its size.
      sku: { name: pool.vmSize, tier: "Standard", capacity: 0 },
      ...(pool.availabilityZones.length > 0 && { zones: [...pool.availabilityZones] }),
      ...(identities.kubelet && {
        identity: { type: "UserAssigned" as const, userAssignedIdentities: [identities.kubelet.id] },
      }),
      orchestrationMode: "Uniform",
      upgradePolicy: { mode: "Manual" as const },
      // Azure would boot spare machines, which join the cluster and then vanish.
      overprovision: false,
      singlePlacementGroup: false,
      virtualMachineProfile: machineProfile(args, generation.name),
    };
    const set = new VirtualMachineScaleSet(name, setArgs, { ...SCALE_SET_OPTIONS, parent: this });
    const rollout = { variables: { slot, machine: generation.name }, triggers: [set.id] };
    this.rollout = hooks.inEveryPlan(`${name}-rollout`, "rollout", rollout, { parent: this, dependsOn: args.after });
    this.registerOutputs();
  }
}

function machineProfile(
  args: NodePoolArgs,
  setName: pulumi.Output<string>,
): input.compute.VirtualMachineScaleSetVMProfileArgs {
  const { spec, poolName, pool, network, identities } = args;
  const { apiAddress, subnetPrefix } = network;
  const script = pulumi
    .output({
      scaleSet: setName,
      apiAddress,
      subnetPrefix,
      keys: args.keys,
      identityClientId: identities.kubelet?.clientId,
    })
    .apply((known) => packScript(workerScript({ ...known, spec, poolName, pool } as WorkerBoot)));
  const disk =
    pool.osDiskType === "Ephemeral"
      ? { diffDiskSettings: { option: "Local" }, caching: "ReadOnly" as const }
      : { managedDisk: { storageAccountType: osDiskTypeFor(pool.vmSize) } };
  return {
    // A maximum price of -1 means the regular price, so only a lack of capacity evicts a machine.
    ...(pool.scaleSetPriority && { priority: "Spot", evictionPolicy: "Delete", billingProfile: { maxPrice: -1 } }),
    ...(pool.enableEncryptionAtHost && { securityProfile: { encryptionAtHost: true } }),
    osProfile: {
      // The prefix is unique to the scale set, because the cloud provider finds a Node's scale set by it.
      computerNamePrefix: setName.apply(computerNamePrefixOf),
      adminUsername: ADMIN_USER,
      linuxConfiguration: linuxConfiguration(args.sshPublicKey),
    },
    storageProfile: {
      imageReference: imageReferenceOf(pool.nodeImage),
      osDisk: {
        createOption: "FromImage",
        diskSizeGB: pool.osDiskSizeGB,
        ...disk,
      },
    },
    networkProfile: {
      networkInterfaceConfigurations: [
        {
          name: "primary",
          primary: true,
          enableIPForwarding: true,
          ...network.nicSettings,
          ipConfigurations: [{ name: "primary", primary: true, subnet: { id: network.subnetId } }],
        },
      ],
    },
    // Unlike cloud-init, Azure waits for an extension and reports its failure.
    extensionProfile: {
      extensions: [
        {
          name: "boot",
          publisher: "Microsoft.Azure.Extensions",
          type: "CustomScript",
          typeHandlerVersion: "2.1",
          autoUpgradeMinorVersion: true,
          protectedSettings: pulumi.secret({ script }),
        },
      ],
    },
  };
}
