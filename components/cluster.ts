import type { Provider } from "@pulumi/kubernetes/provider";
import * as pulumi from "@pulumi/pulumi";
import { parseStack } from "../model/config/parse";
import { withYamlMistakes } from "../model/config/yaml-mistakes";
import { defaultClusterName, endpointOf, ownerOf } from "../model/spec/names";
import { bundleOf, type ClusterKeys, kubeconfigOf } from "../model/stored/keys";
import { CLUSTER_TYPE } from "../model/stored/stack-state";
import { describeRefusal, errorsIn } from "../model/util/finding";
import { Addons } from "./addons";
import type { ClusterArgs } from "./args";
import { PlanHooks } from "./commands";
import { projectFiles, stackFiles } from "./config";
import { ControlPlane } from "./control-plane";
import { declareFoundation } from "./foundation";
import { warnOfEngineLimit } from "./guard";
import type { MachineContext } from "./machine";
import { NodePool } from "./node-pool";
import { declareKeys } from "./pki";
import { declarePlan } from "./plan";
import { declareProtection } from "./protection";
import { ClusterProvider } from "./provider";
import { guardAgainstReplacement } from "./replacements";
import { findStored } from "./stored";
import { targetOf, withKnownIds } from "./target";
import { verifyAfterFinalize } from "./verify";

/** A self-managed Kubernetes cluster on Azure. Change `kubernetesVersion` to upgrade it. */
export class Cluster extends pulumi.ComponentResource {
  /** A kubeconfig with full rights. It is a secret. */
  readonly kubeconfig: pulumi.Output<string>;
  readonly endpoint: pulumi.Output<string>;
  /** The version that every API server reports. */
  readonly kubernetesVersion: pulumi.Output<string>;
  readonly resourceGroupName: pulumi.Output<string>;
  readonly virtualNetworkId: pulumi.Output<string>;
  /** For your own Kubernetes resources. They wait until every API server is at the declared version. */
  readonly provider: Provider;

  constructor(name: string, args: ClusterArgs, opts: pulumi.ComponentResourceOptions = {}) {
    const location = args.location ?? new pulumi.Config("azure-native").get("location");
    const parsed = parseStack(
      { ...args, location, clusterName: args.clusterName ?? defaultClusterName(name) },
      projectFiles,
    );
    const errors = errorsIn(withYamlMistakes("findings" in parsed ? parsed.findings : [], ...stackFiles()));
    if ("findings" in parsed || errors.length > 0) throw new pulumi.RunError(describeRefusal(errors));
    const stored = findStored(name, parsed, opts);
    // The component waits for that check too, because a second URN in the state would make a later alias fail.
    const checked = stored.then((): pulumi.Resource[] => []);
    super(CLUSTER_TYPE, name, {}, pulumi.mergeOptions(opts, { dependsOn: checked }));
    const { spec } = parsed;
    // Updates replace and delete these, so the cluster's `protect` must not reach them.
    const child = { parent: this, protect: false };
    // Resources outside the component use this name, because the component's name alone may not be unique.
    const outerName = spec.clusterName === defaultClusterName(name) ? name : `${name}-${spec.clusterName}`;

    const known = withKnownIds(parsed);
    const target = targetOf(known, this);
    const guard = guardAgainstReplacement(name, `${outerName}-refuse-replacement`, stored);
    const keysJson = declareKeys(name, target, guard, this);
    const keys = keysJson.apply((json) => JSON.parse(json) as ClusterKeys);
    const declared = declarePlan(name, { spec: known, peerings: parsed.peerings, target, keys: keysJson }, this);
    const { plan, planCommand } = declared;
    const { resourceDefaults, network, identities, teardown } = declareFoundation(
      name,
      parsed,
      target,
      declared,
      guard,
      this,
    );

    const hooks = new PlanHooks(target, keysJson, plan.id);
    const variables = { plan: pulumi.jsonStringify(plan) };
    const preflight = hooks.inEveryPlan(
      `${name}-preflight`,
      "preflight",
      { variables },
      { ...child, dependsOn: [teardown, planCommand] },
    );
    const machines = {
      spec,
      plan,
      target,
      keys,
      sshPublicKey: spec.sshPublicKey ?? pulumi.unsecret(keys.sshPublicKey),
      hooks,
      resourceDefaults,
      network,
      identities,
    };
    const { controlPlaneReady } = new ControlPlane(name, { ...machines, preflight }, child);

    this.kubeconfig = pulumi
      .all([keys, network.apiAddress])
      .apply(([{ clusterCas, hooksClient }, address]) =>
        kubeconfigOf(spec.clusterName, address, bundleOf(clusterCas), hooksClient),
      );
    const identifier = target.apply(ownerOf);
    this.provider = new ClusterProvider(outerName, {
      kubeconfig: this.kubeconfig,
      identifier,
      controlPlaneReady,
      stored,
    }).provider;
    const addons = new Addons(
      name,
      { ...machines, addons: parsed.addons, provider: this.provider, teardown, stored },
      child,
    );
    const nodeAddons = addons.declareNodeAddons([controlPlaneReady]);
    const rollouts = this.nodePools(name, machines, nodeAddons);
    const finalize = hooks.inEveryPlan(
      `${name}-settle`,
      "settle",
      {},
      { ...child, dependsOn: [...rollouts, ...addons.declareClusterAddons(rollouts)] },
    );
    declareProtection(outerName, {
      isOn: parsed.deletionProtection || opts.protect === true,
      cluster: this,
      provider: this.provider,
      target,
      teardown,
      stored,
      verified: verifyAfterFinalize({ target, keys: keysJson, plan, finalize }, this),
    });

    this.endpoint = network.apiAddress.apply(endpointOf);
    this.kubernetesVersion = controlPlaneReady.urn.apply(() => spec.controlPlane.kubernetesVersion);
    this.resourceGroupName = resourceDefaults.resourceGroupName;
    this.virtualNetworkId = network.virtualNetworkId;
    this.registerOutputs();
  }

  /** The pools in `poolOrder` roll one at a time, and then the others roll in parallel. */
  private nodePools(name: string, machines: MachineContext, nodeAddons: pulumi.Resource[]): pulumi.Resource[] {
    const { nodePools, poolOrder } = machines.spec;
    const rank = (pool: string): number => (poolOrder.includes(pool) ? poolOrder.indexOf(pool) : poolOrder.length);
    warnOfEngineLimit(Object.keys(nodePools).length - poolOrder.length, this);
    let after = nodeAddons;
    return Object.entries(nodePools)
      .sort(([a], [b]) => rank(a) - rank(b))
      .map(([poolName, pool]) => {
        const { rollout } = new NodePool(
          `${name}-pool-${poolName}`,
          { ...machines, poolName, pool, after },
          { parent: this, protect: false },
        );
        if (poolOrder.includes(poolName)) after = [rollout];
        return rollout;
      });
  }
}
