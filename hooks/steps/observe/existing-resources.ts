import {
  keyOfExisting,
  type ExistingFacts,
  type ExistingIds,
  type ExistingKind,
  subscriptionOf,
} from "../../../model/azure/existing-resources";
import { quote } from "../../../model/util/finding";
import type { CloudContext } from "../../common/context";
import { asFailure, Failure } from "../../support/failure";

/** Machines cannot be declared without these facts, so one that cannot be read fails the preview. */
export async function readExisting(
  { azureInventory: { existing: reader }, target }: CloudContext,
  ids: ExistingIds,
): Promise<ExistingFacts> {
  const refusal = (kind: ExistingKind, because: string, remedy: string): Failure =>
    new Failure("lent-resource", `${keyOfExisting(kind)} is ${quote(ids[kind])}, but ${because}`, remedy);
  for (const kind of ["resourceGroupId", "subnetId"] as const) {
    if (ids[kind] && subscriptionOf(ids[kind]) !== target.subscriptionId.toLowerCase())
      throw refusal(
        kind,
        `the provider works in subscription ${target.subscriptionId}.`,
        "Set azure-native:subscriptionId",
      );
  }
  const read = async <T>(kind: ExistingKind, get: (id: string) => Promise<T>): Promise<T | undefined> => {
    const id = ids[kind];
    return id === undefined
      ? undefined
      : get(id).catch((thrown: unknown) => {
          throw refusal(
            kind,
            `it cannot be read. ${asFailure(thrown).message}`,
            "Correct the id, or grant the role that docs/azure.md lists for it",
          );
        });
  };
  const [subnet, controlPlaneIdentity, kubeletIdentity] = await Promise.all([
    read("subnetId", (id) => reader.subnet(id)),
    read("controlPlaneIdentityId", (id) => reader.identity(id)),
    read("kubeletIdentityId", (id) => reader.identity(id)),
  ]);
  return { subnet, controlPlaneIdentity, kubeletIdentity };
}
