import { gzipSync } from "node:zlib";
import type { VirtualMachine, VirtualMachineScaleSet } from "@azure/arm-compute";
import { SUBSCRIPTION_ID } from "../../../sandbox/azure";

export const location = "westeurope";
export const GROUP = `/subscriptions/${SUBSCRIPTION_ID}/resourceGroups/rg`;
export const NETWORK = `${GROUP}/providers/Microsoft.Network`;
export const COMPUTE = `${GROUP}/providers/Microsoft.Compute`;
export const VNET = `${NETWORK}/virtualNetworks/vnet`;
export const SUBNET = `${VNET}/subnets/nodes`;
export const BOOT_SCRIPT = "echo joining";

const imageReference = { publisher: "Canonical", offer: "ubuntu-24_04-lts", sku: "server", version: "latest" };
const keyData = `ssh-ed25519 AAAAC3NzaC1lZDI1NTE5${"A".repeat(48)}`;
const login = {
  adminUsername: "baton",
  linuxConfiguration: { ssh: { publicKeys: [{ path: "/home/baton/.ssh/authorized_keys", keyData }] } },
};

export function vnetBody(prefix: string, more: object = {}): object {
  return { location, properties: { addressSpace: { addressPrefixes: [prefix] }, ...more } };
}

export function nicBody(address: object = {}, more: object = {}): object {
  const ipConfigurations = [{ name: "main", properties: { subnet: { id: SUBNET }, ...address } }];
  return { location, properties: { ipConfigurations, ...more } };
}

export function staticAddress(privateIPAddress: string): object {
  return { privateIPAddress, privateIPAllocationMethod: "Static" };
}

/** In the SDK's shape. */
export function vm(name: string, options: { nic?: string; deleteOption?: string; disk?: string } = {}): VirtualMachine {
  const { nic = name, deleteOption, disk } = options;
  return {
    location,
    zones: ["1"],
    hardwareProfile: { vmSize: "Standard_D2s_v5" },
    osProfile: { ...login, computerName: name },
    storageProfile: { imageReference, osDisk: { createOption: "FromImage", deleteOption, name: disk } },
    networkProfile: { networkInterfaces: [{ id: `${NETWORK}/networkInterfaces/${nic}`, deleteOption }] },
  };
}

/** In the SDK's shape. */
export function scaleSet(capacity: number, computerNamePrefix = "w"): VirtualMachineScaleSet {
  const extension = {
    name: "boot",
    publisher: "Microsoft.Azure.Extensions",
    typePropertiesType: "CustomScript",
    typeHandlerVersion: "2.1",
    protectedSettings: { script: gzipSync(BOOT_SCRIPT).toString("base64") },
  };
  const nic = { name: "nic", primary: true, ipConfigurations: [{ name: "main", subnet: { id: SUBNET } }] };
  return {
    location,
    zones: ["1", "2"],
    sku: { name: "Standard_D2s_v5", capacity },
    overprovision: false,
    singlePlacementGroup: false,
    upgradePolicy: { mode: "Manual" },
    virtualMachineProfile: {
      osProfile: { ...login, computerNamePrefix },
      storageProfile: { imageReference, osDisk: { createOption: "FromImage" } },
      networkProfile: { networkInterfaceConfigurations: [nic] },
      extensionProfile: { extensions: [extension] },
    },
  };
}
