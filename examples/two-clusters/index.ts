// Two clusters that are peered to one hub, with a workload on each. Put it in place of the index.ts from `baton init`.
import { VirtualNetwork } from "@pulumi/azure-native/network";
import { ResourceGroup } from "@pulumi/azure-native/resources";
import { Deployment } from "@pulumi/kubernetes/apps/v1";
import type * as pulumi from "@pulumi/pulumi";
import { Cluster } from "baton";

const group = new ResourceGroup("hub");
const hub = new VirtualNetwork("hub", {
  resourceGroupName: group.name,
  addressSpace: { addressPrefixes: ["10.0.0.0/16"] },
});

function spoke(name: string, addressPrefix: string, kubernetesVersion: string): pulumi.Output<string> {
  const cluster = new Cluster(name, {
    kubernetesVersion,
    network: { addressPrefix, peerings: { hub: { remoteVirtualNetworkId: hub.id } } },
    nodePools: { general: { vmSize: "Standard_D4ds_v5", count: 2 } },
  });

  const labels = { app: "web" };
  const containers = [{ name: "web", image: "busybox:1.37", command: ["httpd", "-f", "-p", "8080"] }];
  new Deployment(
    `${name}-web`,
    {
      spec: {
        replicas: 2,
        selector: { matchLabels: labels },
        template: { metadata: { labels }, spec: { containers } },
      },
    },
    { provider: cluster.provider },
  );
  return cluster.endpoint;
}

// Staging takes each version first.
export const staging = spoke("staging", "10.1.0.0/16", "1.36.6");
export const production = spoke("production", "10.2.0.0/16", "1.35.9");
