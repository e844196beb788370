// An identity that is deleted and made again has the same id, but another client id. Machines keep the old one, and
// Azure then refuses them everything.
import { type ClusterSpec, identityIdsOf, type IdentityUser } from "../../model/spec/cluster-spec";
import type { ClusterRecord } from "../../model/stored/record";
import { unlessNotFound } from "../clients/azure/resource-manager";
import type { CloudContext } from "./context";

/** The client id of each identity that the spec's machines sign in with, by its id. Undefined for one that is gone. */
export async function readClientIds(
  context: CloudContext,
  spec: ClusterSpec,
): Promise<Map<string, string | undefined>> {
  const ids = identityIdsOf(spec, context.target).values();
  const read = async (id: string): Promise<[string, string | undefined]> => [
    id,
    (await unlessNotFound(context.azureInventory.existing.identity(id)))?.clientId,
  ];
  return new Map(await Promise.all([...ids].map(read)));
}

export async function findLostIdentities(context: CloudContext, record: ClusterRecord): Promise<IdentityUser[]> {
  const spec = record.run?.plan.spec;
  if (!spec) return [];
  const clientIds = await readClientIds(context, spec);
  return [...identityIdsOf(spec, context.target)].flatMap(([user, id]) => {
    const live = clientIds.get(id);
    return live === undefined || live !== (record.clientIds?.[id] ?? live) ? user : [];
  });
}
