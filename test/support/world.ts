// A cluster in memory, behind the hooks' four clients. It starts up to date with the given stack keys.
import assert from "node:assert/strict";
import { startGeneration } from "../../hooks/common/generation";
import { observeCluster } from "../../hooks/common/observe";
import { stoppingWhenPaused } from "../../hooks/common/pause";
import { replaceMaster } from "../../hooks/control-plane/replace-master";
import { controlPlaneReady } from "../../hooks/steps/control-plane-ready";
import { preflight } from "../../hooks/steps/preflight";
import { rollOut } from "../../hooks/steps/rollout";
import { Progress } from "../../hooks/support/progress";
import { STATIC_PODS } from "../../model/cluster/health";
import { generationName, poolOfSlot } from "../../model/spec/names";
import { makePlan } from "../../model/update/make-plan";
import { aDaemonPod, aMachine, aNode, aPod, anUpToDateCluster, aSpec, LONG_AGO, someKeys } from "./model";
import { cloudOf, snapshotsOf, storeOf } from "./world-azure";
import { VirtualClock } from "./world-clock";
import { etcdOf, kubernetesOf } from "./world-cluster";

export const OLD = { kubernetesVersion: "1.35.8" };
export const QUICK = { upgradeSettings: { drainTimeoutInMinutes: 1, readyTimeoutInMinutes: 1 } };

const TARGET = {
  subscriptionId: "sub",
  resourceGroupName: "group",
  clusterName: "prod",
  stack: "prod",
  signIn: {},
  cloud: "public",
};
const CLOUD = {
  tenantId: "tenant",
  identityClientId: "client",
  subnetId: "/subscriptions/sub/resourceGroups/group/providers/Microsoft.Network/virtualNetworks/vnet/subnets/nodes",
  subnetPrefix: "10.20.0.0/17",
  securityGroupName: "nodes",
};

export class World {
  clock = new VirtualClock();
  /** Every change that a hook asked for, in order. */
  log = [];
  lines = [];
  faults = {
    /** The name of a Run Command. */
    failingScript: undefined,
    /** A static or DaemonSet pod that is never ready on a new machine. */
    crashingPod: undefined,
    /** The stage at which the user's health check fails. */
    failingCheck: undefined,
    damagesSnapshots: false,
    workersFailToBoot: false,
    workersNeverRegister: false,
    podUnseenByWatch: undefined,
    evictionRetryAfter: undefined,
  };
  vms = new Map();
  scaleSets = new Map();
  instances = new Map();
  looseNics = new Set();
  /** The VMs and scale sets that have lost the owner tag. */
  untagged = new Set();
  /** What else is in the resource group. */
  others = [];
  /** The addresses behind the load balancers of Services. */
  backends = new Set();
  /** Where Azure puts the next instances. */
  zonesToCome = [];
  scripts = new Map();
  savedLogs = new Map();
  snapshots = new Map();
  nodes = new Map();
  pods = new Map();
  objects = new Map();
  volumes = new Map();
  budgets = [];
  members = [];
  apiServers = new Set();
  triggers = [];
  instanceCounts = new Map();
  plans = 0;
  leaderId;
  lease;
  spec;
  record;
  addons;
  context;

  constructor(keys = {}) {
    this.spec = aSpec(keys);
    const { record, addons, masters, scaleSets, workers } = anUpToDateCluster(this.spec);
    Object.assign(this, { record, addons });
    for (const { name, slot } of masters) {
      this.addVm(name, slot, LONG_AGO);
      this.startMaster(name);
    }
    for (const set of scaleSets) this.scaleSets.set(set.name, set);
    for (const { scaleSet } of workers) this.startWorker(this.addInstance(scaleSet).name);
    this.context = {
      cloudProviderResources: { backendAddresses: async () => this.backends, deleteLoadBalancers: async () => [] },
      target: TARGET,
      clock: this.clock,
      progress: new Progress("test", this.clock, (line) => this.lines.push(line)),
      keys: someKeys(),
      apiAddress: record.apiAddress,
      plan: record.run.plan,
      cloud: cloudOf(this),
      store: storeOf(this),
      kubernetes: kubernetesOf(this),
      etcd: etcdOf(this),
      snapshots: snapshotsOf(this),
      shell: async ({ variables }) => {
        await this.act(`check ${variables.BATON_CHECK_STAGE}`);
        return { succeeded: this.faults.failingCheck !== variables.BATON_CHECK_STAGE, output: "the shop is down" };
      },
      idsDeletedByStack: async () => [],
      safePoint: () => this.safePoint(),
    };
  }

  safePoint() {
    return stoppingWhenPaused(this.context)();
  }

  /** Begins an update to these stack keys: observes, plans, and runs preflight. */
  async begin(keys = {}) {
    this.spec = aSpec(keys);
    this.context.plan = makePlan(this.spec, await observeCluster(this.context, this.record), `plan-${++this.plans}`);
    await preflight(this.context);
    return this.context.plan;
  }

  /** As the engine does: a new machine only where the plan asks for one, then the slot's hook. */
  async fill(slot, generation = "ccccc") {
    const isNew = slot in this.context.plan.replacements;
    const name = isNew ? generationName(slot, generation) : this.record.tickets[slot].machine;
    if (isNew) await startGeneration(this.context, slot);
    if (isNew && poolOfSlot(slot)) this.scaleSets.set(name, { name, slot, tags: {} });
    else if (isNew) this.addVm(name, slot);
    await (poolOfSlot(slot) ? rollOut(this.context, slot, name) : replaceMaster(this.context, slot, name, CLOUD));
  }

