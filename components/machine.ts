// What control plane nodes and pools are built from.
import type { input } from "@pulumi/azure-native/types";
import * as pulumi from "@pulumi/pulumi";
import { nameOf } from "../model/azure/existing-resources";
import { type ComputeType, overridden, propertiesOf } from "../model/config/azure-overrides";
import { isAlwaysSecret } from "../model/spec/attachments";
import { poolInSlot, type Tags } from "../model/spec/cluster-spec";
import { ADMIN_USER, generationName, groupIdOf, ownerOf, TAGS } from "../model/spec/names";
import { revisionsOf } from "../model/spec/revision";
import type { HookTarget } from "../model/stored/hook-protocol";
import type { ClusterKeys } from "../model/stored/keyring";
import type { slotsIn } from "../model/stored/stack-state";
import { mapTexts } from "../model/util/text";
import type { UpdateSteps } from "./commands";
import type { ResourceDefaults } from "./foundation-context";
import type { Identities } from "./identities";
import type { Network } from "./network";
import { valueOf } from "./outputs";
import type { DeclaredPlan } from "./plan";

export interface MachineContext extends Pick<DeclaredPlan, "plan" | "setting"> {
  readonly target: pulumi.Output<HookTarget>;
  readonly keys: pulumi.Output<ClusterKeys>;
  readonly steps: UpdateSteps;
  /** What the stack's state holds in each slot. */
  readonly storedSlots: Promise<ReturnType<typeof slotsIn> | undefined>;
  readonly resourceDefaults: ResourceDefaults;
  readonly network: Network;
  readonly identities: Identities;
  /** Whether the stack file has `azureOverrides`, or had them in an update that a stage or a repair may build from. */
  readonly mayHaveOverrides: boolean;
}

export interface Generation {
  /** The name of the VM or scale set. It is new for each machine that is built, also in a repair. */
  readonly name: pulumi.Output<string>;
  readonly tags: pulumi.Output<Tags>;
  readonly sshPublicKey: pulumi.Output<string>;
  /** The options for one of the slot's Azure resources, whose type in Azure is given. */
  optionsFor(azureType: string): pulumi.CustomResourceOptions;
}

export function declareGeneration(context: MachineContext, slot: string, parent: pulumi.Resource): Generation {
  const { setting, target, keys } = context;
  const command = context.steps.hook(`${slot}-generation`, {}, { parent });
  const ownTags = setting((spec) => ({
    ...(poolInSlot(spec, slot) ?? spec.controlPlane).tags,
    [TAGS.slot]: slot,
    [TAGS.revision]: revisionsOf(spec)[slot] ?? "",
  }));
  return {
    name: command.stdout.apply((id) => generationName(slot, id)),
    tags: pulumi.all([ownTags, target]).apply(([own, known]): Tags => ({ ...own, [TAGS.owner]: ownerOf(known) })),
    sshPublicKey: pulumi
      .all([setting((spec) => spec.sshPublicKey), pulumi.unsecret(keys.keyring.sshPublicKey)])
      .apply(([own, unusable]) => own ?? unusable),
    optionsFor: (azureType) => ({ parent, transforms: [adopting(context, slot, azureType)] }),
  };
}

/** If the plan names an existing machine and the state holds another, Pulumi imports it in the place of a create. */
function adopting(
  { plan, target, storedSlots }: MachineContext,
  slot: string,
  azureType: string,
): pulumi.ResourceTransform {
  return async ({ type, props, opts }) => {
    const [machine, address] = [(await valueOf(plan))?.machines?.[slot], await valueOf(target)];
    const stored = (await storedSlots)?.get(slot)?.parts.find((part) => part.type === type);
    if (!machine || !address || nameOf(stored?.id ?? "") === machine) return undefined;
    return { props, opts: { ...opts, import: `${groupIdOf(address)}/providers/${azureType}/${machine}` } };
  };
}

/**
 * Merges the slot's `azureOverrides` into Baton's own arguments. The plan may hold other overrides than the stack file, so
 * every argument waits for it.
 */
export function withOverrides<Args extends object>(
  own: Args,
  type: ComputeType,
  { setting, mayHaveOverrides }: MachineContext,
  slot: string,
): Args {
  // A user's transformation can then still read the arguments as they are.
  if (!mayHaveOverrides) return own;
  const keepSecret = (text: string, path: readonly string[]): string =>
    isAlwaysSecret(["controlPlane", "azureOverrides", ...path]) ? (pulumi.secret(text) as never) : text;
  const overrides = valueOf(setting((spec) => (poolInSlot(spec, slot) ?? spec.controlPlane).azureOverrides)).then(
    (typed = {}) => mapTexts(typed, keepSecret),
  );
  const onceKnown = (value: unknown, merge: (known: unknown) => unknown): unknown =>
    pulumi.Output.isInstance(value) ? value.apply(merge) : merge(value);
  const merged = propertiesOf(type).map(([key]) => [
    key,
    overrides.then((known) => overridden((own as Record<string, unknown>)[key], known[key], key, onceKnown)),
  ]);
  return Object.fromEntries(merged) as Args;
}

export function linuxConfiguration(sshPublicKey: pulumi.Input<string>): input.compute.LinuxConfigurationArgs {
  return {
    disablePasswordAuthentication: true,
    ssh: { publicKeys: [{ path: `/home/${ADMIN_USER}/.ssh/authorized_keys`, keyData: sshPublicKey }] },
  };
}
