import type { VirtualMachineArgs, VirtualMachineScaleSetArgs } from "@pulumi/azure-native/compute";
import type { NetworkInterfaceArgs } from "@pulumi/azure-native/network";
import type * as pulumi from "@pulumi/pulumi";

/**
 * The engine makes a new machine when its name changes, and does nothing else to one. It never deletes: after some
 * failures it would delete one that serves. It never updates: a scale set would be sent a stale capacity.
 *
 * A transform or a refresh can add any input, and `ignoreChanges` has no way to say "all but one". So each is listed,
 * and the compiler fails on one that a new SDK adds.
 */
function replacedByName<Args>(
  name: keyof Args & string,
  inputs: Record<keyof Args, true>,
): pulumi.CustomResourceOptions {
  return {
    replaceOnChanges: [name],
    ignoreChanges: [...Object.keys(inputs).filter((key) => key !== name), "azureApiVersion"],
    deleteBeforeReplace: false,
    retainOnDelete: true,
  };
}

export const SCALE_SET_OPTIONS = replacedByName<VirtualMachineScaleSetArgs>("vmScaleSetName", {
  additionalCapabilities: true,
  automaticRepairsPolicy: true,
  constrainedMaximumCapacity: true,
  doNotRunExtensionsOnOverprovisionedVMs: true,
  extendedLocation: true,
  hostGroup: true,
  identity: true,
  location: true,
  orchestrationMode: true,
  overprovision: true,
  plan: true,
  platformFaultDomainCount: true,
  priorityMixPolicy: true,
  proximityPlacementGroup: true,
  resiliencyPolicy: true,
  resourceGroupName: true,
  scaleInPolicy: true,
  scheduledEventsPolicy: true,
  singlePlacementGroup: true,
  sku: true,
  skuProfile: true,
  spotRestorePolicy: true,
  tags: true,
  upgradePolicy: true,
  virtualMachineProfile: true,
  vmScaleSetName: true,
  zonalPlatformFaultDomainAlignMode: true,
  zoneBalance: true,
  zones: true,
});

export const VM_OPTIONS = replacedByName<VirtualMachineArgs>("vmName", {
  additionalCapabilities: true,
  applicationProfile: true,
  availabilitySet: true,
  billingProfile: true,
  capacityReservation: true,
  diagnosticsProfile: true,
  evictionPolicy: true,
  extendedLocation: true,
  extensionsTimeBudget: true,
  hardwareProfile: true,
  host: true,
  hostGroup: true,
  identity: true,
  licenseType: true,
  location: true,
  networkProfile: true,
  osProfile: true,
  placement: true,
  plan: true,
  platformFaultDomain: true,
  priority: true,
  proximityPlacementGroup: true,
  resourceGroupName: true,
  scheduledEventsPolicy: true,
  scheduledEventsProfile: true,
  securityProfile: true,
  storageProfile: true,
  tags: true,
  userData: true,
  virtualMachineScaleSet: true,
  vmName: true,
  zones: true,
});

export const NIC_OPTIONS = replacedByName<NetworkInterfaceArgs>("networkInterfaceName", {
  auxiliaryMode: true,
  auxiliarySku: true,
  disableTcpStateTracking: true,
  dnsSettings: true,
  enableAcceleratedNetworking: true,
  enableIPForwarding: true,
  extendedLocation: true,
  id: true,
  ipConfigurations: true,
  location: true,
  migrationPhase: true,
  networkInterfaceName: true,
  networkSecurityGroup: true,
  nicType: true,
  privateLinkService: true,
  resourceGroupName: true,
  tags: true,
  workloadType: true,
});
