import type { Provider } from "@pulumi/kubernetes/provider";
import * as pulumi from "@pulumi/pulumi";
import { parseStack } from "../model/config/parse";
import { withYamlMistakes } from "../model/config/yaml-mistakes";
import { binaryVersionOf, shapeOf } from "../model/spec/cluster-spec";
import { defaultClusterName, endpointOf, ownerOf, poolSlot } from "../model/spec/names";
import { clusterKeysOf, type Keyring } from "../model/stored/keyring";
import { CLUSTER_TYPE, slotsIn } from "../model/stored/stack-state";
import { CLUSTER_ADDONS_STEP, NODE_ADDONS_STEP, ROLLOUT_STEP } from "../model/update/order";
import { describeRefusal, errorsIn, quote } from "../model/util/finding";
import { Addons } from "./addons";
import type { Dependency } from "./addons/parts";
import { declaredAddonsOf, reviewOfAddons } from "./addons/review";
import { type Adopter, importingWhatExists } from "./adoption";
import { outputsOnceVerified, readValues } from "./applied-values";
import type { ClusterArgs } from "./args";
import { UpdateSteps } from "./commands";
import { projectFiles, requestedRestore, requestedStage, secretSettings, stackFiles } from "./config";
import { ControlPlane } from "./control-plane";
import { declareFoundation } from "./foundation";
import { requirePosixShell } from "./hook-call";
import { providersKubeconfig, usersKubeconfig } from "./kubeconfigs";
import { NodePool } from "./node-pool";
import { valueOf } from "./outputs";
import { declareKeys } from "./pki";
import { declarePlan } from "./plan";
import { declareProtection } from "./protection";
import { ClusterProvider } from "./provider";
import { guardAgainstReplacement } from "./replacements";
import { deleteNothingUnless } from "./run";
import { findStored } from "./stored";
import { targetOf, withKnownIds } from "./target";
import { verifyAfterFinalize } from "./verify";

/** A self-managed Kubernetes cluster on Azure. Change `kubernetesVersion` to upgrade it. */
export class Cluster extends pulumi.ComponentResource {
  /** A kubeconfig with the role cluster-admin, until `keyRotation.kubeconfig` revokes it. It is a secret. */
  readonly kubeconfig: pulumi.Output<string>;
  /** Give it to any other Kubernetes provider for this cluster, so that a new `kubeconfig` replaces nothing. */
  readonly clusterIdentifier: pulumi.Output<string>;
  readonly endpoint: pulumi.Output<string>;
  /** The version that every API server reports. */
  readonly kubernetesVersion: pulumi.Output<string>;
  /** The issuer for federated credentials. Undefined unless `workloadIdentity` is enabled. */
  readonly oidcIssuerUrl: pulumi.Output<string | undefined>;
  readonly resourceGroupName: pulumi.Output<string>;
  readonly virtualNetworkId: pulumi.Output<string>;
  /** For your own Kubernetes resources. They wait until every API server is at the declared version. */
  readonly provider: Provider;

