// A cluster in memory, behind an API server that grants exactly what the reader's role says.
import assert from "node:assert/strict";
import { stringify } from "yaml";
import { ApiError } from "../../hooks/clients/kubernetes/http";
import { clusterReaderOf } from "../../hooks/clients/kubernetes/reader";
import { reviewAsReader } from "../../hooks/steps/observe/as-reader";
import { StackFile } from "../../model/config/stack-file";
import { proposalIn } from "../../model/reader/proposal";
import { PUBLISHED_PATH, publishedRecordOf } from "../../model/reader/published-record";
import { readerObjects } from "../../model/reader/role";
import { attached, detach } from "../../model/spec/attachments";
import { keysOfNewCluster } from "../../model/spec/key-rotation";
import { ownerOf, TAGS } from "../../model/spec/names";
import { EXCLUDE, ROLE } from "./edits";
import { anUpToDateCluster, aSpec, filesOf, LONG_AGO, NOW, stackKeys } from "./model";
import { aSize, quotasOf } from "./review";

export const SUBSCRIPTION = "00000000-0000-0000-0000-00000000000a";
const ADDRESS = { subscriptionId: SUBSCRIPTION, resourceGroupName: "baton-prod", clusterName: "prod" };
const THEN = new Date(LONG_AGO).toISOString();
const READY = [{ type: "Ready", status: "True", lastTransitionTime: THEN }];

export function proposalOf(keys = {}, { texts = {}, config = {}, variables = {} } = {}) {
  const { location, ...own } = stackKeys(keys);
  const entries = Object.entries(own).map(([key, value]) => [`baton:${key}`, value]);
  const file = new StackFile(
    stringify({ config: { "azure-native:location": location, ...Object.fromEntries(entries), ...config } }),
  );
  const input = { file, stackName: "prod", files: filesOf(texts), now: NOW };
  return proposalIn(input, { ARM_SUBSCRIPTION_ID: SUBSCRIPTION, ...variables });
}

export function aPodObject(namespace, name, nodeName, owner, { image = "web:1", labels = {}, annotations = {} } = {}) {
  return {
    metadata: {
      namespace,
      name,
      uid: name,
      labels,
      annotations,
      creationTimestamp: THEN,
      ownerReferences: [{ ...owner, controller: true }],
    },
    spec: { nodeName, containers: [{ name: "only", image }] },
    status: { phase: "Running", conditions: READY },
  };
}

export class ReadersCluster {
  /** The objects of each list, by its resource. */
  objects = {};
  metrics = "";
  isPublished = true;
  /** Each as "verb group/resource", or as its path. */
  used = new Set();
  askedHosts = new Set();

  /** It runs these stack keys, as the update that applied them left it. */
  constructor(keys = {}, { texts = {}, secrets = [] } = {}) {
    const { spec, attachments } = detach(aSpec(keys, texts), secrets, "the token seed");
    this.spec = { ...spec, keys: keysOfNewCluster(spec.keyRotation) };
    this.attachments = attachments;
    Object.assign(this, anUpToDateCluster(this.spec));
    const machines = [...this.masters, ...this.workers];
    this.objects.nodes = machines.map(({ name, node }) => ({
      metadata: {
        name,
        creationTimestamp: THEN,
        labels: node.isMaster ? { [ROLE]: "", [EXCLUDE]: "" } : { "baton/pool": node.pool },
      },
      spec: { taints: node.isMaster ? [{ key: ROLE, effect: "NoSchedule" }] : [] },
      status: {
        conditions: [...READY, { type: "NetworkUnavailable", status: "False" }],
        nodeInfo: { kubeletVersion: `v${node.kubeletVersion}` },
        allocatable: { cpu: "4", memory: "16Gi", pods: "110" },
      },
    }));
    this.objects.pods = machines.flatMap(({ name, versions }) => [
      ...["kube-proxy", "cloud-node-manager", ...(versions ? ["cloud-controller-manager"] : [])].map((set) =>
        aPodObject("kube-system", `${set}-${name}`, name, { kind: "DaemonSet", name: set }),
      ),
      ...Object.entries(versions ?? {})
        .filter(([program]) => program === "etcd" || program.startsWith("kube-"))
        .map(([program, version]) =>
          aPodObject(
            "kube-system",
            `${program}-${name}`,
            name,
            { kind: "Node", name },
            {
              image: `${program}:v${version}`,
              annotations: { "kubernetes.io/config.mirror": "hash" },
            },
          ),
        ),
    ]);
    this.objects.daemonsets = Object.entries(this.addons).map(([name, { image }]) => ({
      metadata: { namespace: "kube-system", name, generation: 1 },
      spec: { template: { spec: { containers: [{ image }] } } },
      status: { observedGeneration: 1, desiredNumberScheduled: 1, updatedNumberScheduled: 1, numberAvailable: 1 },
    }));
  }

