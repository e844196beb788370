// A hook or a command. A kill is a process whose clients and clock never answer again, so no `finally` gets to tidy up.
import { Progress } from "../../hooks/support/progress";
import { SECOND } from "../../model/util/time";
import { cloudOf, identitiesOf, quotaOf } from "./azure";
import { NEVER } from "./clock";
import { etcdOf } from "./etcd";
import { keyMakerOf } from "./keys";
import { credentialsOf, inventoryOf, kubernetesOf } from "./kubernetes";
import { journalOf, snapshotsOf, storeOf } from "./storage";
import { TARGET } from "./world";

const WRITES = /^(delete|remove|set|change|add|apply|evict|move|run|save|rewrite|update|lock$|unlock)/;
const UNMODELLED = new Proxy({}, { get: () => () => Promise.reject(new Error("the simulation has no model of this")) });
/** The runner may do anything, and the control plane's identity holds no role. */
const ROLES = {
  permissions: async () => [{ actions: ["*"] }],
  assignments: async () => [],
  role: async () => undefined,
};

export class Process {
  isDead = false;
  /** Until then this process alone cannot reach Azure Storage. */
  cutOffUntil = 0;
  /** From when it begins to read the cluster for an operator, the truth at each answer that it gets. */
  moments;
  killed = new Promise((resolve) => (this.onKill = resolve));

  /** `run` is the operator's update or command that it belongs to. */
  constructor(
    readonly world,
    readonly run = { host: "laptop", processes: new Set() },
  ) {
    run.processes.add(this);
    world.processes.add(this);
  }

  kill() {
    this.isDead = true;
    this.run.processes.delete(this);
    this.world.processes.delete(this);
    this.onKill({ error: "signal: killed" });
  }

  /** The process ends with its work, whatever that has left running. */
  async exit(work) {
    const outcome = await Promise.race([work, this.killed]);
    this.kill();
    return outcome;
  }

  connect(subject, target = TARGET) {
    const { world, run } = this;
    const clock = { now: () => world.clock.now(), sleep: (time, signal) => world.clock.sleep(time, signal, this) };
    const context = {
      target,
      clock,
      host: {
        name: run.host,
        pid: 1,
        operator: () => `operator@${run.host}`,
        randomId: () => world.random.id(),
        isListening: async (port) => world.enginePorts?.has(port) === true,
      },
      progress: Progress.start(subject, clock, (line) => world.lines.push(line.slice("00:00:00  ".length))),
      cloud: this.client("azure", cloudOf(world, this)),
      azureInventory: Object.create(UNMODELLED, {
        existing: { value: this.client("azure", identitiesOf(world)) },
        roles: { value: ROLES },
        ...Object.getOwnPropertyDescriptors(quotaOf(world)),
      }),
      cloudProviderResources: { backendAddresses: async () => world.backends, deleteLoadBalancers: async () => [] },
      git: { checkout: async () => undefined, head: async () => undefined },
      journal: journalOf(world, this),
      courier: { start: () => undefined, send: (id, event) => world.onEvent?.(id, event), failuresOf: () => [] },
      signedInAs: async () => "operator@example.com",
      downloadHosts: { has: async () => true },
      store: this.client("storage", storeOf(world, this)),
      ...this.client("shell", {
        shell: async ({ variables: { BATON_NODE: node, BATON_CHECK_STAGE: stage = `before drain of ${node}` } }) => {
          await world.act(`check ${stage}`, this);
          return { succeeded: world.faults.failingCheck !== stage, output: "the shop is down" };
        },
      }),
      keyMaker: async () => keyMakerOf(world),
      idsDeletedByStack: async () => [],
      connect: (keys, apiAddress, retryTimeout) => ({
        ...context,
        keys,
        apiAddress,
        snapshots: this.client("storage", snapshotsOf(world)),
        kubernetes: this.client("kubernetes", kubernetesOf(world, this, retryTimeout, keys)),
        credentials: this.client("kubernetes", credentialsOf(world, this, retryTimeout, keys)),
        recordEvent: async (event) => void world.kubernetesEvents.push(event),
        etcd: this.client("etcd", etcdOf(world, this)),
        clusterInventory: Object.assign(Object.create(UNMODELLED), {
          workloads: async () => inventoryOf(world),
          controlPlane: async () => ({ mirrorPods: [], configMaps: [] }),
          addons: async () => ({ items: [], gaps: [], unread: [] }),
          webhooks: async () => ({ webhooks: [], namespaceLabels: new Map() }),
          admission: async () => [],
          addressRules: async () => [],
          apiUses: async () => ({ items: [], gaps: [] }),
          releases: async () => ({ items: [], gaps: [] }),
        }),
        adminKubeconfig: async () => "a kubeconfig",
      }),
    };
    return context;
  }

  client(service, methods) {
    const calls = {};
    for (const name in methods) calls[name] = (...values) => this.call(service, name, methods[name], values);
    return calls;
  }

  async call(service, name, method, values) {
    const { world } = this;
    const { clock, faults, timing } = world;
    if (name === "listReplicas" && !this.moments) {
      // The reading holds the cluster state blob, which was the last answer before this call.
      this.moments = [];
      world.claims?.answered(this);
    }
    if (!this.run.onlooker) world.onCall?.(this, name);
    const random = this.run.onlooker ?? world.random;
    // The SDK waits out a 429 by itself, so a throttled call is a slow one.
    const wait = service === "azure" && clock.now() < faults.throttledUntil ? random.below(15 * SECOND) : 0;
    if (timing.call > 0) await clock.sleep(timing.call + wait, undefined, this);
    if (this.isDead) return NEVER();
    const reset = () => Object.assign(new Error("read ECONNRESET"), { code: "ECONNRESET" });
    if (service === "storage" && clock.now() < Math.max(faults.storageDownUntil, this.cutOffUntil)) throw reset();
    const result = await method(...values).finally(() => (this.isDead ? NEVER() : world.claims?.answered(this)));
    if (faults.lostReplies > 0 && name !== "lock" && WRITES.test(name) && faults.lostReplies--) throw reset();
    return result;
  }
}
