// Keys in the simulation's world: who holds which, and what depends on each.
import { createCipheriv, pbkdf2Sync } from "node:crypto";
import { gzipSync } from "node:zlib";
import { keyIdOf } from "../../model/spec/key-rotation";
import { KEYS } from "../support/model";

const FIRST_CA = KEYS.clusterCas[0].certificate.trim();

/** A key is a line of text, and a public key is its private one without the first word. */
export function keyMakerOf({ random }) {
  const pair = (name) => ({ certificate: `${name} certificate\n`, key: `PRIVATE ${name} key\n` });
  return {
    makeAuthorities: async (_, id) => ({
      ...KEYS,
      clusterCas: [pair(`cluster ${id} ${random.id()}`)],
      tokenSeed: seedOf(id),
    }),
    makeServiceAccountKey() {
      const publicKey = `service account key ${random.id()}\n`;
      return { key: `PRIVATE ${publicKey}`, publicKey };
    },
    makeEncryptionKey: () => btoa(`PRIVATE ${random.id()}`),
    issueClientCertificate: async (_, subject) => pair(subject),
  };
}

export function seedOf(caId = "first") {
  return caId === "first" ? KEYS.tokenSeed : `${KEYS.tokenSeed} ${caId}`;
}

/** The secret files that a script writes, by their names. */
export function filesOf({ text, secrets }) {
  const written = [...text.matchAll(/\$\{(SECRET_\d+):\?\}" \| base64 -d \| store '([^']+)'/g)];
  return Object.fromEntries(written.map(([, variable, path]) => [path, atob(secrets[variable])]));
}

/** What the script that reads a node's files prints. */
export function printedFiles({ files }, { text, secrets }) {
  const paths = [...text.matchAll(/'(\/etc\/kubernetes\/[^']+)'/g)].map(([, path]) => path);
  const salt = Buffer.alloc(8);
  const derived = pbkdf2Sync(secrets.SECRET_0, salt, Number(/-iter (\d+)/.exec(text)[1]), 48, "sha256");
  const cipher = createCipheriv("aes-256-cbc", derived.subarray(0, 32), derived.subarray(32));
  const packed = gzipSync(paths.map((path) => `${files[path]}\0`).join(""));
  return `FILES ${Buffer.concat([Buffer.from("Salted__"), salt, cipher.update(packed), cipher.final()]).toString("base64")}`;
}

/** In each list the first signs, or encrypts. */
export function keysOn({ files }) {
  if (!files)
    return { cas: [FIRST_CA], tokens: [KEYS.serviceAccountKeys[0].publicKey.trim()], secrets: KEYS.encryptionKeys };
  const linesOf = (name) => files[`/etc/kubernetes/pki/${name}`].trim().split("\n");
  const { providers } = JSON.parse(files["/etc/kubernetes/encryption/config.json"]).resources[0];
  const secrets = providers.flatMap(({ secretbox }) => secretbox.keys.map(({ secret }) => secret));
  return { cas: linesOf("ca.crt"), tokens: linesOf("sa.pub"), secrets };
}

const idOfCa = (certificate) => (certificate === FIRST_CA ? "first" : certificate.split(" ")[1]);

export function servingMasters(world) {
  return [...world.vms.values()].filter(({ name }) => world.serves(name));
}

/** Whether a client with these keys and every API server trust each other. */
export function isAccepted(world, { clusterCas }) {
  const own = clusterCas.map(({ certificate }) => certificate.trim());
  return servingMasters(world).every((vm) => own.includes(keysOn(vm).cas[0]) && keysOn(vm).cas.includes(own[0]));
}

/** The CAs that a new pod is sure to get. The controller manager's leader may be on any control plane node. */
export function publishedCas(world) {
  const bundles = servingMasters(world).map((vm) => keysOn(vm).cas);
  return bundles[0]?.filter((ca) => bundles.every((bundle) => bundle.includes(ca)));
}

/** Judges that no key is missing where something still depends on it. */
export class KeyChecker {
  /** When each service account key may last have signed. */
  signedAt = new Map();
  /** Every key that has signed. */
  used = new Set();

  constructor(
    readonly world,
    readonly fail,
  ) {
    world.observers.push((line) => this.before(line));
  }

  before(line) {
    const { world } = this;
    const [, action, name] = /^(start API server|restore on) (\S+)$/.exec(line) ?? [];
    if (!action && !line.startsWith("run stop") && !line.startsWith("delete machine")) return;
    for (const { cas, tokens, secrets } of servingMasters(world).map(keysOn)) {
      this.signedAt.set(tokens[0], world.clock.now());
      for (const key of [cas[0], tokens[0], secrets[0]]) this.used.add(key);
    }
    const vm = world.vms.get(name);
    if (action === "start API server") this.apiServerStarts(vm);
    if (action !== "restore on") return;
    this.readsSecrets(vm, vm.testedSnapshot.database.encryptedWith);
    // The snapshot's pods are not the ones that ran when a key was dropped.
    for (const key of this.signedAt.keys()) if (!keysOn(vm).tokens.includes(key)) this.signedAt.delete(key);
  }

  readsSecrets(vm, encryptedWith) {
    if ([...encryptedWith].some((key) => !keysOn(vm).secrets.includes(key)))
      this.fail("keys", `${vm.name} cannot decrypt every Secret`);
  }

  apiServerStarts(vm) {
    const { world } = this;
    const own = keysOn(vm);
    this.readsSecrets(vm, world.encryptedWith);
    for (const other of servingMasters(world))
      for (const [kind, [first, ...rest]] of Object.entries(keysOn(other)))
        if (!own[kind].includes(first) || ![first, ...rest].includes(own[kind][0]))
          this.fail("keys", `${vm.name} and ${other.name} do not share their ${kind}`);
    for (const worker of world.instances.values()) {
      if (!worker.hasJoined || !world.hasKubelet(worker.name) || !world.nodes.has(worker.name)) continue;
      if (!worker.cas.includes(idOfCa(own.cas[0]))) this.fail("keys", `${worker.name} does not trust ${vm.name}`);
      if (worker.signedBy.some((ca) => !own.cas.includes(ca))) this.fail("keys", `${vm.name} refuses ${worker.name}`);
    }
    for (const pod of world.pods.values()) {
      if (pod.isMirror || pod.finished || pod.deletionDeadline !== undefined || !world.hasKubelet(pod.nodeName))
        continue;
      if (pod.cas && pod.controller?.kind !== "Job" && !pod.cas.includes(own.cas[0]))
        this.fail("keys", `the pod ${pod.name} on ${pod.nodeName} does not trust ${vm.name}`);
      for (const [key, at] of this.signedAt)
        if (!own.tokens.includes(key) && pod.createdAt < at && world.clock.now() < at + 0.8 * pod.tokenLifetime)
          this.fail("keys", `${vm.name} refuses the token of the pod ${pod.name}`);
    }
  }

  /** Whether a machine has one key of each kind, and the one for each text whose key has never signed before. */
  fits(machine, { keyRotation = {} }) {
    if (machine.scaleSet) {
      const [master] = servingMasters(this.world);
      return (
        machine.cas.join() === (master ? keysOn(master).cas.map(idOfCa).join() : "first") &&
        (!master || this.hasKey(master, keyRotation, "cas"))
      );
    }
    return ["cas", "tokens", "secrets"].every((kind) => this.hasKey(machine, keyRotation, kind));
  }

  hasKey(vm, { certificateAuthority, serviceAccountKey, encryptionKey }, kind) {
    const text = { cas: certificateAuthority, tokens: serviceAccountKey, secrets: encryptionKey }[kind];
    const [key, ...others] = keysOn(vm)[kind];
    const made = text && (this.world.madeKeys.get(`${kind} ${keyIdOf(text)}`) ?? []);
    return others.length === 0 && (!made || made.includes(key) || made.some((each) => this.used.has(each)));
  }
}

/** Notes which keys were made for which text, from what the keyring hook printed. */
export function noteKeyring({ madeKeys }, { added }) {
  const kinds = {
    cas: [added.certificateAuthority, ({ clusterCas }) => clusterCas[0].certificate.trim()],
    tokens: [added.serviceAccountKey, ({ publicKey }) => publicKey.trim()],
    secrets: [added.encryptionKey, (secret) => secret],
  };
  for (const [kind, [keys, textOf]] of Object.entries(kinds))
    for (const [id, key] of Object.entries(keys))
      madeKeys.set(`${kind} ${id}`, [...(madeKeys.get(`${kind} ${id}`) ?? []), textOf(key)]);
}
