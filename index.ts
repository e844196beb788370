import * as pulumi from "@pulumi/pulumi";
import { argsFromConfig, Cluster } from "./components";

export const {
  kubeconfig,
  clusterIdentifier,
  endpoint,
  kubernetesVersion,
  oidcIssuerUrl,
  resourceGroupName,
  virtualNetworkId,
} = new Cluster(pulumi.getStack(), argsFromConfig());
