// A program that makes the cluster's group, subnet and identity itself. CHANGE names one more argument to take from them.
/* global require, process */
/* eslint-disable @typescript-eslint/no-require-imports */
const { UserAssignedIdentity } = require("@pulumi/azure-native/managedidentity");
const { Subnet, VirtualNetwork } = require("@pulumi/azure-native/network");
const { ResourceGroup } = require("@pulumi/azure-native/resources");
const pulumi = require("@pulumi/pulumi");
const { declareCluster } = require("platform");

const group = new ResourceGroup("team", { location: "westeurope" });
const place = { resourceGroupName: group.name, location: group.location };
const vnet = new VirtualNetwork("spoke", { ...place, addressSpace: { addressPrefixes: ["10.8.0.0/16"] } });
const subnet = (name, addressPrefix) =>
  new Subnet(name, { resourceGroupName: group.name, virtualNetworkName: vnet.name, addressPrefix }).id;
const identity = new UserAssignedIdentity("masters", place);

const CHANGES = {
  version: { kubernetesVersion: group.id.apply(() => "1.33.4") },
  masters: { controlPlane: { count: group.id.apply(() => 1) } },
  check: { upgradeSettings: { healthCheckCommand: pulumi.secret("no-such-program HUSH") } },
  tag: { tags: { owner: pulumi.secret("HUSH") } },
};

declareCluster({
  location: group.id.apply(() => "westeurope"),
  resourceGroupId: group.id,
  network: { subnetId: subnet("nodes", "10.8.0.0/24") },
  apiServer: { access: "private", privateIpAddress: vnet.id.apply(() => "10.8.0.100") },
  entraId: { tenantId: identity.tenantId, clientId: identity.clientId, adminGroupObjectIds: [identity.principalId] },
  nodePools: {
    apps: {
      vmSize: "Standard_D4ds_v5",
      count: 1,
      subnetId: subnet("apps", "10.8.1.0/24"),
      azureOverrides: { virtualMachineProfile: { osProfile: { customData: "HUSH" } } },
    },
  },
  ...(process.env.CHANGE === "identity"
    ? { identity: { controlPlaneIdentityId: identity.id } }
    : CHANGES[process.env.CHANGE]),
});
