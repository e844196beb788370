// Edits of a stack's exported state.
import { COMMAND_TYPE, type StackState, type StoredResource } from "../model/stored/stack-state";

const SCALE_SET = "azure-native:compute:VirtualMachineScaleSet";

export interface Reinstated {
  readonly state: StackState;
  readonly revision: string;
  readonly replacementId: string;
}

/**
 * Returns the state as it was before a pool's roll began. This scale set and its generation Command are current again,
 * and the later ones are dropped.
 */
export function reinstateScaleSet(state: StackState, scaleSet: string): Reinstated | undefined {
  const { resources = [] } = state.deployment;
  const set = resources.find(({ type, inputs }) => type === SCALE_SET && inputs?.vmScaleSetName === scaleSet);
  const generationUrn = `${set?.urn.replace(SCALE_SET, COMMAND_TYPE)}-generation`;
  const generation = resources.find(
    ({ urn, outputs }) => urn === generationUrn && scaleSet.endsWith(`-${String(outputs?.stdout)}`),
  );
  const [revision, replacementId] = (generation?.inputs?.triggers ?? []) as string[];
  if (!set || !generation || !revision || !replacementId) return undefined;
  const kept = resources.flatMap((resource) => {
    if (resource === set || resource === generation) return [{ ...resource, delete: undefined }];
    return resource.urn === set.urn || resource.urn === generationUrn ? [] : [resource];
  });
  return { state: { ...state, deployment: { ...state.deployment, resources: kept } }, revision, replacementId };
}

/**
 * Whether an interrupted operation can be dropped from the state. Hooks find a half-created machine by its tags, and
 * Kubernetes objects are applied again. Any other Azure resource that was being created would block its own name.
 */
export function isForgettable(operation: string, { type }: StoredResource): boolean {
  return operation !== "creating" || !type.startsWith("azure-native:") || /:compute:|:NetworkInterface$/.test(type);
}
