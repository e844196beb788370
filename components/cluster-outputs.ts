import * as pulumi from "@pulumi/pulumi";
import { CLUSTER_TYPE } from "../model/stored/stack-state";

export interface ManagedIdentity {
  readonly id: string;
  readonly clientId: string;
  /** For role assignments. */
  readonly principalId: string;
  readonly tenantId: string;
}

export type ClusterOutputs = Omit<ComponentWithOutputs, keyof pulumi.ComponentResource>;

/** What a program can build on. */
export abstract class ComponentWithOutputs extends pulumi.ComponentResource {
  /** A kubeconfig with the role cluster-admin, until `keyRotation.kubeconfig` revokes it. It is a secret. */
  readonly kubeconfig: pulumi.Output<string>;
  /** Give it to any other Kubernetes provider for this cluster, so that a new `kubeconfig` replaces nothing. */
  readonly clusterIdentifier: pulumi.Output<string>;
  readonly endpoint: pulumi.Output<string>;
  /** The certificates that clients must trust, in PEM. There are two during a rotation. */
  readonly certificateAuthority: pulumi.Output<string>;
  /** The version that every API server reports. */
  readonly kubernetesVersion: pulumi.Output<string>;
  /** The issuer for federated credentials. It is empty unless `workloadIdentity` is enabled. */
  readonly oidcIssuerUrl: pulumi.Output<string>;
  readonly resourceGroupName: pulumi.Output<string>;
  readonly virtualNetworkId: pulumi.Output<string>;
  /** The subnet of the control plane, and of each pool that has none of its own. */
  readonly subnetId: pulumi.Output<string>;
  readonly networkSecurityGroupId: pulumi.Output<string>;
  /** It is empty if an existing subnet has none. */
  readonly routeTableId: pulumi.Output<string>;
  /** The address that the cluster's traffic comes from. It is empty unless Baton has made the NAT gateway. */
  readonly outboundIpAddress: pulumi.Output<string>;
  /** The cloud provider, the disk driver and the autoscaler sign in with this. */
  readonly controlPlaneIdentity: pulumi.Output<ManagedIdentity>;
  /** Workers pull images with this. It is undefined unless `identity.kubeletIdentityId` is set. */
  readonly kubeletIdentity: pulumi.Output<ManagedIdentity | undefined>;

  /** `outputsOf` is called once the subclass's constructor has ended. */
  constructor(name: string, opts: pulumi.ComponentResourceOptions, outputsOf: () => Promise<ClusterOutputs>) {
    super(CLUSTER_TYPE, name, {}, opts);
    const outputs = Promise.resolve().then(outputsOf);
    const output = <Key extends keyof ClusterOutputs>(key: Key): ClusterOutputs[Key] =>
      pulumi.output(outputs.then((known) => known[key])) as ClusterOutputs[Key];
    this.kubeconfig = pulumi.secret(output("kubeconfig"));
    this.clusterIdentifier = output("clusterIdentifier");
    this.endpoint = output("endpoint");
    this.certificateAuthority = output("certificateAuthority");
    this.kubernetesVersion = output("kubernetesVersion");
    this.oidcIssuerUrl = output("oidcIssuerUrl");
    this.resourceGroupName = output("resourceGroupName");
    this.virtualNetworkId = output("virtualNetworkId");
    this.subnetId = output("subnetId");
    this.networkSecurityGroupId = output("networkSecurityGroupId");
    this.routeTableId = output("routeTableId");
    this.outboundIpAddress = output("outboundIpAddress");
    this.controlPlaneIdentity = output("controlPlaneIdentity");
    this.kubeletIdentity = output("kubeletIdentity");
  }
}
