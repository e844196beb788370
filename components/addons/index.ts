import * as pulumi from "@pulumi/pulumi";
import { addonImages } from "../../model/images";
import type { ClusterSpec } from "../../model/spec";
import { cloudControllerManager, cloudNodeManager } from "./cloud-provider";
import { coreDns } from "./coredns";
import { kubeProxy } from "./kube-proxy";
import type { AddonContext } from "./parts";

export interface AddonsArgs {
  readonly spec: ClusterSpec;
  readonly apiAddress: pulumi.Output<string>;
  readonly provider: pulumi.ProviderResource;
  readonly teardown: pulumi.Resource;
}

/** The built-in addons, as typed resources: they need no chart repository, and preview without a cluster. */
export class Addons extends pulumi.ComponentResource {
  constructor(
    private readonly prefix: string,
    private readonly args: AddonsArgs,
    opts: pulumi.ComponentResourceOptions,
  ) {
    super("baton:index:Addons", prefix, {}, opts);
    this.registerOutputs();
  }

  /** What a node needs to be usable. They follow the gate, because an older API server drops fields that it does not know. */
  declareNodeAddons(after: pulumi.Resource[]): pulumi.Resource[] {
    const context = this.contextAfter(after);
    return [kubeProxy(context), cloudNodeManager(context), cloudControllerManager(context)];
  }

  /** Those that need workers. */
  declareClusterAddons(after: pulumi.Resource[]): pulumi.Resource[] {
    return coreDns(this.contextAfter(after));
  }

  private contextAfter(after: pulumi.Resource[]): AddonContext {
    const { spec, apiAddress, provider, teardown } = this.args;
    // A DaemonSet rolls in three waves.
    const timeout = `${Math.ceil(3 * 60 * spec.upgradeSettings.readyTimeoutInMinutes)}s`;
    return {
      spec,
      apiAddress,
      images: addonImages(spec.controlPlane.kubernetesVersion),
      named: (name) => `${this.prefix}-${name}`,
      // They go with the machines, so that `destroy` needs no API server.
      options: (...own) => ({
        parent: this,
        provider,
        deletedWith: teardown,
        customTimeouts: { create: timeout, update: timeout },
        dependsOn: [...after, ...own],
      }),
    };
  }
}
