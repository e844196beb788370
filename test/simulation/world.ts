// Azure, Kubernetes and etcd in memory. It starts empty, and changes only through the clients and through faults.
import { STATIC_PODS } from "../../model/kubernetes/static-pods";
import { isNewer } from "../../model/kubernetes/versions";
import { labelsAfter, taintsAfter } from "../../model/cluster/node-changes";
import { AWAITS_LABELS, ownerOf, poolOfSlot } from "../../model/spec/names";
import { SECOND } from "../../model/util/time";
import { aNode, aPod } from "../support/model";
import { removePod } from "./applications";
import { VirtualClock } from "./clock";
import { runControllers } from "./controllers";
import { keysOn, publishedCas, servingMasters } from "./keys";
import { Random } from "./random";

export const TARGET = {
  subscriptionId: "00000000-0000-0000-0000-00000000000a",
  resourceGroupName: "baton-prod",
  clusterName: "prod",
  stack: "prod",
  signIn: {},
  cloud: "public",
};
export const CLOUD = {
  tenantId: "tenant",
  identityClientId: "client",
  subnetId: "/subscriptions/sub/resourceGroups/group/providers/Microsoft.Network/virtualNetworks/vnet/subnets/nodes",
  subnetPrefix: "10.20.0.0/17",
  securityGroupName: "nodes",
};
export const API_ADDRESS = "203.0.113.10";

/** The version as which a control plane node stores. `version` is its kubelet's. */
export function servedVersionOf({ version, binaryVersion = version, emulatedMinor }) {
  return !emulatedMinor ? binaryVersion : version.startsWith(`${emulatedMinor}.`) ? version : `${emulatedMinor}.0`;
}

export class World {
  clock = new VirtualClock();
  /** Every change that a process asked for, in order. */
  log = [];
  /** The processes' progress lines. */
  lines = [];
  /** Each is told of a change just before it happens, and may hold it up or make it fail. */
  observers = [];
  processes = new Set();
  /** The checker of what processes say, if there is one. */
  claims;
  faults = {
    /** The name of a Run Command. */
    failingScript: undefined,
    /** A static or DaemonSet pod that is never ready on a new machine. */
    crashingPod: undefined,
    /** An `application` whose pods crash `onMachinesAfter` that time. */
    crashing: undefined,
    /** The stage at which the user's health check fails. */
    failingCheck: undefined,
    damagesSnapshots: false,
    failsCreates: false,
    workersFailToBoot: false,
    workersNeverRegister: false,
    podUnseenByWatch: undefined,
    evictionRetryAfter: undefined,
    detachRefusal: undefined,
    /** For how long Azure's lists lack what it has just made. */
    listLag: 0,
    /** The next so many writes take effect, and their replies are lost. */
    lostReplies: 0,
    throttledUntil: 0,
    storageDownUntil: 0,
    /** Until then some process cannot reach Azure Storage. */
    cutOffUntil: 0,
    /** The API serves, but no operator's computer gets through to it. */
    blocksApi: false,
  };

  vms = new Map();
  scaleSets = new Map();
  instances = new Map();
  nics = new Map();
  /** What else is in the resource group. */
  others = [];
  /** The addresses behind the load balancers of Services. */
  backends = new Set();
  /** Where Azure puts the next instances. */
  zonesToCome = [];
  /** The control plane's managed identity. Undefined while there is none. */
  clientId;
  scripts = new Map();

  record;
  lease;
  baselines = new Map();
  workloadBaseline;
  sealedKeyring;
  savedLogs = new Map();
  /** Each run's lines, oldest first. */
  journal = new Map();
  kubernetesEvents = [];
  /** The pods that Baton has evicted or deleted, by uid. */
  stoppedPods = new Map();
  snapshots = new Map();

  members = [];
  leaderId;
  /** The newest version of an API server that has run on today's database. */
  newestWriter;
  /** The keys with which some Secret of that database is encrypted. */
  encryptedWith = new Set();
  /** By the kind of key and the id of its text. */
  madeKeys = new Map();
  nodes = new Map();
  pods = new Map();
  objects = new Map();
  /** By name. The built-in ones have an image. */
  addons = {};
  volumes = new Map();
  budgets = [];
  /** Each application's controller, by name. */
  applications = new Map();
  podsMade = 0;
  /** The Services, volumes and so on that a hand-written case has. */
  surroundings = {};
  /** What watches show while they lag. */
  frozen;
  watchers = new Map();

