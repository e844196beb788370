// Real keys, from their making to their recovery from a control plane node's files.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { X509Certificate } from "node:crypto";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { keysInUseAmong } from "../../../hooks/common/keys";
import * as pki from "../../../hooks/common/pki";
import { extendKeyring } from "../../../hooks/steps/keyring";
import { recoverKeyring } from "../../../hooks/steps/recover-keyring";
import { keyFiles } from "../../../model/boot/key-files";
import { keyIdOf, keysAheadOf } from "../../../model/spec/key-rotation";
import { keyringIdsAmong, seal, snapshotKeysOf, unseal, vaultSecretNameOf } from "../../../model/stored/key-copies";
import { clusterKeysOf, fingerprintOf, keyringIdOf, lineOfCa, linesOfEveryCa } from "../../../model/stored/keyring";
import { Case } from "../../simulation/case";
import { aSpec, NOW } from "../../support/model";

const FIRST = pki.makeKeys(NOW);
const all = (text) => ({ certificateAuthority: text, serviceAccountKey: text, encryptionKey: text });

function worldWith(keys = undefined) {
  const world = new Case();
  const { run } = world.record;
  world.record = { ...world.record, run: { ...run, plan: { ...run.plan, spec: { ...run.plan.spec, keys } } } };
  world.context.keyMaker = async () => pki;
  return world;
}

/** Runs Run Commands with the real bash and OpenSSL, on a folder with a node's files. Gives what they printed. */
function withNode(t, world, keys) {
  const [root, outputs] = [mkdtempSync(join(tmpdir(), "node-")), []];
  t.after(() => rmSync(root, { recursive: true }));
  for (const [path, content] of Object.entries(keyFiles(keys))) {
    mkdirSync(dirname(root + path), { recursive: true });
    writeFileSync(root + path, content);
  }
  world.context.cloud.runScript = async (_, { text, secrets }) => {
    writeFileSync(
      join(root, "script"),
      text.replace(/\/(etc\/kubernetes|var\/lib\/baton)/g, `${root}$&`).replaceAll("/var/log", root),
    );
    outputs.push(execFileSync("bash", [join(root, "script")], { env: secrets, encoding: "utf8" }));
    return { succeeded: true, output: outputs.at(-1).slice(-4096) };
  };
  return outputs;
}

test("a text's keys are made once, and a dropped CA leaves only the line that its snapshots hold", async () => {
  const once = await extendKeyring(worldWith().context, await FIRST, all("a"));
  assert.deepEqual(await extendKeyring(worldWith().context, once, all("a")), once);
  const onA = keysAheadOf(all("a"), undefined, true).at(-1);
  const twice = await extendKeyring(worldWith(onA).context, once, all("b"));
  const onB = keysAheadOf(all("b"), onA, true).at(-1);
  const { added, ...rest } = await extendKeyring(worldWith(onB).context, twice, all("a"));
  const [a, b] = [keyIdOf("a"), keyIdOf("b")];
  assert.deepEqual(
    Object.values(added)
      .map(Object.keys)
      .map((ids) => ids.sort()),
    [[b], [b], [a, b].sort()],
  );
  assert.ok(linesOfEveryCa({ ...rest, added }).includes(lineOfCa(once.added.certificateAuthority[a])));
});

test("the kubeconfig's user is in no group", async () => {
  const { kubeconfigs } = await extendKeyring(worldWith().context, await FIRST, {});
  assert.equal(new X509Certificate(kubeconfigs["first/first"].certificate).subject, "CN=baton:kubeconfig:first");
});

test("a state that lacks a key in use, or has another for the same text, is refused", async () => {
  const [own, other] = [
    await extendKeyring(worldWith().context, await FIRST, all("a")),
    await extendKeyring(worldWith().context, await FIRST, all("a")),
  ];
  const [keys] = keysAheadOf(all("a"), undefined, true);
  const world = worldWith(keys);
  world.record = { ...world.record, keysFingerprint: fingerprintOf(clusterKeysOf(own, keys)) };
  assert.equal(keysInUseAmong(own, world.record).clusterCas.length, 2);
  for (const keyring of [await FIRST, other])
    await assert.rejects(extendKeyring(world.context, keyring, all("a")), { kind: "keys-outdated" });
});

test("a sealed keyring comes back whole through a node of the stage before, and no key is in the output", async (t) => {
  const keyring = await extendKeyring(worldWith().context, await FIRST, all("a"));
  const [, using, dropped] = keysAheadOf(all("a"), undefined, true);
  const world = worldWith(dropped);
  world.sealedKeyring = seal(clusterKeysOf(keyring, dropped));
  const outputs = withNode(t, world, clusterKeysOf(keyring, using));
  assert.deepEqual(await recoverKeyring(world.context, world.record), keyring);
  assert.doesNotMatch(outputs.join() + JSON.stringify(world.sealedKeyring), /PRIVATE|secretbox/);

  const [old, now] = clusterKeysOf(keyring, using).encryptionKeys.toReversed();
  assert.equal(unseal(world.sealedKeyring, old), undefined);
  assert.equal(unseal(world.sealedKeyring, { ...old, name: now.name }), undefined);
  world.sealedKeyring = undefined;
  await assert.rejects(recoverKeyring(world.context, world.record), { kind: "keys-not-recovered" });
});

test("without one, a cluster that has never rotated gets its first keys back from a node's files", async (t) => {
  const [first, world] = [await FIRST, worldWith()];
  const outputs = withNode(t, world, clusterKeysOf(first, undefined));
  const recovered = await recoverKeyring(world.context, world.record);
  for (const part of ["clusterCas", "etcdCas", "frontProxyCas", "serviceAccountKeys", "encryptionKeys"])
    assert.deepEqual(recovered[part], first[part]);
  assert.equal(keyringIdOf(recovered), keyringIdOf(first));
  assert.ok(
    new X509Certificate(recovered.hooksClient.certificate).checkIssued(
      new X509Certificate(first.clusterCas[0].certificate),
    ),
  );
  assert.ok(outputs.every(({ length }) => length < 3500));
});

test("the vault gets every encryption key and no other, under a name that no other cluster matches", async () => {
  const keyring = await extendKeyring(worldWith().context, await FIRST, all("a"));
  const copy = snapshotKeysOf(keyring, aSpec());
  assert.deepEqual(
    copy.encryptionKeys.map(({ name }) => name),
    ["key1", `key-${keyIdOf("a")}`],
  );
  assert.doesNotMatch(JSON.stringify(copy), /PRIVATE/);
  const id = keyringIdOf(keyring);
  const names = ["prod", "prod-weu", `prod-${id}`].map((name) => vaultSecretNameOf(name, id));
  assert.deepEqual(keyringIdsAmong([...names, "baton-prod-password"], "prod"), [id]);
});
