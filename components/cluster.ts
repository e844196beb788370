import type { Provider } from "@pulumi/kubernetes/provider";
import * as pulumi from "@pulumi/pulumi";
import { defaultClusterName } from "../model/spec/names";
import { CLUSTER_TYPE } from "../model/stored/stack-state";
import { adoptingWhatExists } from "./adoption";
import { outputsOnceVerified } from "./applied-values";
import type { ClusterArgs } from "./args";
import { type ClusterOutputs, declareParts, type Parts } from "./cluster-parts";
import { isAdoption } from "./config";
import { argumentsOf, declarationOf } from "./declaration";
import { requirePosixShell } from "./hook-call";
import { hasInputs, markUnknowns } from "./inputs";
import { valueOf } from "./outputs";
import { ClusterProvider } from "./provider";
import { deleteNothingUnless } from "./run";
import { findStored } from "./stored";

export interface ManagedIdentity {
  readonly id: string;
  readonly clientId: string;
  /** For role assignments. */
  readonly principalId: string;
  readonly tenantId: string;
}

/** A self-managed Kubernetes cluster on Azure. Change `kubernetesVersion` to upgrade it. */
export class Cluster extends pulumi.ComponentResource {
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
  /** For your own Kubernetes resources. They wait until every API server is at the declared version. */
  readonly provider: Provider;
  readonly #parts: Promise<Parts>;

  constructor(name: string, args: ClusterArgs, opts: pulumi.ComponentResourceOptions = {}) {
    requirePosixShell();
    const given = argumentsOf(name, args, opts);
    const { clusterName } = given;
    const stored = findStored(name, clusterName, opts);
    const declared = declarationOf(given, stored, opts);
    const own = {
      // The component waits for the checks too, because a second URN in the state would make a later alias fail. Only it
      // depends on the arguments' resources: the engine would delete whatever had an input from one that it replaces.
      dependsOn: declared.then(({ dependencies }) => [...dependencies]),
      transforms: isAdoption(clusterName) ? [adoptingWhatExists(stored, async () => (await parts).adopter)] : [],
      transformations: pulumi.runtime.isDryRun() && hasInputs(given.typed) ? [markUnknowns] : [],
    };
    super(CLUSTER_TYPE, name, {}, pulumi.mergeOptions(opts, own));
    const outerName = clusterName === defaultClusterName(name) ? name : `${name}-${clusterName}`;
    const outerOptions = { transforms: opts.transforms, transformations: opts.transformations };
    const context = { name, outerName, cluster: this, stored, isProtected: opts.protect === true, outerOptions };
    const parts: Promise<Parts> = declared.then((declaration) => declareParts(declaration, context));
    this.#parts = parts;
    const ofProvider = parts.then((known) => known.ofProvider);
    this.provider = new ClusterProvider(outerName, ofProvider, stored, outerOptions).provider;
    deleteNothingUnless(parts.then(({ protection }) => valueOf(protection.urn)));

    const output = <Key extends keyof ClusterOutputs>(key: Key): ClusterOutputs[Key] =>
      pulumi.output(parts.then(({ outputs }) => outputs[key])) as ClusterOutputs[Key];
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
    const verified = parts.then((known) => known.verified);
    this.registerOutputs(outputsOnceVerified(verified, stored));
  }

  /** A resource that depends on the cluster waits for this, and then for each child that the cluster has by then. */
  protected override async initialize(): Promise<void> {
    // The base class calls this before the constructor above has gone on.
    await Promise.resolve();
    // A refusal has been reported by then.
    await this.#parts.catch(() => undefined);
  }
}
