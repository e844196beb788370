import { VirtualMachine } from "@pulumi/azure-native/compute";
import { NetworkInterface } from "@pulumi/azure-native/network";
import type { local } from "@pulumi/command";
import * as pulumi from "@pulumi/pulumi";
import { imageReferenceOf, osDiskTypeFor } from "../model/azure/node-image";
import { ETCD_DISK_LUN } from "../model/boot/etcd-disk";
import { DEFAULT_OS_DISK_SIZE_GB } from "../model/spec/cluster-spec";
import { ADMIN_USER, masterSlot } from "../model/spec/names";
import { zoneOfMaster } from "../model/spec/revision";
import type { CloudSettings } from "../model/stored/hook-protocol";
import { declareGeneration, type Generation, linuxConfiguration, type MachineContext, withOverrides } from "./machine";
import { optional } from "./outputs";
import { NIC_OPTIONS, VM_OPTIONS } from "./replaced-by-name";

/** kubeadm with stacked etcd. New nodes join one after another, since etcd takes one new member at a time. */
export class ControlPlane extends pulumi.ComponentResource {
  /** Passes once every API server answers with the target version. */
  readonly controlPlaneReady: local.Command;

  constructor(name: string, args: MachineContext, opts: pulumi.ComponentResourceOptions) {
    super("baton:index:ControlPlane", name, {}, opts);
    const { steps } = args;
    const cloud = pulumi.jsonStringify(cloudSettingsOf(args));
    for (const [index, slot] of steps.slotsOf("handover").entries()) {
      const generation = declareGeneration(args, slot, this);
      // The VM waits for its generation through its name.
      const [vm] = steps.add(slot, () => [this.master(`${name}-${slot}`, args, generation, index)] as const);
      const variables = { machine: generation.name, cloud };
      for (const hook of steps.hooksAfterMachineOf(slot))
        steps.hook(hook, { variables, machineId: vm.id }, { parent: this });
    }
    this.controlPlaneReady = steps.hook("gate", {}, { parent: this });
    this.registerOutputs();
  }

  private master(name: string, args: MachineContext, generation: Generation, index: number): VirtualMachine {
    const { network, resourceDefaults, identities, setting } = args;
    const vmSize = setting(({ controlPlane }) => controlPlane.vmSize);
    const nicArgs = {
      ...resourceDefaults,
      tags: generation.tags,
      networkInterfaceName: generation.name,
      ...network.nicSettings,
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
    const nic = new NetworkInterface(name, nicArgs, {
      ...NIC_OPTIONS,
      ...generation.optionsFor("Microsoft.Network/networkInterfaces"),
    });
    const osDisk = {
      createOption: "FromImage",
      deleteOption: "Delete",
      diskSizeGB: setting(({ controlPlane }) => controlPlane.osDiskSizeGB ?? DEFAULT_OS_DISK_SIZE_GB),
      managedDisk: { storageAccountType: vmSize.apply(osDiskTypeFor) },
    };
    const etcdDisk = {
      ...osDisk,
      createOption: "Empty",
      lun: ETCD_DISK_LUN,
      diskSizeGB: setting(({ controlPlane }) => controlPlane.etcdDiskSizeGB),
      caching: "None" as const,
    };
    const vmArgs = {
      ...resourceDefaults,
      tags: generation.tags,
      vmName: generation.name,
      zones: optional(
        setting(({ controlPlane }) => zoneOfMaster(controlPlane, index)).apply((zone) => (zone ? [zone] : undefined)),
      ),
      identity: { type: "UserAssigned" as const, userAssignedIdentities: [identities.controlPlane.id] },
      hardwareProfile: { vmSize },
      securityProfile: optional(
        setting(({ controlPlane }) => controlPlane.enableEncryptionAtHost && { encryptionAtHost: true }),
      ),
      // The cloud provider finds a VM by its Node's name.
      osProfile: {
        computerName: generation.name,
        adminUsername: ADMIN_USER,
        linuxConfiguration: linuxConfiguration(generation.sshPublicKey),
      },
      storageProfile: {
        imageReference: setting(({ controlPlane }) => imageReferenceOf(controlPlane.nodeImage)),
        osDisk,
        dataDisks: [etcdDisk],
      },
      networkProfile: { networkInterfaces: [{ id: nic.id, primary: true, deleteOption: "Delete" }] },
      diagnosticsProfile: { bootDiagnostics: { enabled: true } },
    };
    return new VirtualMachine(name, withOverrides(vmArgs, "VirtualMachine", args, masterSlot(index)), {
      ...VM_OPTIONS,
      ...generation.optionsFor("Microsoft.Compute/virtualMachines"),
    });
  }
}

function cloudSettingsOf({
  identities: { controlPlane: identity },
  network,
}: MachineContext): Record<keyof CloudSettings, pulumi.Output<string | undefined>> {
  return {
    tenantId: identity.tenantId,
    identityClientId: identity.clientId,
    subnetId: network.subnetId,
    subnetPrefix: network.subnetPrefix,
    securityGroupName: network.securityGroupName,
    routeTableId: network.routeTableId,
  };
}
