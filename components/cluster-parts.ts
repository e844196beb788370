// Everything that a cluster is made of, in the order of an update.
import { setTimeout } from "node:timers/promises";
import type { Provider } from "@pulumi/kubernetes/provider";
import * as pulumi from "@pulumi/pulumi";
import { binaryVersionOf, shapeOf } from "../model/spec/cluster-spec";
import { endpointOf, ownerOf, poolSlot } from "../model/spec/names";
import type { AppliedValues } from "../model/stored/applied-values";
import { clusterKeysOf, type Keyring } from "../model/stored/keyring";
import { bundleOf } from "../model/stored/keys";
import { slotsIn } from "../model/stored/stack-state";
import { CLUSTER_ADDONS_STEP, NODE_ADDONS_STEP, ROLLOUT_STEP } from "../model/update/order";
import { Addons } from "./addons";
import type { Dependency } from "./addons/parts";
import { declaredAddonsOf, reviewOfAddons } from "./addons/review";
import type { Adopter } from "./adoption";
import { readValues } from "./applied-values";
import type { ClusterOutputs } from "./cluster-outputs";
import { UpdateSteps } from "./commands";
import { requestedStage } from "./config";
import { ControlPlane } from "./control-plane";
import type { Declared } from "./declaration";
import { declareFoundation } from "./foundation";
import type { Names } from "./foundation-context";
import type { Identity } from "./identities";
import { providersKubeconfig, usersKubeconfig } from "./kubeconfigs";
import { NodePool } from "./node-pool";
import { valueOf } from "./outputs";
import { declareKeys } from "./pki";
import { declarePlan } from "./plan";
import { declareProtection } from "./protection";
import type { ClusterProviderArgs } from "./provider";
import { guardAgainstReplacement } from "./replacements";
import type { Stored } from "./stored";
import { targetOf } from "./target";
import { verifyAfterFinalize } from "./verify";

/** In milliseconds. If it takes longer, the preview is only slower. */
const TIME_TO_SEND_AN_INVOKE = 20;

export interface Parts {
  readonly outputs: ClusterOutputs;
  readonly ofProvider: ClusterProviderArgs;
  readonly adopter: Adopter;
  /** The last resource to be registered. */
  readonly protection: pulumi.Resource;
  /** Resolves once this update has found the cluster as declared. */
  readonly verified: Promise<AppliedValues | undefined>;
}

export interface PartsContext extends Names {
  readonly cluster: pulumi.ComponentResource & { readonly provider: Provider };
  readonly stored: Stored;
  readonly subscriptionId: pulumi.Output<string>;
  readonly isProtected: boolean;
  /** What a resource outside the component takes from the cluster's options. */
  readonly outerOptions: pulumi.ResourceOptions;
}

export async function declareParts(declaration: Declared, context: PartsContext): Promise<Parts> {
  const { spec, peerings, secrets, findings } = declaration;
  const { name, outerName, cluster, stored } = context;
  // Updates replace and delete these, so the cluster's `protect` must not reach them.
  const child = { parent: cluster, protect: false };
  const target = targetOf(spec, context.subscriptionId, child);
  const guard = guardAgainstReplacement(name, `${outerName}-refuse-replacement`, stored);
  const keys = declareKeys(name, { target, rotation: spec.keyRotation, guard, stored }, cluster);
  const declaredAddons = declaredAddonsOf(declaration, target, stored);
  const values = readValues(declaration.keys, declaration.addons);
  const planArgs = { spec, peerings, target, keys, secrets, stored, addons: declaredAddons, values, findings };
  const declared = declarePlan(name, planArgs, cluster);
  const { plan, setting, planCommand } = declared;
  // The rest keeps this process busy for most of a second. So the hook that observes the cluster is started first.
  await valueOf(keys.known).catch(() => undefined);
  await setTimeout(TIME_TO_SEND_AN_INVOKE);
  const { resourceDefaults, network, identities, teardown, issuerUrl } = declareFoundation(
    { name, outerName, declaration, target, declared, guard, stored },
    cluster,
  );

  const request = requestedStage(spec.clusterName);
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
    mayHaveOverrides: declaration.mayHaveOverrides,
  };
  const { controlPlaneReady } = new ControlPlane(name, machines, child);

  const { provider } = cluster;
  const review = reviewOfAddons(declaredAddons, declared.previewResult);
  const addonsArgs = { ...machines, spec, addons: declaration.addons, provider, teardown, stored, review };
  const addons = new Addons(name, addonsArgs, child);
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
  const verified = verifyAfterFinalize({ target, keys: keys.keyring, plan, runId: declared.runId, finalize }, cluster);
  const isOn = declaration.deletionProtection || context.isProtected;
  const protectionArgs = { isOn, cluster, provider, target, teardown, stored, verified };

  const identifier = target.apply(ownerOf);
  const remoteNetworks = Object.entries(peerings).map(([own, peering]) => [
    `${name}-${own}-reverse`,
    peering.remoteVirtualNetworkId,
  ]);
  const kubeconfig = providersKubeconfig(keys, declared, network.apiAddress);
  return {
    ofProvider: { kubeconfig, identifier, controlPlaneReady, plan },
    adopter: { target, keyring: keys.keyring, parent: cluster, remoteNetworks: Object.fromEntries(remoteNetworks) },
    protection: declareProtection(outerName, protectionArgs, context.outerOptions),
    verified: verified.then(() => valueOf(declared.appliedValues)),
    outputs: {
      // It has no rights until that step has bound its role.
      kubeconfig: controlPlaneReady.urn.apply(() => usersKubeconfig(keys, plan, network.apiAddress)),
      clusterIdentifier: identifier,
      endpoint: network.apiAddress.apply(endpointOf),
      certificateAuthority: pulumi.unsecret(machines.keys.apply(({ clusterCas }) => bundleOf(clusterCas))),
      kubernetesVersion: controlPlaneReady.urn.apply(() =>
        setting(({ stage, controlPlane }) => stage?.addonsVersion ?? binaryVersionOf(controlPlane)),
      ),
      oidcIssuerUrl: issuerUrl,
      resourceGroupName: resourceDefaults.resourceGroupName,
      virtualNetworkId: network.virtualNetworkId,
      subnetId: network.subnetId,
      networkSecurityGroupId: network.securityGroupId,
      routeTableId: network.routeTableId.apply((id) => id ?? ""),
      outboundIpAddress: network.outboundAddress ?? pulumi.output(""),
      controlPlaneIdentity: shown(identities.controlPlane),
      kubeletIdentity: identities.kubelet ? shown(identities.kubelet) : pulumi.output(undefined),
    },
  };
}

function shown({ id, clientId, principalId, tenantId }: Identity): ClusterOutputs["controlPlaneIdentity"] {
  return pulumi.output({ id, clientId, principalId, tenantId });
}
