import type { local } from "@pulumi/command";
import { Provider } from "@pulumi/kubernetes/provider";
import * as pulumi from "@pulumi/pulumi";
import type { Plan } from "../model/stored/plan";
import { oncePassed } from "./guard";
import { withoutDependencies } from "./outputs";
import { aliasToProviderOf, type Stored } from "./stored";

export interface ClusterProviderArgs {
  readonly kubeconfig: pulumi.Output<string>;
  /** With a fixed identifier, no change to the kubeconfig can plan the replacement of what is in the cluster. */
  readonly identifier: pulumi.Output<string>;
  readonly controlPlaneReady: local.Command;
  readonly plan: pulumi.Output<Plan>;
}

/**
 * Holds the Kubernetes provider, and waits for the control plane on its behalf. `pulumi state move` fails on a provider
 * that is a child of the moved resource, or that depends on it.
 */
export class ClusterProvider extends pulumi.ComponentResource {
  readonly provider: Provider;

  constructor(name: string, args: Promise<ClusterProviderArgs>, stored: Stored, opts: pulumi.ComponentResourceOptions) {
    const dependsOn = args.then(({ controlPlaneReady, plan }) => oncePassed(controlPlaneReady, plan));
    super("baton:index:ClusterProvider", name, {}, { ...opts, dependsOn });
    const [kubeconfig, identifier] = (["kubeconfig", "identifier"] as const).map((key) =>
      withoutDependencies(pulumi.output(args.then((known) => known[key]))),
    );
    const inUse = stored.then((found) => found?.resources.find(({ type }) => type.startsWith("kubernetes:")));
    this.provider = new Provider(
      name,
      { kubeconfig: pulumi.secret(kubeconfig as pulumi.Output<string>), clusterIdentifier: identifier },
      { parent: this, aliases: aliasToProviderOf(inUse) },
    );
    this.registerOutputs();
  }
}