  /** With `timing`, calls take time, and a silent kubelet is noticed only after a while. */
  constructor(
    readonly random = new Random(0),
    readonly timing = { call: 0, nodeGrace: 0 },
  ) {}

  async act(line, actor = undefined) {
    for (const observer of this.observers) await observer(line, actor);
    this.log.push(line);
  }

  machine(name) {
    return this.vms.get(name) ?? this.instances.get(name);
  }

  machines() {
    return [...this.vms.values(), ...this.instances.values()];
  }

  instancesOf(scaleSet) {
    return [...this.instances.values()].filter((instance) => instance.scaleSet === scaleSet);
  }

  podsOn(node) {
    return [...this.pods.values()].filter(({ nodeName }) => nodeName === node);
  }

  tagsFor(slot, revision) {
    return { "baton-cluster": ownerOf(TARGET), "baton-slot": slot, "baton-revision": revision };
  }

  /** `template` is what Pulumi gave it: its size and, for a scale set, its kubelet's version. */
  addVm(name, slot, { revision = "", ...template } = {}, createdAt = this.clock.now()) {
    const tags = this.tagsFor(slot, revision);
    const vm = {
      name,
      slot,
      tags,
      createdAt,
      state: "Succeeded",
      stopped: false,
      clientId: this.clientId,
      ...template,
    };
    this.vms.set(name, vm);
    return vm;
  }

  addScaleSet(name, slot, { revision = "", ...template } = {}, createdAt = this.clock.now()) {
    this.scaleSets.set(name, { name, slot, tags: this.tagsFor(slot, revision), createdAt, template, made: 0 });
  }

  addInstance(scaleSet, state = "Succeeded") {
    const set = this.scaleSets.get(scaleSet);
    const instanceId = String(set.made++);
    const [name, zone, createdAt] = [`${scaleSet}-${instanceId}`, this.zonesToCome.shift(), this.clock.now()];
    this.instances.set(name, {
      name,
      slot: set.slot,
      scaleSet,
      instanceId,
      zone,
      createdAt,
      state,
      stopped: false,
      ...set.template,
    });
    return this.instances.get(name);
  }

  destroy(name) {
    this.vms.delete(name);
    this.instances.delete(name);
    this.nics.delete(name);
    this.loseKubelet(name);
  }

  powerOff(name) {
    this.machine(name).stopped = true;
    this.loseKubelet(name);
  }

  powerOn(name) {
    Object.assign(this.machine(name), { stopped: false, isKubeletDown: false, poweredOnAt: this.clock.now() });
    this.clock.after(10 * SECOND, () => this.restartKubelet(name));
  }

  /** Kubernetes notices after the grace period. */
  loseKubelet(name) {
    const notice = () => this.hasKubelet(name) || this.markUnknown(name);
    if (this.timing.nodeGrace > 0) this.clock.after(this.timing.nodeGrace, notice);
    else notice();
    this.reconcile();
  }

  /** Its kubelet stops, while the machine runs on. */
  silence(name) {
    if (this.machine(name)) this.machine(name).isKubeletDown = true;
    this.loseKubelet(name);
  }

  markUnknown(name) {
    const node = this.nodes.get(name);
    if (!node || node.ready === "unknown") return;
    Object.assign(node, { ready: "unknown", readyChangedAt: this.clock.now() });
    for (const pod of this.podsOn(name)) Object.assign(pod, { ready: false, readyChangedAt: this.clock.now() });
    this.changed(name);
  }

  /** A kubelet that starts registers its Node, if there is none. */
  restartKubelet(name) {
    const [machine, node] = [this.machine(name), this.nodes.get(name)];
    if (!machine?.hasJoined || !this.hasKubelet(name)) return;
    if (!node) return this.isServing() ? this.register(machine) : undefined;
    if (node.ready !== "yes") Object.assign(node, { ready: "yes", readyChangedAt: this.clock.now() });
    for (const pod of this.podsOn(name)) {
      if (pod.deletionDeadline !== undefined) removePod(this, pod);
      else if (pod.state === "Running") pod.ready = !pod.finished;
      // A restored snapshot may tell of a crash whose cause has gone.
      else if (pod.state === "CrashLoopBackOff" && !this.faults.crashingPod && !this.faults.crashing)
        Object.assign(pod, this.startOf(pod.name));
    }
    this.reconcile(name);
  }

