import * as pulumi from "@pulumi/pulumi";
import { argsFromConfig, Cluster } from "./components";

export const { kubeconfig, endpoint, kubernetesVersion, resourceGroupName, virtualNetworkId } = new Cluster(
  pulumi.getStack(),
  argsFromConfig(),
);
