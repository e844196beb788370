import { FIRST_KEY, type KeyKind, keyIdOf, type KeyRotation, useOf, wantedKeyOf } from "../../model/spec/key-rotation";
import { authoritiesIn, kubeconfigIdOf, kubeconfigUserOf, type Keyring, lineOfCa } from "../../model/stored/keyring";
import type { KeyPair } from "../../model/stored/keys";
import { keysInUseOf } from "../../model/stored/record";
import type { CloudContext } from "../common/context";
import { keysInUseAmong } from "../common/keys";
import { findRecord } from "../common/record";

/**
 * The `keyring` hook. It adds a key for each new text of `baton:keyRotation`, and removes those that have been dropped.
 * The result is in the stack's state before any machine gets one of its keys.
 */
export async function extendKeyring(context: CloudContext, before: Keyring, rotation: KeyRotation): Promise<Keyring> {
  const { issueClientCertificate, makeAuthorities, makeEncryptionKey, makeServiceAccountKey } =
    await context.keyMaker();
  const record = await findRecord(context);
  const [inUse, now] = [record?.founded ? keysInUseOf(record) : undefined, context.clock.now()];
  // A key that is in use must never be made again under the same id.
  if (record?.founded) keysInUseAmong(before, record);
  const isDropped = (kind: KeyKind, id: string): boolean =>
    useOf(inUse, kind).former.includes(id) && !useOf(inUse, kind).ids.includes(id);
  const extend = async <Key>(
    kind: KeyKind,
    held: Readonly<Record<string, Key>> = {},
    make: (id: string) => Key | Promise<Key>,
  ): Promise<Record<string, Key>> => {
    const text = rotation[kind];
    const id = text === undefined ? undefined : keyIdOf(text);
    const all = id === undefined || id in held || isDropped(kind, id) ? held : { ...held, [id]: await make(id) };
    return Object.fromEntries(
      Object.entries(all).filter(([each]) => kind === "encryptionKey" || !isDropped(kind, each)),
    );
  };
  const added = {
    certificateAuthority: await extend("certificateAuthority", before.added?.certificateAuthority, (id) =>
      makeAuthorities(now, id),
    ),
    serviceAccountKey: await extend("serviceAccountKey", before.added?.serviceAccountKey, makeServiceAccountKey),
    encryptionKey: await extend("encryptionKey", before.added?.encryptionKey, makeEncryptionKey),
  };
  const removed = Object.entries(before.added?.certificateAuthority ?? {})
    .filter(([id]) => !(id in added.certificateAuthority))
    .map(([, authorities]) => lineOfCa(authorities));
  const keyring = { ...before, added, removedCas: [...(before.removedCas ?? []), ...removed] };

  const ofKubeconfig = useOf(inUse, "kubeconfig");
  const users = new Set([ofKubeconfig.ids[0], wantedKeyOf(rotation, "kubeconfig", ofKubeconfig)]);
  const kubeconfigs: Record<string, KeyPair> = {};
  for (const authorityId of [FIRST_KEY, ...Object.keys(added.certificateAuthority)]) {
    const ca = authoritiesIn(keyring, authorityId)?.clusterCas[0];
    if (!ca || isDropped("certificateAuthority", authorityId)) continue;
    for (const user of users) {
      const id = kubeconfigIdOf(authorityId, user);
      kubeconfigs[id] =
        before.kubeconfigs?.[id] ?? (await issueClientCertificate(ca, `CN=${kubeconfigUserOf(user)}`, now));
    }
  }
  return { ...keyring, kubeconfigs };
}