  /** Everything that comes before the pools. */
  async upToPools(keys = {}) {
    const { tickets, replacements } = await this.begin(keys);
    for (const slot of Object.keys(tickets)) if (!poolOfSlot(slot) && slot in replacements) await this.fill(slot);
    await controlPlaneReady(this.context);
  }

  /** Runs once, just before the first action that starts so. If it throws, that action fails. */
  before(start, action) {
    this.triggers.push({ start, action });
  }

  interruptAt(start) {
    this.before(start, () => Promise.reject(new Error("interrupted")));
  }

  async act(line) {
    const index = this.triggers.findIndex(({ start }) => line.startsWith(start));
    if (index >= 0) await this.triggers.splice(index, 1)[0].action();
    this.log.push(line);
  }

  did(start) {
    return this.log.filter((line) => line.startsWith(start));
  }

  /** Each of these actions happened, and for the first time in this order. */
  assertOrder(...starts) {
    const firsts = this.log.flatMap((line) => starts.filter((start) => line.startsWith(start)));
    assert.deepEqual([...new Set(firsts)], starts);
  }

  markedNodes() {
    return [...this.nodes.values()].filter(({ hasDrainMarkers }) => hasDrainMarkers).map(({ name }) => name);
  }

  addVm(name, slot, createdAt = this.clock.now()) {
    this.vms.set(name, { ...aMachine({ name, slot, createdAt }), tags: {} });
  }

  addInstance(scaleSet, provisioning = "succeeded") {
    const id = this.instanceCounts.get(scaleSet) ?? 0;
    this.instanceCounts.set(scaleSet, id + 1);
    const [name, { slot }] = [`${scaleSet}-${id}`, this.scaleSets.get(scaleSet)];
    const machine = aMachine({ name, slot, provisioning, createdAt: this.clock.now() });
    this.instances.set(name, { ...machine, zone: this.zonesToCome.shift(), scaleSet, instanceId: String(id) });
    return this.instances.get(name);
  }

  addPod(nodeName, facts = {}) {
    const pod = aPod({ ...facts, nodeName });
    pod.uid = `${pod.name}@${nodeName}`;
    this.pods.set(pod.uid, pod);
    return pod;
  }

  startMaster(name) {
    const { kubernetesVersion, etcdVersion } = this.spec.controlPlane;
    this.register(name, { isMaster: true, kubeletVersion: kubernetesVersion }, ["cloud-controller-manager"]);
    for (const component of STATIC_PODS) {
      this.addPod(name, {
        namespace: "kube-system",
        name: `${component}-${name}`,
        controller: undefined,
        isMirror: true,
        image: `registry.k8s.io/${component}:${component === "etcd" ? `${etcdVersion}-0` : `v${kubernetesVersion}`}`,
        ...this.startOf(component),
      });
    }
    this.members.push({ id: name, name, isLearner: false, version: etcdVersion });
    this.apiServers.add(name);
  }

  startWorker(name) {
    const pool = poolOfSlot(this.instances.get(name).slot);
    this.register(name, { pool, kubeletVersion: this.spec.nodePools[pool].kubernetesVersion }, []);
  }

  register(name, facts, daemonSets) {
    this.nodes.set(name, aNode({ name, createdAt: this.clock.now(), readyChangedAt: this.clock.now(), ...facts }));
    for (const daemonSet of ["kube-proxy", "cloud-node-manager", ...daemonSets])
      this.addPod(name, aDaemonPod(daemonSet, this.startOf(daemonSet)));
  }

  startOf(pod) {
    const ready = this.faults.crashingPod !== pod;
    return { ready, readyChangedAt: this.clock.now(), state: ready ? "Running" : "CrashLoopBackOff" };
  }

  /** Its kubelet stops reporting. */
  silence(name) {
    const node = this.nodes.get(name);
    if (node) Object.assign(node, { ready: "unknown", readyChangedAt: this.clock.now() });
  }

  // A control plane node's kubelet talks only to its own API server. Its etcd member votes on.
  stopApiServer(name) {
    this.apiServers.delete(name);
    this.silence(name);
  }

  powerOff(name) {
    (this.vms.get(name) ?? this.instances.get(name)).stopped = true;
    this.silence(name);
  }

  isRunning(name) {
    return this.nodes.has(name) && this.nodes.get(name).ready !== "unknown";
  }

  /** None without a majority of the voters. */
  leader() {
    const voters = this.members.filter(({ isLearner }) => !isLearner);
    const up = voters.filter(({ name }) => this.vms.get(name)?.stopped === false);
    return up.length * 2 > voters.length ? (up.find(({ id }) => id === this.leaderId) ?? up[0]) : undefined;
  }

  /** Whether a port-forward to this control plane node gets through. */
  canAsk(name) {
    const isMember = this.members.some((member) => member.name === name);
    return this.leader() !== undefined && isMember && this.apiServers.has(name) && this.isRunning(name);
  }

  isServing() {
    return [...this.vms.keys()].some((name) => this.canAsk(name));
  }
}
