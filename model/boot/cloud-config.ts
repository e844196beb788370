import type { CloudSettings } from "../hook-call";
import type { ClusterAddress } from "../names";
import type { ClusterSpec } from "../spec";

export const CLOUD_CONFIG = "/etc/kubernetes/azure.json";

/** The settings of Azure's cloud controller manager. They hold no secret: it signs in with the masters' identity. */
export function cloudConfig(spec: ClusterSpec, address: ClusterAddress, cloud: CloudSettings): string {
  return JSON.stringify({
    cloud: "AzurePublicCloud",
    tenantId: cloud.tenantId,
    subscriptionId: address.subscriptionId,
    resourceGroup: address.resourceGroupName,
    location: spec.location,
    vmType: "vmss",
    vnetName: cloud.vnetName,
    subnetName: cloud.subnetName,
    securityGroupName: cloud.securityGroupName,
    routeTableName: cloud.routeTableName,
    loadBalancerSku: "standard",
    // By address, so that the controller never writes to a scale set while a rollout does.
    loadBalancerBackendPoolConfigurationType: "nodeIP",
    useManagedIdentityExtension: true,
    userAssignedIdentityID: cloud.identityClientId,
    // The controller asks about other machines than its own, which only the resource manager knows.
    useInstanceMetadata: false,
    // Every handover waits for a route, and the defaults would add a minute to each.
    routeUpdateIntervalInSeconds: 1,
    routeUpdateWaitingInSeconds: 1,
  });
}
