// The keys with which a hook or a command works, and their copies outside the stack's state.
import { keyOfExisting } from "../../model/azure/existing-resources";
import { existingIdsOf } from "../../model/spec/cluster-spec";
import { seal, type SnapshotKeys, snapshotKeysOf, vaultSecretNameOf } from "../../model/stored/key-copies";
import {
  type ClusterKeys,
  clusterKeysOf,
  fingerprintOf,
  KeyMissing,
  type Keyring,
  keyringIdOf,
} from "../../model/stored/keyring";
import type { SnapshotSource } from "../../model/stored/plan";
import { type ClusterRecord, keysInUseOf } from "../../model/stored/record";
import { quote } from "../../model/util/finding";
import type { KeyVault } from "../clients/azure/key-vault";
import { asFailure, Failure } from "../support/failure";
import type { CloudContext, PlanContext } from "./context";
import { withStorage } from "./record";

/** Fails if the stack's state is from before a rotation. To go on with its keys would lock out every machine. */
export function keysInUseAmong(keyring: Keyring, record: ClusterRecord): ClusterKeys {
  try {
    const keys = clusterKeysOf(keyring, keysInUseOf(record));
    if (!record.founded || (record.keysFingerprint ?? fingerprintOf(keys)) === fingerprintOf(keys)) return keys;
  } catch (thrown) {
    if (!(thrown instanceof KeyMissing)) throw thrown;
  }
  throw new Failure(
    "keys-outdated",
    "The cluster uses a key that this stack's state does not hold, so that state is not the newest.",
    "Import the newest state. If that is lost, remove this one with pulumi stack rm --force --preserve-config, " +
      "make the stack again, and run baton adopt",
  );
}

/** To be called before any machine gets one of the plan's keys. */
export async function saveKeyCopies(context: PlanContext): Promise<void> {
  const { keys, plan, store, target } = context;
  await withStorage(context, () => store.saveKeyring(seal(keys)));
  const { keyVaultId } = existingIdsOf(plan.spec);
  if (!keyVaultId) return;
  const name = vaultSecretNameOf(target.clusterName, keyringIdOf(keys.keyring));
  const json = JSON.stringify(snapshotKeysOf(keys.keyring, plan.spec));
  await withKeyVault(context, keyVaultId, async (vault) => {
    if ((await vault.read(name)) !== json) await vault.save(name, json);
  });
}

export async function readSnapshotKeys(
  context: CloudContext,
  keyVaultId: string,
  { clusterName, keyringId }: SnapshotSource,
): Promise<SnapshotKeys> {
  const name = vaultSecretNameOf(clusterName, keyringId);
  return withKeyVault(context, keyVaultId, async (vault) => {
    try {
      return JSON.parse((await vault.read(name)) ?? "") as SnapshotKeys;
    } catch (thrown) {
      // The parser's own message would quote the secret.
      throw thrown instanceof SyntaxError ? new Error(`Its secret ${name} is missing or damaged.`) : thrown;
    }
  });
}

export async function withKeyVault<T>(
  context: CloudContext,
  id: string,
  work: (vault: KeyVault) => Promise<T>,
): Promise<T> {
  try {
    return await work(await context.openKeyVault(id));
  } catch (thrown) {
    throw new Failure(
      "key-vault",
      `${keyOfExisting("keyVaultId")} is ${quote(id)}, but that vault cannot be used. ${asFailure(thrown).message}`,
      "Correct the id, or give yourself the role Key Vault Secrets Officer on the vault and a way through its firewall",
    );
  }
}
