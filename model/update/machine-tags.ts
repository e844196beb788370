// Hooks find machines by their tags. Anyone can edit a tag, so the cluster state blob and the Nodes are asked as well.
import type { ComputeResource, NodeFacts } from "../cluster/facts";
import {
  type ClusterAddress,
  computeIdOf,
  computerNamePrefixOf,
  GENERATION_ALPHABET,
  GENERATION_LENGTH,
  generationOf,
  ownerOf,
  poolOfSlot,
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

function slotNamedBy({ kind, name }: ComputeResource): string | undefined {
  const label = new RegExp(`^(.+)-[a-z0-9]{${GENERATION_LENGTH}}$`).exec(name)?.[1];
  if (kind === "virtualMachineScaleSets") return label && poolSlot(label);
  return /^master-\d+$/.test(label ?? "") ? label : undefined;
}

// A machine that is half made, or on its way out, is in no binding and may have no Node. Only its name is left.
function looksLikeBatons(
  { name, isUnclaimed, slotTag }: ComputeResource,
  slot: string,
  record: Pick<ClusterRecord, "tickets">,
): boolean {
  const hasOwnSuffix = [...generationOf(name)].every((character) => GENERATION_ALPHABET.includes(character));
  return isUnclaimed === true && hasOwnSuffix && (!poolOfSlot(slot) || slotTag === slot || slot in record.tickets);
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
    const isKnown = (named: string): boolean =>
      bindingOf(record, named)?.machine === name ||
      ownNodes.some((node) => isNodeOf(resource, node.name)) ||
      looksLikeBatons(resource, named, record);
    const isWrong = hasOwnerTag ? slot === undefined || slotTag !== slot : slot !== undefined && isKnown(slot);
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
