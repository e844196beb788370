// Hooks find machines by their tags. Anyone can edit a tag, so the cluster state blob and the Nodes are asked as well.
import type { ComputeResource, NodeFacts } from "../cluster/facts";
import {
  type ClusterAddress,
  computeIdOf,
  computerNamePrefixOf,
  GENERATION_LENGTH,
  ownerOf,
  poolSlot,
  TAGS,
} from "../spec/names";
import { bindingOf, type ClusterRecord } from "../stored/record";

export interface Mistagged extends Pick<ComputeResource, "kind" | "name"> {
  /** The slot that its name implies. Absent if Baton cannot have made that name. */
  readonly slot: string | undefined;
}

export function isNodeOf({ kind, name }: Pick<ComputeResource, "kind" | "name">, node: string): boolean {
  return kind === "virtualMachines" ? node === name : node.startsWith(computerNamePrefixOf(name));
}

export function slotNamedBy({ kind, name }: Pick<ComputeResource, "kind" | "name">): string | undefined {
  const label = new RegExp(`^(.+)-[a-z0-9]{${GENERATION_LENGTH}}$`).exec(name)?.[1];
  if (kind === "virtualMachineScaleSets") return label && poolSlot(label);
  return /^master-\d+$/.test(label ?? "") ? label : undefined;
}

/** Those whose tags disagree with their name, the cluster state blob or the cluster's Nodes. */
export function mistaggedAmong(
  resources: readonly ComputeResource[],
  record: Pick<ClusterRecord, "tickets">,
  nodes: Iterable<NodeFacts>,
): Mistagged[] {
  const ownNodes = [...nodes].filter(({ isMaster, pool }) => isMaster || pool !== undefined);
  return resources.flatMap((resource) => {
    const { kind, name, hasOwnerTag, slotTag } = resource;
    const slot = slotNamedBy(resource);
    const isWrong = hasOwnerTag
      ? slot === undefined || slotTag !== slot
      : slot !== undefined &&
        (bindingOf(record, slot)?.machine === name || ownNodes.some((node) => isNodeOf(resource, node.name)));
    return isWrong ? [{ kind, name, slot }] : [];
  });
}

/** A line that says what is wrong with it, and a command that fixes that. */
export function describeMistagged({ kind, name, slot }: Mistagged, address: ClusterAddress): string {
  const update = `az tag update --resource-id ${computeIdOf(address, kind, name)}`;
  const owner = `${TAGS.owner}=${ownerOf(address)}`;
  return slot
    ? `${name} belongs to this cluster, but its tags are missing or wrong: ${update} --operation Merge --tags ` +
        `${owner} ${TAGS.slot}=${slot}`
    : `${name} has this cluster's tag, but Baton did not make it: ${update} --operation Delete --tags ${owner}`;
}
