// Builders for the model's tests. Each gives a healthy value, so that a test states only what is special.
import assert from "node:assert/strict";
import fc from "fast-check";
import { parseStack } from "../../model/config/parse";
import { addonImages } from "../../model/kubernetes/images";
import { autoscalerTagsOf } from "../../model/spec/autoscaler-tags";
import { masterSlotsOf } from "../../model/spec/cluster-spec";
import { generationName, poolSlot } from "../../model/spec/names";
import { clusterKeysOf } from "../../model/stored/keyring";
import { revisionsOf } from "../../model/spec/revision";
import { emptyRecord } from "../../model/stored/record";
import { makePlan } from "../../model/update/make-plan";
import { DAY } from "../../model/util/time";

export const NOW = Date.parse("2026-01-15T12:00:00Z");
export const LONG_AGO = NOW - 30 * DAY;
const HEALTHY = { state: "healthy" };
export const UNHEALTHY = { state: "unhealthy", reason: "it is unwell" };
export const BROKEN = { state: "broken", reason: "it is beyond help" };

/** Checks a property with a fixed seed. Set SEED to try another. */
export function check(property, numRuns = 200) {
  fc.assert(property, { seed: Number(process.env.SEED ?? 1), numRuns });
}

export function aPool(keys = {}) {
  return { vmSize: "Standard_D4ds_v5", count: 2, ...keys };
}

export function stackKeys(keys = {}) {
  return {
    location: "westeurope",
    clusterName: "prod",
    kubernetesVersion: "1.35.9",
    nodePools: { apps: aPool() },
    ...keys,
  };
}

/** The stack keys for one pool, `apps`, with these keys. */
export function withPool(keys) {
  return { nodePools: { apps: aPool(keys) } };
}

/** A project's files, by their paths. */
export function filesOf(texts = {}) {
  const list = (path) => Object.keys(texts).filter((name) => name === path || name.startsWith(`${path}/`));
  return {
    read: (path) => texts[path] ?? assert.fail("no such file"),
    list,
    modeOf: (path) => (path in texts ? 0o755 : undefined),
  };
}

export function aSpec(keys = {}, texts = {}) {
  const parsed = parseStack(stackKeys(keys), filesOf(texts));
  assert.deepEqual(parsed.findings, undefined);
  return parsed.spec;
}

export function aNode(facts = {}) {
  return {
    name: "node",
    createdAt: LONG_AGO,
    kubeletVersion: "1.35.9",
    address: "10.20.0.4",
    ready: "yes",
    readyChangedAt: LONG_AGO,
    notReadyReason: "",
    routed: true,
    cordoned: false,
    taintKeys: [],
    labels: {},
    annotations: {},
    pool: undefined,
    isMaster: false,
    hasDrainMarkers: false,
    cordonedFor: undefined,
    isExcluded: false,
    attachedVolumes: 0,
    ...facts,
  };
}

export function aPod(facts = {}) {
  return {
    namespace: "shop",
    name: "web-1",
    uid: "uid-1",
    labels: { app: facts.controller?.name ?? "web" },
    nodeName: "node",
    controller: { apiVersion: "apps/v1", kind: "ReplicaSet", name: "web" },
    isDetached: false,
    isMirror: false,
    image: "example.com/web:1.0.0",
    createdAt: LONG_AGO,
    tokenLifetime: 3_607_000,
    phase: "Running",
    finished: false,
    ready: true,
    readyChangedAt: LONG_AGO,
    restarts: 0,
    state: "Running",
    detail: undefined,
    deletionDeadline: undefined,
    gracePeriod: 30_000,
    finalizers: [],
    drainLabel: undefined,
    runsToCompletion: false,
    isSafeToEvict: false,
    priority: 0,
    isStorageDriver: false,
    hasEmptyDir: false,
    claims: [],
    persistentClaims: [],
    hasInlineDisk: false,
    hostPaths: [],
    nodeSelector: {},
    requiredTerms: undefined,
    tolerations: [],
    keepsApartBy: [],
    needsOtherPods: false,
    spreads: [],
    requests: { cpu: 0, memory: 0, pods: 1 },
    limits: { cpu: 0, memory: 0 },
    ...facts,
  };
}

export function someSurroundings(parts = {}) {
  return { daemonSets: new Set(), volumes: new Map(), services: [], quotas: [], policySelectors: [], ...parts };
}

export function aService(app, facts = {}) {
  return { namespace: "shop", name: app, selector: { app }, hasLocalTraffic: false, isDependedOn: false, ...facts };
}

export function aBudget(app, expectedPods, desiredHealthy, facts = {}) {
  return {
    namespace: "shop",
    name: app,
    selector: { matchLabels: { app } },
    demand: `minAvailable: ${desiredHealthy}`,
    countsPods: true,
    guardsUnready: true,
    expectedPods,
    desiredHealthy,
    currentHealthy: expectedPods,
    disruptionsAllowed: expectedPods - desiredHealthy,
    ...facts,
  };
}

export function aDaemonPod(daemonSet, facts = {}) {
  return aPod({
    namespace: "kube-system",
    name: `${daemonSet}-x`,
    controller: { kind: "DaemonSet", name: daemonSet },
    tolerations: [{ operator: "Exists" }],
    ...facts,
  });
}

export function aMachine(facts = {}) {
  return {
    name: "node",
    slot: "pool-apps",
    size: "Standard_D4ds_v5",
    provisioning: "succeeded",
    stopped: false,
    createdAt: LONG_AGO,
    ...facts,
  };
}

