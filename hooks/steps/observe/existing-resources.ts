import { type ExistingFacts, keyOfExisting, subscriptionOf } from "../../../model/azure/existing-resources";
import { type ClusterSpec, existingIdsOf, poolPath } from "../../../model/spec/cluster-spec";
import { isNotKnown, NOT_KNOWN } from "../../../model/util/not-known";
import { quote } from "../../../model/util/finding";
import type { CloudContext } from "../../common/context";
import { asFailure, Failure } from "../../support/failure";

const IDENTITY_NOT_KNOWN = { tenantId: NOT_KNOWN, clientId: NOT_KNOWN, principalId: NOT_KNOWN };
const SUBNET_NOT_KNOWN = { prefix: NOT_KNOWN, routeTableId: NOT_KNOWN, hasNatGateway: true };

/** Machines cannot be declared without these facts, so one that cannot be read fails the preview. */
export async function readExisting(
  { azureInventory: { existing: reader }, target }: CloudContext,
  spec: ClusterSpec,
): Promise<ExistingFacts> {
  const ids = existingIdsOf(spec);
  const ofPools = Object.entries(spec.nodePools).flatMap(([name, { subnetId }]) =>
    subnetId ? [[`${poolPath(name)}.subnetId`, subnetId] as const] : [],
  );
  const refusal = (key: string, id: string, because: string, remedy: string): Failure =>
    new Failure("lent-resource", `${key} is ${quote(id)}, but ${because}`, remedy);
  const inOwnSubscription = (["resourceGroupId", "subnetId"] as const).map(
    (kind) => [keyOfExisting(kind), ids[kind]] as const,
  );
  for (const [key, id] of [...inOwnSubscription, ...ofPools])
    if (id && !isNotKnown(id) && subscriptionOf(id) !== target.subscriptionId.toLowerCase())
      throw refusal(
        key,
        id,
        `the provider works in subscription ${target.subscriptionId}.`,
        "Set azure-native:subscriptionId",
      );

  const read = async <T>(
    key: string,
    id: string | undefined,
    get: (id: string) => Promise<T>,
    ifNotKnown: T,
  ): Promise<T | undefined> => {
    if (id === undefined) return undefined;
    if (isNotKnown(id)) return ifNotKnown;
    return get(id).catch((thrown: unknown) => {
      const remedy = "Correct the id, or grant the role that docs/azure.md lists for it";
      throw refusal(key, id, `it cannot be read. ${asFailure(thrown).message}`, remedy);
    });
  };
  const readSubnet = (key: string, id: string | undefined): Promise<ExistingFacts["subnet"]> =>
    read(key, id, (known) => reader.subnet(known), SUBNET_NOT_KNOWN);
  const readIdentity = (
    kind: "controlPlaneIdentityId" | "kubeletIdentityId",
  ): Promise<ExistingFacts["kubeletIdentity"]> =>
    read(keyOfExisting(kind), ids[kind], (known) => reader.identity(known), IDENTITY_NOT_KNOWN);
  const [subnet, controlPlaneIdentity, kubeletIdentity, poolSubnets] = await Promise.all([
    readSubnet(keyOfExisting("subnetId"), ids.subnetId),
    readIdentity("controlPlaneIdentityId"),
    readIdentity("kubeletIdentityId"),
    Promise.all(ofPools.map(async ([key, id]) => [id, await readSubnet(key, id)])),
  ]);
  return { subnet, controlPlaneIdentity, kubeletIdentity, poolSubnets: Object.fromEntries(poolSubnets) };
}
