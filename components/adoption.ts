// In the update that `baton adopt` runs, each resource that exists already is imported in the place of a create.
import { local } from "@pulumi/command";
import * as pulumi from "@pulumi/pulumi";
import { subscriptionOf } from "../model/azure/existing-resources";
import { addressOf, ROLE_ASSIGNMENT_TYPE, type Sought } from "../model/azure/resource-ids";
import { RELEASE_TYPE } from "../model/config/addon-moves";
import { HOOK_VARIABLES, hookCommand, type HookTarget } from "../model/stored/hook-protocol";
import { nameIn } from "../model/stored/stack-state";
import { searchPath } from "./hook-call";
import { valueOf } from "./outputs";
import type { Stored } from "./stored";

/** A cluster's transforms are given before it has any of these. */
export type Adopter = () => {
  readonly target: pulumi.Output<HookTarget>;
  readonly keyring: pulumi.Output<string>;
  readonly parent: pulumi.Resource;
  /** The id of the remote vnet, by the name of the peering's resource in it. It may be in another subscription. */
  readonly remoteNetworks: Readonly<Record<string, pulumi.Input<string>>>;
};

export function importingWhatExists(stored: Stored, adopter: Adopter): pulumi.ResourceTransform {
  return async ({ type, name, props, opts }) => {
    const canBeFound = [ROLE_ASSIGNMENT_TYPE, RELEASE_TYPE].includes(type) || addressOf({ type, inputs: {} });
    if (!canBeFound || (await stored)?.resources.some((each) => each.type === type && nameIn(each.urn) === name))
      return undefined;
    const { target, keyring, parent, remoteNetworks } = adopter();
    const remoteId = Object.hasOwn(remoteNetworks, name) && (await valueOf(pulumi.output(remoteNetworks[name])));
    const inputs = {
      ...(await addressingInputsOf(props)),
      ...(remoteId && { subscriptionId: subscriptionOf(remoteId) }),
    };
    const sought: Sought = { type, inputs };
    const { stdout } = await local.run(
      {
        command: hookCommand("find"),
        environment: {
          [HOOK_VARIABLES.target]: JSON.stringify(await valueOf(target)),
          [HOOK_VARIABLES.sought]: JSON.stringify(sought),
          ...searchPath(),
        },
        stdin: type === RELEASE_TYPE ? await valueOf(keyring) : "",
        logging: local.Logging.None,
      },
      { parent },
    );
    return stdout.trim() ? { props, opts: { ...opts, import: stdout.trim() } } : undefined;
  };
}

/** Only these inputs are passed on, because another may be a secret. */
async function addressingInputsOf(props: pulumi.Inputs): Promise<Sought["inputs"]> {
  const named = Object.entries(props).filter(([key]) =>
    /Name$|^(name|namespace|scope|(roleDefinition|principal)Id)$/.test(key),
  );
  return (await valueOf(pulumi.output(Object.fromEntries(named)))) as Sought["inputs"];
}