  get published() {
    return publishedRecordOf(ADDRESS, this.record, this.attachments).body;
  }

  async review(keys, options = {}) {
    const proposal = proposalOf(keys, options);
    assert.deepEqual(proposal.findings, undefined);
    const context = {
      target: proposal.target,
      clock: { now: () => NOW },
      host: { randomId: () => "second" },
      cloud: this.cloud(),
      azureInventory: {
        existing: { identity: async () => ({ clientId: "client" }) },
        sizes: async () => [2, 4, 8].map((cores) => aSize(cores)),
        quotas: async () => quotasOf(1000),
        offersImage: async () => true,
        imageArchitecture: async () => "amd64",
        freeAddresses: async () => 1000,
        links: async () => [],
      },
      downloadHosts: { has: async (url) => Boolean(this.askedHosts.add(new URL(url).host)) },
    };
    return reviewAsReader(context, options.hasKubeconfig === false ? undefined : clusterReaderOf(this.api()), proposal);
  }

  cloud() {
    const tagsOf = (slot) => ({
      [TAGS.owner]: ownerOf(ADDRESS),
      [TAGS.slot]: slot,
      [TAGS.revision]: this.record.tickets[slot].revision,
    });
    const keyData = attached(this.spec.sshPublicKey, this.attachments) ?? "an unusable key";
    const made = { provisioningState: "Succeeded", timeCreated: new Date(LONG_AGO) };
    const vms = this.masters.map(({ name, slot, size }) => ({
      name,
      tags: tagsOf(slot),
      hardwareProfile: { vmSize: size },
      osProfile: { linuxConfiguration: { ssh: { publicKeys: [{ keyData }] } } },
      ...made,
    }));
    const sets = this.scaleSets.map(({ name, slot, capacity }) => ({ name, tags: tagsOf(slot), sku: { capacity } }));
    return {
      listVms: async () => vms,
      getVm: async (name) => vms.find((vm) => vm.name === name),
      listScaleSets: async () => sets,
      getScaleSet: async (name) => sets.find((set) => set.name === name),
      listInstances: async (set) =>
        this.workers
          .filter(({ scaleSet }) => scaleSet === set)
          .map(({ name, instanceId, size }) => ({ name, instanceId, sku: { name: size }, ...made })),
      listNics: async () => [],
    };
  }

  api() {
    return {
      endpoint: "https://203.0.113.10:6443",
      list: async (path, shrink) => {
        const { resource } = this.admit("list", path);
        return { items: path.includes("tier%3Dcontrol-plane") ? [] : (this.objects[resource] ?? []).map(shrink) };
      },
      text: async (path) => this.admit("get", path) && this.metrics,
      call: async (path, { method = "get" } = {}) => {
        // Anyone may ask which APIs there are.
        if (/^\/apis(\/[^/]+){1,2}$/.test(path)) return this.objects[path] ?? Promise.reject(new ApiError(404, path));
        this.admit(method, path);
        return path === PUBLISHED_PATH && this.isPublished ? this.published : Promise.reject(new ApiError(404, path));
      },
    };
  }

  admit(verb, url) {
    const [path] = url.split("?");
    const [, group = "", namespace, resource, name] =
      /^\/(?:api|apis\/([^/]+))\/[^/]+(?:\/namespaces\/([^/]+))?\/([^/]+)(?:\/([^/]+))?$/.exec(path) ?? [];
    const rules = readerObjects(this.spec).flatMap(({ body }) =>
      [undefined, namespace].includes(body.metadata.namespace) ? (body.rules ?? []) : [],
    );
    const isAllowed = rules.some(
      ({ verbs, apiGroups, resources, resourceNames = [name], nonResourceURLs }) =>
        verbs.includes(verb) &&
        (nonResourceURLs?.includes(path) ??
          (apiGroups.includes(group) && resources.includes(resource) && resourceNames.includes(name))),
    );
    if (!isAllowed) throw new ApiError(403, `${verb} ${path} is forbidden`);
    this.used.add(resource ? `${verb} ${group}/${resource}` : path);
    return { resource };
  }
}
