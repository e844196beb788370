// In the update that `baton adopt` runs, each resource that exists already is taken over, and not made again.
import * as pulumi from "@pulumi/pulumi";
import { subscriptionOf } from "../model/azure/existing-resources";
import { addressOf, ROLE_ASSIGNMENT_TYPE, type Sought } from "../model/azure/resource-ids";
import { RELEASE_TYPE } from "../model/config/addon-moves";
import type { HookTarget } from "../model/stored/hook-protocol";
import { nameIn } from "../model/stored/stack-state";
import { invokeHook } from "./hook-call";
import { valueOf } from "./outputs";
import type { Stored } from "./stored";

export interface Adopter {
  readonly target: pulumi.Output<HookTarget>;
  readonly keyring: pulumi.Output<string>;
  readonly parent: pulumi.Resource;
  /** The id of the remote vnet, by the name of the peering's resource in it. It may be in another subscription. */
  readonly remoteNetworks: Readonly<Record<string, pulumi.Input<string>>>;
}

const FIELD_MANAGER_ANNOTATION = "pulumi.com/patchFieldManager";

/** A cluster's transforms are given before it has what `adopter` returns. */
export function adoptingWhatExists(stored: Stored, adopter: () => Promise<Adopter>): pulumi.ResourceTransform {
  // Each search is a process, and an addon may have hundreds of objects.
  let turn: Promise<unknown> = Promise.resolve();
  return async ({ type, name, props, opts }) => {
    const isInCluster = type.startsWith("kubernetes:");
    if (!isInCluster && type !== ROLE_ASSIGNMENT_TYPE && !addressOf({ type, inputs: {} })) return undefined;
    if ((await stored)?.resources.some((each) => each.type === type && nameIn(each.urn) === name)) return undefined;
    const { target, keyring, parent, remoteNetworks } = await adopter();
    const remoteId = Object.hasOwn(remoteNetworks, name) && (await valueOf(pulumi.output(remoteNetworks[name])));
    const metadata = await valueOf(pulumi.output(props.metadata as pulumi.Input<pulumi.Inputs>));
    const inputs = await addressingInputsOf({ ...props, ...metadata });
    const sought: Sought = {
      type,
      inputs: remoteId ? { ...inputs, subscriptionId: subscriptionOf(remoteId) } : inputs,
    };
    const stdin = isInCluster ? await valueOf(keyring) : "";
    const call = {
      target: (await valueOf(target)) as HookTarget,
      variables: { sought: JSON.stringify(sought) },
      stdin,
    };
    const search = turn.then(() => invokeHook("find", call, { parent }));
    turn = search;
    const found = (await search).trim();
    if (!found) return undefined;
    if (!isInCluster || type === RELEASE_TYPE) return { props, opts: { ...opts, import: found } };
    // Under a new field manager, the object would conflict with what the lost state wrote, and keep all of that for good.
    const annotated = pulumi.output(props.metadata).apply((own: { annotations?: object }) => ({
      ...own,
      annotations: { ...own.annotations, [FIELD_MANAGER_ANNOTATION]: found },
    }));
    return { props: { ...props, metadata: annotated }, opts };
  };
}

/** Only these inputs are passed on, because another may be a secret. */
async function addressingInputsOf(props: pulumi.Inputs): Promise<Sought["inputs"]> {
  const named = Object.entries(props).filter(([key]) =>
    /Name$|^(apiVersion|kind|name|namespace|scope|(roleDefinition|principal)Id)$/.test(key),
  );
  return (await valueOf(pulumi.output(Object.fromEntries(named)))) as Sought["inputs"];
}
