// Gets a living cluster's keys back from its control plane nodes, for a stack that has lost its state.
import { createPublicKey, randomBytes } from "node:crypto";
import { CA_FILES, type EncryptionConfiguration, SERVICE_ACCOUNT_KEY_FILE } from "../../model/boot/key-files";
import { ENCRYPTION_CONFIG } from "../../model/boot/kubeadm";
import { filesIn, readFilesScript } from "../../model/boot/read-files";
import { kindsChanged, kindsOn } from "../../model/spec/key-rotation";
import { unseal } from "../../model/stored/key-copies";
import type { EncryptionKey, Keyring } from "../../model/stored/keyring";
import { type KeyPair, KEYS_FORMAT } from "../../model/stored/keys";
import { type ClusterRecord, keysInUseOf } from "../../model/stored/record";
import { startOf } from "../../model/update/outage";
import { lastLines } from "../../model/util/text";
import type { CloudContext } from "../common/context";
import { listJoinedVms } from "../common/machines";
import { withStorage } from "../common/record";
import { asFailure, Failure } from "../support/failure";

type Read = (...paths: string[]) => Promise<string[]>;

export async function recoverKeyring(context: CloudContext, record: ClusterRecord): Promise<Keyring> {
  const location = record.run?.plan.spec.location ?? "";
  const reasons: string[] = [];
  const vms = await listJoinedVms(context, record);
  for (const { name } of vms.filter(({ stopped }) => !stopped)) {
    const read: Read = async (...paths) => {
      const password = randomBytes(32).toString("hex");
      const options = { name: "keys", location, once: false } as const;
      const { succeeded, output } = await context.cloud.runScript(name, readFilesScript(paths, password), options);
      if (!succeeded) throw new Error(lastLines(output).join(" "));
      return filesIn(output, password);
    };
    context.progress.note(`reading the keys from ${name}`);
    try {
      return await keyringFrom(context, record, read);
    } catch (thrown) {
      reasons.push(`${name}: ${asFailure(thrown).message}`);
    }
  }
  const [start] = startOf(vms, context.target).commands ?? [];
  throw new Failure(
    "keys-not-recovered",
    `No control plane node gave the cluster's keys. ${reasons.join(" ") || "None is running."}`,
    start
      ? `Start those that are off: ${start}`
      : "If none can, restore a snapshot into a new stack with baton restore --from",
  );
}

async function keyringFrom(context: CloudContext, record: ClusterRecord, read: Read): Promise<Keyring> {
  const [configuration = "", key = ""] = await read(ENCRYPTION_CONFIG, SERVICE_ACCOUNT_KEY_FILE);
  const encryptionKeys = encryptionKeysIn(configuration);
  const sealed = await withStorage(context, () => context.store.readKeyring());
  const [opened] = encryptionKeys.flatMap((each) => (sealed && unseal(sealed, each)) ?? []);
  if (opened) return opened;
  // A cluster that has had no update since an earlier release has no sealed keyring, and only its first keys.
  const [first] = encryptionKeys;
  if (!first || kindsChanged(undefined, keysInUseOf(record)).some((kind) => kindsOn(false).includes(kind)))
    throw new Error("Its encryption keys do not open keyring.json, beside the cluster state blob.");
  const { unusableSshKey, withHooksCredentials } = await context.keyMaker();
  const files = await read(...Object.values(CA_FILES).flatMap((path) => [`${path}.crt`, `${path}.key`]));
  const pairAt = (index: number): [KeyPair] => [{ certificate: files[index] ?? "", key: files[index + 1] ?? "" }];
  const cas = { clusterCas: pairAt(0), etcdCas: pairAt(2), frontProxyCas: pairAt(4) };
  return {
    formatVersion: KEYS_FORMAT,
    ...(await withHooksCredentials(cas, context.clock.now())),
    serviceAccountKeys: [{ key, publicKey: createPublicKey(key).export({ type: "spki", format: "pem" }).toString() }],
    encryptionKeys: [first.secret],
    sshPublicKey: unusableSshKey(),
  };
}

function encryptionKeysIn(configuration: string): EncryptionKey[] {
  try {
    const { resources } = JSON.parse(configuration) as EncryptionConfiguration;
    return resources.flatMap(({ providers }) => providers.flatMap(({ secretbox }) => secretbox.keys));
  } catch {
    // The parser's own message would quote the keys.
    throw new Error(`${ENCRYPTION_CONFIG} is not as Baton wrote it.`);
  }
}
