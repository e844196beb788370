// Another cluster's snapshots, whose keys are in this stack's key vault.
import { existingIdRule, isIdOfKind } from "../model/azure/existing-resources";
import { readSnapshotKeys, withKeyVault } from "../hooks/common/keys";
import type { KeptSnapshot } from "../hooks/clients/azure/snapshot-store";
import { holdsOneOf } from "../hooks/control-plane/etcd-snapshot";
import { Failure } from "../hooks/support/failure";
import { existingIdsOf } from "../model/spec/cluster-spec";
import { keyringIdsAmong } from "../model/stored/key-copies";
import type { SnapshotSource } from "../model/stored/plan";
import { quote } from "../model/util/finding";
import { lastRunOf, type Session } from "./session";

export interface SourceOptions {
  /** The id of its container. */
  readonly from?: string;
  readonly clusterName?: string;
}

type Found = KeptSnapshot & { readonly from: SnapshotSource };

/** Oldest first. A snapshot that several clusters of this name may have taken is listed for each of them. */
export async function listSnapshotsFrom(
  session: Session,
  { from = "", clusterName = "" }: SourceOptions,
): Promise<Found[]> {
  const { context } = session;
  if (!isIdOfKind("containerId", from))
    throw new Failure("invalid-value", `--from is ${quote(from)}, but ${existingIdRule("containerId")}`);
  const keyringIds = keyringIdsAmong(
    await withKeyVault(context, vaultOf(session), (vault) => vault.names()),
    clusterName,
  );
  if (keyringIds.length === 0)
    throw new Failure(
      "no-keys",
      `The vault in baton:keyVaultId holds no keys of a cluster named ${quote(clusterName)}.`,
      "Correct --cluster-name, or set baton:keyVaultId to that cluster's vault and run pulumi up",
    );
  const lists = keyringIds.map(async (keyringId) => {
    const source = { containerId: from.toLowerCase(), clusterName, keyringId };
    return (await context.snapshotsOf(source).list()).map((kept) => ({ ...kept, from: source }));
  });
  return (await Promise.all(lists)).flat().sort((a, b) => a.takenAt - b.takenAt);
}

/** Fails unless the snapshot is whole, the vault has its keys, and its Services fit this cluster. */
export async function findSnapshotFrom(session: Session, name: string, options: SourceOptions): Promise<Found> {
  const { context } = session;
  for (const kept of (await listSnapshotsFrom(session, options)).filter((each) => each.name === name)) {
    const { linesOfCas, serviceCidr } = await readSnapshotKeys(context, vaultOf(session), kept.from);
    if (!(await holdsOneOf(await context.snapshotsOf(kept.from).read(name), linesOfCas))) continue;
    const own = lastRunOf(session).plan.spec.network.serviceCidr;
    if (own === serviceCidr) return kept;
    throw new Failure(
      "other-service-range",
      `baton:network.serviceCidr is ${quote(own)}, but the snapshot's Services have their addresses in ${serviceCidr}.`,
      "That key cannot change, so build a new stack with the snapshot's range",
    );
  }
  throw new Failure(
    "no-snapshot",
    `That container has no snapshot ${name} whose keys the vault holds for ${options.clusterName}.`,
    `See baton snapshot --list --from ${options.from} --cluster-name ${options.clusterName}`,
  );
}

function vaultOf(session: Session): string {
  const { keyVaultId } = existingIdsOf(lastRunOf(session).plan.spec);
  if (keyVaultId) return keyVaultId;
  throw new Failure(
    "no-keys",
    "Another cluster's snapshot needs that cluster's keys, and this stack has no baton:keyVaultId.",
    "Set it to that cluster's vault, and run pulumi up",
  );
}
