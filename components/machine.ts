// What control plane nodes and pools are built from.
import type { input } from "@pulumi/azure-native/types";
import type * as pulumi from "@pulumi/pulumi";
import type { ClusterSpec, MachineSpec } from "../model/spec/cluster-spec";
import { ADMIN_USER, generationName, ownerOf, TAGS } from "../model/spec/names";
import { revisionsOf } from "../model/spec/revision";
import type { HookTarget } from "../model/stored/hook-protocol";
import type { ClusterKeys } from "../model/stored/keys";
import type { Plan } from "../model/stored/plan";
import type { PlanHooks } from "./commands";
import type { ResourceDefaults } from "./foundation-context";
import type { Identities } from "./identities";
import type { Network } from "./network";

export interface MachineContext {
  readonly spec: ClusterSpec;
  readonly plan: pulumi.Output<Plan>;
  readonly target: pulumi.Output<HookTarget>;
  readonly keys: pulumi.Output<ClusterKeys>;
  readonly sshPublicKey: pulumi.Input<string>;
  readonly hooks: PlanHooks;
  readonly resourceDefaults: ResourceDefaults;
  readonly network: Network;
  readonly identities: Identities;
}

export interface Generation {
  /** The name of the VM or scale set. It is new at every replacement, also on a revert or a repair. */
  readonly name: pulumi.Output<string>;
  readonly tags: Record<string, pulumi.Input<string>>;
}

export interface Slot {
  readonly slot: string;
  readonly machine: MachineSpec;
}

export function declareGeneration(
  name: string,
  context: MachineContext,
  { slot, machine }: Slot,
  opts: pulumi.CustomResourceOptions,
): Generation {
  const revision = context.plan.apply(({ spec }) => revisionsOf(spec)[slot] ?? "");
  const replacementId = context.plan.apply(({ tickets }) => tickets[slot] ?? "");
  const command = context.hooks.onChange(
    `${name}-generation`,
    "generation",
    { variables: { slot }, triggers: [revision, replacementId] },
    opts,
  );
  return {
    name: command.stdout.apply((id) => generationName(slot, id)),
    tags: {
      ...machine.tags,
      [TAGS.owner]: context.target.apply(ownerOf),
      [TAGS.slot]: slot,
      [TAGS.revision]: revision,
    },
  };
}

export function linuxConfiguration(sshPublicKey: pulumi.Input<string>): input.compute.LinuxConfigurationArgs {
  return {
    disablePasswordAuthentication: true,
    ssh: { publicKeys: [{ path: `/home/${ADMIN_USER}/.ssh/authorized_keys`, keyData: sshPublicKey }] },
  };
}