  // A control plane node's kubelet talks only to its own API server.
  hasKubelet(name) {
    const machine = this.machine(name);
    if (!machine || machine.stopped || machine.isKubeletDown) return false;
    return machine.scaleSet !== undefined || machine.runsApiServer === true;
  }

  addPod(nodeName, facts = {}) {
    const pod = aPod({ createdAt: this.clock.now(), cas: publishedCas(this), ...facts, nodeName });
    if (nodeName) pod.uid = `${pod.name}@${nodeName}`;
    this.pods.set(pod.uid, pod);
    if (pod.namespace === "shop" && pod.controller?.kind !== "Job" && this.machine(nodeName))
      this.machine(nodeName).hasRunWorkload = true;
    return pod;
  }

  startWorker(name) {
    const signedBy = servingMasters(this).map((vm) => keysOn(vm).cas[0]);
    this.register(Object.assign(this.instances.get(name), { hasJoined: true, signedBy }));
  }

  startMaster(name) {
    const vm = Object.assign(this.vms.get(name), { hasJoined: true, runsApiServer: true });
    this.members = [...this.members.filter((member) => member.name !== name), { id: name, name, isLearner: false }];
    this.encryptedWith.add(keysOn(vm).secrets[0]);
    const version = servedVersionOf(vm);
    if (!this.newestWriter || isNewer(version, this.newestWriter)) this.newestWriter = version;
    this.register(vm);
  }

  /** Its etcd member votes on. */
  stopApiServer(name) {
    this.vms.get(name).runsApiServer = false;
    this.loseKubelet(name);
  }

  changeNode(name, change) {
    const node = this.nodes.get(name);
    node.labels = labelsAfter(node.labels, change);
    node.annotations = labelsAfter(node.annotations, { labels: change.annotations });
    node.taints = taintsAfter(node.taints, change);
  }

  register({ name, slot, scaleSet, version, binaryVersion = version, etcdVersion, labels = {}, taints = [] }) {
    const [pool, now] = [poolOfSlot(slot), this.clock.now()];
    const facts = {
      name,
      pool,
      isMaster: !pool,
      isExcluded: !pool,
      kubeletVersion: version,
      createdAt: now,
      readyChangedAt: now,
    };
    this.nodes.set(name, aNode({ ...facts, labels, taints, routed: false }));
    // As the service on the control plane nodes does.
    const patch = this.objects.get("/api/v1/namespaces/kube-system/configmaps/baton-node-labels")?.data[scaleSet];
    if (patch && AWAITS_LABELS in labels)
      this.changeNode(name, { taintsToAdd: [], taintsToRemove: [], ...JSON.parse(patch).metadata });
    for (const component of pool ? [] : STATIC_PODS) {
      const image = `registry.k8s.io/${component}:${component === "etcd" ? `${etcdVersion}-0` : `v${binaryVersion}`}`;
      const mirror = { namespace: "kube-system", controller: undefined, isMirror: true, tokenLifetime: 0 };
      this.addPod(name, { ...mirror, name: `${component}-${name}`, image, ...this.startOf(component) });
    }
    this.reconcile(name);
  }

  startOf(pod) {
    const ready = this.faults.crashingPod !== pod;
    return { ready, readyChangedAt: this.clock.now(), state: ready ? "Running" : "CrashLoopBackOff" };
  }

  /** None without a majority of the voters. */
  leader() {
    const voters = this.members.filter(({ isLearner }) => !isLearner);
    const up = voters.filter(({ name }) => this.vms.get(name)?.stopped === false);
    return up.length * 2 > voters.length ? (up.find(({ id }) => id === this.leaderId) ?? up[0]) : undefined;
  }

  /** Whether its API server answers requests. */
  serves(name) {
    const vm = this.vms.get(name);
    const isMember = this.members.some((member) => member.name === name);
    return vm?.runsApiServer === true && !vm.stopped && isMember && this.leader() !== undefined;
  }

  /** Whether a port-forward to this control plane node gets through. */
  canAsk(name) {
    return this.serves(name) && this.hasKubelet(name) && this.nodes.has(name);
  }

  isServing() {
    return this.members.some(({ name }) => this.serves(name));
  }

  reconcile(node = undefined) {
    runControllers(this);
    this.changed(node);
  }

  changed(node) {
    for (const key of [node, undefined]) {
      const waiting = this.watchers.get(key);
      this.watchers.delete(key);
      for (const wake of waiting ?? []) wake();
    }
  }
}
