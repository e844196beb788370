import * as pulumi from "@pulumi/pulumi";
import { argsFromConfig, Cluster } from "./components";

export const {
  kubeconfig,
  clusterIdentifier,
  endpoint,
  certificateAuthority,
  kubernetesVersion,
  oidcIssuerUrl,
  resourceGroupName,
  virtualNetworkId,
  subnetId,
  networkSecurityGroupId,
  routeTableId,
  outboundIpAddress,
  controlPlaneIdentity,
  kubeletIdentity,
} = new Cluster(pulumi.getStack(), argsFromConfig());
