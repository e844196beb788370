import type { local } from "@pulumi/command";
import { Provider } from "@pulumi/kubernetes/provider";
import * as pulumi from "@pulumi/pulumi";
import type { Plan } from "../model/stored/plan";
import { oncePassed } from "./guard";
import { withoutDependencies } from "./outputs";
import { aliasTo, type Stored } from "./stored";

export interface ClusterProviderArgs {
  readonly kubeconfig: pulumi.Output<string>;
  /** With a fixed identifier, no change to the kubeconfig can plan the replacement of what is in the cluster. */
  readonly identifier: pulumi.Output<string>;
  readonly controlPlaneReady: local.Command;
  readonly plan: pulumi.Output<Plan>;
  readonly stored: Stored;
}

/**
 * Holds the Kubernetes provider, and waits for the control plane on its behalf. `pulumi state move` fails on a provider
 * that is a child of the moved resource, or that depends on it.
 */
export class ClusterProvider extends pulumi.ComponentResource {
  readonly provider: Provider;

  constructor(name: string, { kubeconfig, identifier, controlPlaneReady, plan, stored }: ClusterProviderArgs) {
    super("baton:index:ClusterProvider", name, {}, { dependsOn: oncePassed(controlPlaneReady, plan) });
    const inUse = stored.then((found) => found?.resources.find(({ type }) => type.startsWith("kubernetes:"))?.provider);
    this.provider = new Provider(
      name,
      {
        kubeconfig: pulumi.secret(withoutDependencies(kubeconfig)),
        clusterIdentifier: withoutDependencies(identifier),
      },
      { parent: this, aliases: aliasTo(inUse.then((reference) => reference?.replace(/::[^:]*$/, ""))) },
    );
    this.registerOutputs();
  }
}
