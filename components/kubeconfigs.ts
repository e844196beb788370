import * as pulumi from "@pulumi/pulumi";
import { useOf, wantedKeyOf } from "../model/spec/key-rotation";
import { holdsOutdatedSlot } from "../model/spec/revision";
import { clusterKeysOf, KeyMissing, type Keyring, kubeconfigIdOf } from "../model/stored/keyring";
import { bundleOf, kubeconfigOf } from "../model/stored/keys";
import type { Plan } from "../model/stored/plan";
import { keysInUseOf } from "../model/stored/record";
import { isKnown } from "./outputs";
import type { DeclaredKeys } from "./pki";
import type { DeclaredPlan } from "./plan";

/** The output `kubeconfig`. Its rights come from a ClusterRoleBinding, so a change to that revokes it. */
export function usersKubeconfig(
  { keyring: json }: DeclaredKeys,
  plan: pulumi.Output<Plan>,
  apiAddress: pulumi.Output<string>,
): pulumi.Output<string> {
  const known = pulumi.all([json, plan, apiAddress]) as pulumi.Output<[string, Plan, string]>;
  return known.apply(([text, { spec }, address]) => {
    const keyring = JSON.parse(text) as Keyring;
    const use = useOf(spec.keys, "certificateAuthority");
    // Once every API server trusts the new CA, its certificate is handed out. That one lasts through the later stages.
    const wanted = wantedKeyOf(spec.keyRotation, "certificateAuthority", use);
    const ca = use.ids.includes(wanted) && !holdsOutdatedSlot(spec) ? wanted : use.ids[0];
    const pair = keyring.kubeconfigs?.[kubeconfigIdOf(ca, useOf(spec.keys, "kubeconfig").ids[0])];
    if (!pair) throw new KeyMissing("The stack's state lacks the certificate of the output kubeconfig.");
    return kubeconfigOf(spec.clusterName, address, bundleOf(clusterKeysOf(keyring, spec.keys).clusterCas), pair);
  });
}

/** The provider signs in as the hooks do. A preview that adds a key still reaches the cluster, with the present ones. */
export function providersKubeconfig(
  keys: DeclaredKeys,
  { plan, previewResult }: DeclaredPlan,
  apiAddress: pulumi.Output<string>,
): pulumi.Output<string> {
  const seen = previewResult.apply(({ observation }) => observation && keysInUseOf(observation.record));
  const inUse = plan.apply(async ({ spec }) => ((await isKnown(keys.keyring)) ? spec.keys : seen));
  const json = keys.known.apply((known) => known || keys.keyring);
  return pulumi.all([json, inUse, plan, apiAddress]).apply(([text, used, { spec }, address]) => {
    const { clusterCas, hooksClient } = clusterKeysOf(JSON.parse(text) as Keyring, used as Plan["spec"]["keys"]);
    return kubeconfigOf(spec.clusterName, address, bundleOf(clusterCas), hooksClient);
  });
}