export function anEtcdStatus(facts = {}) {
  return { version: "3.6.17", leaderId: "id-leader", errors: [], size: 2 ** 20, ...facts };
}

export function aMember(name, facts = {}) {
  return { id: `id-${name}`, name, isLearner: false, status: anEtcdStatus(), ...facts };
}

export function aWorker(name, facts = {}) {
  return {
    ...aMachine({ name }),
    scaleSet: "apps-bbbbb",
    instanceId: "0",
    node: aNode({ name }),
    health: HEALTHY,
    empty: false,
    ...facts,
  };
}

export function aMaster(name, slot, { kubernetesVersion, binaryVersion, etcdVersion } = aSpec().controlPlane) {
  const servers = ["kube-apiserver", "kube-controller-manager", "kube-scheduler"];
  const versions = {
    ...(binaryVersion && { emulated: kubernetesVersion }),
    kubelet: kubernetesVersion,
    ...Object.fromEntries(servers.map((key) => [key, binaryVersion ?? kubernetesVersion])),
    etcd: etcdVersion,
  };
  const node = aNode({ name, isMaster: true, kubeletVersion: kubernetesVersion });
  return { ...aMachine({ name, slot }), tags: {}, node, health: HEALTHY, isServing: true, versions };
}

/**
 * A fresh observation of a cluster that runs just this spec. Its name suffix is "bbbbb", and its replacement ids are
 * "first".
 */
export function anUpToDateCluster(spec = aSpec(), machineIn = (slot) => generationName(slot, "bbbbb")) {
  const masters = masterSlotsOf(spec).map((slot) => aMaster(machineIn(slot), slot, spec.controlPlane));
  const workers = Object.entries(spec.nodePools).flatMap(
    ([pool, { count, kubernetesVersion, vmSize: size, nodeLabels, nodeAnnotations = {} }]) =>
      Array.from({ length: count }, (_, index) => {
        const slot = poolSlot(pool);
        const name = `${machineIn(slot)}-${index}`;
        const node = aNode({
          name,
          pool,
          kubeletVersion: kubernetesVersion,
          labels: nodeLabels,
          annotations: nodeAnnotations,
        });
        return aWorker(name, { slot, size, scaleSet: machineIn(slot), instanceId: String(index), node });
      }),
  );
  const tickets = Object.entries(revisionsOf(spec)).map(([slot, revision]) => [
    slot,
    { value: "first", machine: machineIn(slot), revision, proved: true },
  ]);
  const images = Object.entries(addonImages(spec.controlPlane.kubernetesVersion, spec.componentVersions));
  return {
    record: {
      ...emptyRecord("owner", "203.0.113.10"),
      founded: true,
      hasNodeAddons: true,
      masterCount: masters.length,
      tickets: Object.fromEntries(tickets),
      run: {
        plan: JSON.parse(JSON.stringify(makePlan({ spec, nonce: "first" }, undefined))),
        stage: "settled",
        startedAt: LONG_AGO,
      },
    },
    masters,
    members: masters.map(({ name }) => aMember(name)),
    scaleSets: Object.entries(spec.nodePools).map(([name, pool]) => ({
      name: machineIn(poolSlot(name)),
      slot: poolSlot(name),
      tags: autoscalerTagsOf(spec.clusterName, name, pool),
      capacity: pool.count,
    })),
    workers,
    observedAt: NOW,
    mistagged: [],
    lostIdentities: [],
    strayNodes: [],
    looseNics: [],
    detachedPods: [],
    addons: Object.fromEntries(images.map(([name, image]) => [name, { image, podsBehind: 0 }])),
  };
}

/** What a plan records as running in a healthy cluster that was built from these stack keys. */
export function runningOf(keys = {}, facts = {}) {
  const spec = aSpec(keys);
  const cluster = anUpToDateCluster(spec);
  cluster.record.run.stage = "started";
  return { ...makePlan({ spec, nonce: "second" }, cluster).running, ...facts };
}

/** Fakes for the cluster's keys. Every secret holds "PRIVATE". */
export function someKeys() {
  const pair = (name) => ({ certificate: `${name} certificate\n`, key: `PRIVATE ${name} key\n` });
  return {
    formatVersion: 1,
    clusterCas: [pair("cluster")],
    etcdCas: [pair("etcd")],
    frontProxyCas: [pair("front proxy")],
    serviceAccountKeys: [{ key: "PRIVATE service account key\n", publicKey: "service account public key\n" }],
    encryptionKeys: ["PRIVATEencryptionKey"],
    hooksClient: pair("hooks"),
    hooksEtcdClient: pair("hooks etcd"),
    tokenSeed: "PRIVATE seed",
    sshPublicKey: "ssh-rsa AAAA",
  };
}

const SETTING = { apiAddress: "203.0.113.10", subnetPrefix: "10.20.0.0/17", cloud: "public" };

export function aMasterBoot(spec = aSpec()) {
  const machine = { name: "master-0-bbbbb", address: "10.20.0.4" };
  return { spec, machine, ...SETTING, cloudConfig: "{}", keys: clusterKeysOf(someKeys(), spec.keys) };
}

export function aWorkerBoot(spec = aSpec()) {
  return {
    spec,
    poolName: "apps",
    pool: spec.nodePools.apps,
    scaleSet: "apps-bbbbb",
    ...SETTING,
    keys: someKeys(),
  };
}

export const KEYS = someKeys();
