// Reading and mending a stack's exported state.
import { HOOK_VARIABLES, type HookTarget } from "../model/hook-call";
import type { ClusterKeys } from "../model/keys";
import { isMap } from "../model/text";
import type { StackState, StoredResource } from "./pulumi";

const COMMAND = "command:local:Command";
const SCALE_SET = "azure-native:compute:VirtualMachineScaleSet";

export interface StoredCluster {
  readonly target: HookTarget;
  readonly keys: ClusterKeys;
}

/** Takes a state exported with its secrets. */
export function clustersIn({ deployment: { resources = [] } }: StackState): StoredCluster[] {
  return resources
    .filter(({ type, urn }) => type === COMMAND && urn.includes("baton:index:Cluster$") && urn.endsWith("-pki"))
    .flatMap((pki) => {
      // The keys' Command ignores changes; teardown's has the current sign-in settings.
      const teardown = resources.find(({ urn }) => urn === pki.urn.replace(/-pki$/, "-teardown"));
      const target = (revealed(teardown?.inputs?.environment) as Record<string, unknown> | undefined)?.[
        HOOK_VARIABLES.target
      ];
      if (!target) return [];
      return [
        {
          target: JSON.parse(revealed(target) as string) as HookTarget,
          keys: JSON.parse(revealed(pki.outputs?.stdout) as string) as ClusterKeys,
        },
      ];
    });
}

function revealed(value: unknown): unknown {
  return isMap(value) && typeof value.plaintext === "string" ? JSON.parse(value.plaintext) : value;
}

export interface Reinstated {
  readonly state: StackState;
  readonly revision: string;
  readonly ticket: string;
}

/** The state as it was before a pool's roll began: this scale set and its generation current, and later ones forgotten. */
export function reinstateScaleSet(state: StackState, scaleSet: string): Reinstated | undefined {
  const { resources = [] } = state.deployment;
  const set = resources.find(({ type, inputs }) => type === SCALE_SET && inputs?.vmScaleSetName === scaleSet);
  const generationUrn = `${set?.urn.replace(SCALE_SET, COMMAND)}-generation`;
  const generation = resources.find(
    ({ urn, outputs }) => urn === generationUrn && scaleSet.endsWith(`-${String(outputs?.stdout)}`),
  );
  const [revision, ticket] = (generation?.inputs?.triggers ?? []) as string[];
  if (!set || !generation || !revision || !ticket) return undefined;
  const kept = resources.flatMap((resource) => {
    if (resource === set || resource === generation) return [{ ...resource, delete: undefined }];
    return resource.urn === set.urn || resource.urn === generationUrn ? [] : [resource];
  });
  return { state: { ...state, deployment: { ...state.deployment, resources: kept } }, revision, ticket };
}

/**
 * Whether an operation that a kill cut short can simply be forgotten. Hooks find a half-made machine by its tags, and
 * Kubernetes objects are applied again; anything else that was being created in Azure would block its own name.
 */
export function isForgettable(operation: string, { type }: StoredResource): boolean {
  return operation !== "creating" || !type.startsWith("azure-native:") || /:compute:|:NetworkInterface$/.test(type);
}
