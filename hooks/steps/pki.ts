// The `pki` hook, which gives a stack its keys, once.
import { clusterOfAnotherState } from "../../model/rules/foundation";
import type { Keyring } from "../../model/stored/keyring";
import type { FirstKeys } from "../../model/stored/keys";
import type { ClusterRecord } from "../../model/stored/record";
import type { CloudContext } from "../common/context";
import { findRecord } from "../common/record";
import { Failure } from "../support/failure";
import { recoverKeyring } from "./recover-keyring";

export async function makeFirstKeys(context: CloudContext, stack: string): Promise<FirstKeys> {
  const record = await findRecord(context);
  // New keys would lock out every machine.
  if (record?.founded) throw keysMissing(context, record, stack);
  return (await context.keyMaker()).makeKeys(context.clock.now());
}

export async function adoptKeys(context: CloudContext): Promise<Keyring> {
  const record = await findRecord(context);
  if (record?.founded) return recoverKeyring(context, record);
  const { subscriptionId, clusterName, resourceGroupName } = context.target;
  throw new Failure(
    "no-cluster",
    `Subscription ${subscriptionId} has no cluster ${clusterName} in the group ${resourceGroupName}.`,
    "Set baton:clusterName and azure-native:subscriptionId as they were. To build a new cluster, run pulumi up",
  );
}

export function keysMissing({ target }: CloudContext, { run }: ClusterRecord, stack: string | undefined): Failure {
  const { cause, remedy } = clusterOfAnotherState(target.clusterName, stack, run?.plan.stack);
  return new Failure("keys-missing", cause, remedy);
}
