// A stack file as a reader has it: as text, with secrets that cannot be decrypted.
import { CLOUDS, cloudNamed } from "../azure/clouds";
import { groupOf } from "../azure/existing-resources";
import { withPodCidr } from "../spec/pod-range";
import { type CheckInput, checkStackFile, specIn } from "../commands/check";
import { describePath } from "../spec/key-paths";
import type { Declaration } from "../config/parse";
import { isSecure, STAND_IN } from "../config/secure-values";
import { configOf } from "../config/stack-file";
import { RULES } from "../rules";
import { detach, isAlwaysSecret, isSalted, mayBeSecret } from "../spec/attachments";
import { type ClusterSpec, existingIdsOf } from "../spec/cluster-spec";
import { keysOfNewCluster } from "../spec/key-rotation";
import { resourceGroupNameOf } from "../spec/names";
import { revisionsOf } from "../spec/revision";
import type { HookTarget } from "../stored/hook-protocol";
import type { ClusterRecord } from "../stored/record";
import { error, errorsIn, type Finding, quote } from "../util/finding";
import { mapTexts, valueAt } from "../util/text";
import { PUBLIC_SALT } from "./published-record";

export interface Proposal extends Pick<Declaration, "spec" | "peerings" | "isPodCidrUnset"> {
  readonly target: HookTarget;
  /** Of how the file is written. The rules are left to the report, which knows what runs. */
  readonly warnings: readonly Finding[];
}

type Variables = Readonly<Record<string, string | undefined>>;
type Refusal = { readonly findings: readonly Finding[] };

const [SUBSCRIPTION, ENVIRONMENT] = ["azure-native:subscriptionId", "azure-native:environment"];

export function proposalIn(input: CheckInput, variables: Variables): Proposal | Refusal {
  const warnings = checkStackFile(input).filter(({ rule }) => !RULES.some(({ name }) => name === rule));
  const parsed = specIn(input.file, input);
  if ("findings" in parsed || errorsIn(warnings).length > 0) return { findings: warnings };
  const { spec, peerings, isPodCidrUnset } = parsed;
  const target = targetOf(spec, input, variables);
  return "findings" in target ? target : { spec, peerings, isPodCidrUnset, target, warnings };
}

/** The file says which cluster is meant. Only the variables say who signs in, and where the sign-in is sent. */
function targetOf(spec: ClusterSpec, input: CheckInput, variables: Variables): HookTarget | Refusal {
  const config = configOf(input.file, input.project);
  const given = (key: string): unknown => (isSecure(config[key]) ? undefined : config[key]);
  const refusal = (key: string, message: string): Refusal => ({ findings: [error("sign-in", key, message)] });
  const subscriptionId = given(SUBSCRIPTION) ?? variables.ARM_SUBSCRIPTION_ID;
  if (typeof subscriptionId !== "string" || !/^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/i.test(subscriptionId))
    return refusal(
      SUBSCRIPTION,
      `The subscription is ${subscriptionId ? quote(subscriptionId) : "not set"}, but a review needs its id. Set ` +
        `ARM_SUBSCRIPTION_ID, or ${SUBSCRIPTION} without --secret.`,
    );
  const typed = variables.ARM_ENVIRONMENT || variables.AZURE_ENVIRONMENT || "public";
  const [cloud, inFile] = [cloudNamed(typed), given(ENVIRONMENT)];
  if (!cloud)
    return refusal(
      "",
      `ARM_ENVIRONMENT is ${quote(typed)}, but Baton knows no such cloud. Set one of: ${Object.keys(CLOUDS).join(", ")}.`,
    );
  if (typeof inFile === "string" && cloudNamed(inFile) !== cloud)
    return refusal(
      ENVIRONMENT,
      `${ENVIRONMENT} is ${quote(inFile)}, but this review signs in to the cloud ${cloud}. Set ARM_ENVIRONMENT to match.`,
    );
  const { resourceGroupId } = existingIdsOf(spec);
  return {
    subscriptionId,
    resourceGroupName: resourceGroupId ? groupOf(resourceGroupId) : resourceGroupNameOf(spec.clusterName),
    clusterName: spec.clusterName,
    stack: input.stackName,
    signIn: {},
    cloud,
    ...(resourceGroupId && { isGroupLent: true }),
  };
}

/** The keys that are part of a template hash, and whose value a reader cannot compare with the cluster's. */
export function hiddenKeysIn(spec: ClusterSpec): string[] {
  const keys: string[] = [];
  mapTexts(spec, (text, path) => {
    if (isAlwaysSecret(path) || (isSalted(path) && text === STAND_IN.text)) keys.push(describePath(path));
    return text;
  });
  return [...(hidesSshKey(spec) ? ["baton:sshPublicKey"] : []), ...keys];
}

export function hidesSshKey({ sshPublicKey }: ClusterSpec): boolean {
  return sshPublicKey === STAND_IN.sshPublicKey;
}

/**
 * The spec in the form of a published one, so that the two compare. Each secret is taken to be what it was. Where nothing
 * is published, `keyOnMachines` stands for a secret SSH key.
 */
export function comparableSpecOf(
  proposal: Pick<Proposal, "spec" | "isPodCidrUnset">,
  record: ClusterRecord | undefined,
  keyOnMachines?: string,
): ClusterSpec {
  const typed = withPodCidr(
    proposal.spec,
    proposal.isPodCidrUnset ? record?.run?.plan.spec.network.podCidr : undefined,
  );
  const { spec: detached, attachments } = detach(typed, Object.values(STAND_IN), PUBLIC_SALT);
  if (!record) return detached;
  const { run } = record;
  if (!run) {
    // Nothing says which keys the machines have, so each rotation that the file names is taken to be finished.
    const [keys, sshPublicKey] = [keysOfNewCluster(typed.keyRotation), keyOnMachines ?? typed.sshPublicKey];
    return { ...detached, revisions: revisionsOf({ ...typed, keys, sshPublicKey }) };
  }
  return mapTexts(detached, (text, path) => {
    if (!mayBeSecret(path) || !Object.hasOwn(attachments, text)) return text;
    const former = valueAt(run.plan.spec, path);
    return typeof former === "string" ? former : text;
  });
}
