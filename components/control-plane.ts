import { VirtualMachine } from "@pulumi/azure-native/compute";
import { NetworkInterface } from "@pulumi/azure-native/network";
import type { local } from "@pulumi/command";
import * as pulumi from "@pulumi/pulumi";
import { imageReferenceOf, osDiskTypeFor } from "../model/azure/node-image";
import { ETCD_DISK_LUN } from "../model/boot/etcd-disk";
import { masterSlotsOf } from "../model/spec/cluster-spec";
import { ADMIN_USER } from "../model/spec/names";
import { zoneOfMaster } from "../model/spec/revision";
import type { CloudSettings } from "../model/stored/hook-protocol";
import { declareGeneration, type Generation, linuxConfiguration, type MachineContext } from "./machine";
import { NIC_OPTIONS, VM_OPTIONS } from "./replaced-by-name";

const OS_DISK_SIZE_GB = 128;

export interface ControlPlaneArgs extends MachineContext {
  readonly preflight: pulumi.Resource;
}

/** kubeadm with stacked etcd. Slots are filled one after another, since etcd takes one new member at a time. */
export class ControlPlane extends pulumi.ComponentResource {
  /** Passes once every API server answers with the target version. */
  readonly controlPlaneReady: local.Command;

  constructor(name: string, args: ControlPlaneArgs, opts: pulumi.ComponentResourceOptions) {
    super("baton:index:ControlPlane", name, {}, opts);
    const { spec, hooks } = args;
    const cloud = pulumi.jsonStringify(cloudSettingsOf(args));
    let previous = args.preflight;
    for (const [index, slot] of masterSlotsOf(spec).entries()) {
      const slotName = `${name}-${slot}`;
      const wanted = { slot, machine: spec.controlPlane };
      const generation = declareGeneration(slotName, args, wanted, { parent: this, dependsOn: previous });
      const vm = this.master(slotName, args, generation, zoneOfMaster(spec.controlPlane, index));
      const replacement = { variables: { slot, machine: generation.name, cloud }, triggers: [vm.id] };
      previous = hooks.onChange(`${slotName}-handover`, "handover", replacement, { parent: this });
    }
    this.controlPlaneReady = hooks.inEveryPlan(`${name}-gate`, "gate", {}, { parent: this, dependsOn: previous });
    this.registerOutputs();
  }

  private master(
    name: string,
    args: ControlPlaneArgs,
    generation: Generation,
    zone: string | undefined,
  ): VirtualMachine {
    const { network, resourceDefaults, identities, sshPublicKey } = args;
    const { vmSize, nodeImage, etcdDiskSizeGB } = args.spec.controlPlane;
    const nicArgs = {
      ...resourceDefaults,
      tags: generation.tags,
      networkInterfaceName: generation.name,
      ...network.nicSettings,
      // kubenet routes each node's pods to its NIC.
      enableIPForwarding: true,
      ipConfigurations: [
        {
          name: "primary",
          primary: true,
          privateIPAllocationMethod: "Dynamic",
          subnet: { id: network.subnetId },
          loadBalancerBackendAddressPools: [{ id: network.apiBackendPoolId }],
        },
      ],
    };
    const nic = new NetworkInterface(name, nicArgs, { ...NIC_OPTIONS, parent: this });
    const osDisk = {
      createOption: "FromImage",
      deleteOption: "Delete",
      diskSizeGB: OS_DISK_SIZE_GB,
      managedDisk: { storageAccountType: osDiskTypeFor(vmSize) },
    };
    const etcdDisk = {
      ...osDisk,
      createOption: "Empty",
      lun: ETCD_DISK_LUN,
      diskSizeGB: etcdDiskSizeGB,
      caching: "None" as const,
    };
    const vmArgs = {
      ...resourceDefaults,
      tags: generation.tags,
      vmName: generation.name,
      ...(zone && { zones: [zone] }),
      identity: { type: "UserAssigned" as const, userAssignedIdentities: [identities.controlPlane.id] },
      hardwareProfile: { vmSize },
      // The cloud provider finds a VM by its Node's name.
      osProfile: {
        computerName: generation.name,
        adminUsername: ADMIN_USER,
        linuxConfiguration: linuxConfiguration(sshPublicKey),
      },
      storageProfile: { imageReference: imageReferenceOf(nodeImage), osDisk, dataDisks: [etcdDisk] },
      networkProfile: { networkInterfaces: [{ id: nic.id, primary: true, deleteOption: "Delete" }] },
      diagnosticsProfile: { bootDiagnostics: { enabled: true } },
    };
    return new VirtualMachine(name, vmArgs, { ...VM_OPTIONS, parent: this });
  }
}

function cloudSettingsOf({
  identities: { controlPlane: identity },
  network,
}: ControlPlaneArgs): Record<keyof CloudSettings, pulumi.Output<string | undefined>> {
  return {
    tenantId: identity.tenantId,
    identityClientId: identity.clientId,
    subnetId: network.subnetId,
    subnetPrefix: network.subnetPrefix,
    securityGroupName: network.securityGroupName,
    routeTableId: network.routeTableId,
  };
}