  constructor(name: string, args: ClusterArgs, opts: pulumi.ComponentResourceOptions = {}) {
    requirePosixShell();
    const location = args.location ?? new pulumi.Config("azure-native").get("location");
    const typed = { ...args, location, clusterName: args.clusterName ?? defaultClusterName(name) };
    const parsed = parseStack(typed, projectFiles);
    const [file, project] = stackFiles();
    const secrets = secretSettings(file);
    const errors = errorsIn(withYamlMistakes("findings" in parsed ? parsed.findings : [], file, project));
    if ("findings" in parsed || errors.length > 0)
      throw new pulumi.RunError(
        secrets.reduce((text, secret) => text.replaceAll(quote(secret), "[secret]"), describeRefusal(errors)),
      );
    const stored = findStored(name, parsed, opts);
    // The component waits for that check too, because a second URN in the state would make a later alias fail.
    const checked = stored.then((): pulumi.Resource[] => []);
    const { spec } = parsed;
    const request = requestedStage(spec.clusterName);
    const remoteNetworks = Object.fromEntries(
      Object.entries(parsed.peerings).map(([own, { remoteVirtualNetworkId: id }]) => [
        `${name}-${own}-reverse`,
        id as pulumi.Input<string>,
      ]),
    );
    const adopter: Adopter = () => ({ target, keyring: keys.keyring, parent: this, remoteNetworks });
    // A cluster that has lost its quorum as well as its state can only be adopted by its restore.
    const adopts = request?.purpose === "adopt" || requestedRestore(spec.clusterName) !== undefined;
    const transforms = adopts ? [importingWhatExists(stored, adopter)] : [];
    super(CLUSTER_TYPE, name, {}, pulumi.mergeOptions(opts, { dependsOn: checked, transforms }));
    // Updates replace and delete these, so the cluster's `protect` must not reach them.
    const child = { parent: this, protect: false };
    // Resources outside the component use this name, because the component's name alone may not be unique.
    const outerName = spec.clusterName === defaultClusterName(name) ? name : `${name}-${spec.clusterName}`;

    const known = withKnownIds(parsed);
    const target = targetOf(known, this);
    const guard = guardAgainstReplacement(name, `${outerName}-refuse-replacement`, stored);
    const keys = declareKeys(name, { target, rotation: spec.keyRotation, guard, stored }, this);
    const declaredAddons = declaredAddonsOf(parsed, known, target, stored);
    const declared = declarePlan(
      name,
      {
        spec: known,
        peerings: parsed.peerings,
        target,
        keys,
        secrets,
        stored,
        addons: declaredAddons,
        values: readValues(typed, parsed.addons),
      },
      this,
    );
    const { plan, setting, planCommand } = declared;
    const { resourceDefaults, network, identities, teardown, issuerUrl } = declareFoundation(
      name,
      parsed,
      target,
      declared,
      guard,
      this,
    );

    const repair = request?.purpose === "repair" ? request : undefined;
    const shape = repair?.shape ?? shapeOf(spec);
    const steps = new UpdateSteps(name, shape, target, declared.hookInput, plan, declared.isNew);
    const variables = { plan: pulumi.jsonStringify(plan) };
    steps.hook("preflight", { variables }, { ...child, dependsOn: [teardown, planCommand] });
    const machines = {
      plan,
      setting,
      target,
      keys: plan.apply((made) =>
        keys.keyring.apply((json) => clusterKeysOf(JSON.parse(json) as Keyring, made.spec.keys)),
      ),
      steps,
      storedSlots: stored.then((found) => found && slotsIn(found)),
      resourceDefaults,
      network,
      identities,
    };
    const { controlPlaneReady } = new ControlPlane(name, machines, child);

    // It has no rights until that step has bound its role.
    this.kubeconfig = pulumi.secret(controlPlaneReady.urn.apply(() => usersKubeconfig(keys, plan, network.apiAddress)));
    this.clusterIdentifier = target.apply(ownerOf);
    this.provider = new ClusterProvider(outerName, {
      kubeconfig: providersKubeconfig(keys, declared, network.apiAddress),
      identifier: this.clusterIdentifier,
      controlPlaneReady,
      plan,
      stored,
    }).provider;
    const review = reviewOfAddons(declaredAddons, declared.previewResult);
    const addons = new Addons(
      name,
      { ...machines, spec, addons: parsed.addons, provider: this.provider, teardown, stored, review },
      child,
    );
    // A repair's targets leave the addons out, and the engine lets nothing wait for one that it has not created.
    const addAddons = (step: string, declare: (after: Dependency[]) => Dependency[]): void =>
      void steps.add(step, (after) => {
        const own = declare(after);
        return repair ? after : own;
      });
    addAddons(NODE_ADDONS_STEP, (after) => addons.declareNodeAddons(after));
    const pools = shape.pools.map((pool) => new NodePool(name, poolSlot(pool), machines, child));
    const joined = (parts: pulumi.Output<string>[]): pulumi.Output<string> =>
      pulumi.all(parts).apply((all) => all.join());
    steps.hook(
      ROLLOUT_STEP,
      {
        variables: { machine: joined(pools.map((pool) => pool.scaleSetName)) },
        machineId: joined(pools.map((pool) => pool.scaleSetId)),
      },
      child,
    );
    addAddons(CLUSTER_ADDONS_STEP, (after) => addons.declareClusterAddons(after));
    const finalize = steps.hook("settle", {}, child);
    const verified = verifyAfterFinalize({ target, keys: keys.keyring, plan, finalize }, this);
    const protection = declareProtection(outerName, {
      isOn: parsed.deletionProtection || opts.protect === true,
      cluster: this,
      provider: this.provider,
      target,
      teardown,
      stored,
      verified,
    });
    deleteNothingUnless(valueOf(protection.urn));

    this.endpoint = network.apiAddress.apply(endpointOf);
    this.kubernetesVersion = controlPlaneReady.urn.apply(() =>
      setting(({ stage, controlPlane }) => stage?.addonsVersion ?? binaryVersionOf(controlPlane)),
    );
    this.oidcIssuerUrl = issuerUrl;
    this.resourceGroupName = resourceDefaults.resourceGroupName;
    this.virtualNetworkId = network.virtualNetworkId;
    this.registerOutputs(outputsOnceVerified(declared.appliedValues, verified, stored));
  }
}
