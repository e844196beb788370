// Builders for the live rules' tests. By default: a minor upgrade of a healthy cluster with room for everything.
import { makeReport } from "../../model/report";
import { review } from "../../model/rules/review";
import { changeOf, intentOf, wholeOf } from "../../model/update/machine-changes";
import { untouchedControlPlane, untouchedNodes } from "./edits";
import { aPod, anUpToDateCluster, aSpec, NOW, someSurroundings } from "./model";

export const [FIRST, SECOND] = ["apps-bbbbb-0", "apps-bbbbb-1"];
export const GIGABYTE = 2 ** 30;
const MINOR = { kubernetesVersion: "1.36.6" };

export function aChange({ from = {}, to = MINOR, peerings = {}, alter, purpose = undefined } = {}) {
  const observation = from ? anUpToDateCluster(aSpec(from)) : undefined;
  if (observation) observation.record.run.plan.peeringsDigest = intentOf(aSpec(from), {}, "").peeringsDigest;
  alter?.(observation);
  return changeOf({ ...intentOf(aSpec({ ...from, ...to }), peerings, "second"), purpose }, observation);
}

export function aPodOf(app, nodeName = FIRST, details = {}) {
  const name = `${app}-on-${nodeName}`;
  return aPod({
    name,
    uid: name,
    nodeName,
    labels: { app },
    controller: { kind: "ReplicaSet", name: app },
    ...details,
  });
}

export function aSize(cores, details = {}) {
  const names = { name: `Standard_D${cores}ds_v5`, family: "standardDDSv5Family", architecture: "amd64" };
  return { ...names, cores, memory: cores * 4 * GIGABYTE, restriction: undefined, zones: ["1", "2", "3"], ...details };
}

export function quotasOf(family, region = 1000) {
  return [
    { name: "standardDDSv5Family", free: family },
    { name: "cores", free: region },
  ];
}

export const found = (...items) => ({ items, gaps: [] });

function inventoryOf(
  { observation },
  { pods = [], budgets = [], volumes = [], deployments = [], surroundings, webhooks = [], editNode, ...parts },
) {
  const allocatable = { cpu: 4, memory: 16 * GIGABYTE, pods: 110 };
  const nodes = untouchedNodes(observation).map((node) => ({ ...node, allocatable, ...editNode?.(node) }));
  return {
    workloads: {
      ...someSurroundings({ volumes: new Map(volumes), daemonSets: new Set(["kube-system/agent"]), ...surroundings }),
      nodes,
      pods,
      budgets,
      deployments: new Map(deployments),
    },
    baseline: [],
    webhooks: { webhooks, namespaceLabels: new Map([["shop", { team: "shop" }]]) },
    admission: [],
    addressRules: [],
    policiesBeforeDnsMove: [],
    controlPlane: untouchedControlPlane(observation),
    addons: { ...found(), unread: [] },
    apiUses: found(),
    releases: found(),
    sizes: [2, 4, 8].map((cores) => aSize(cores)),
    quotas: quotasOf(1000),
    images: found(),
    downloads: found(),
    freeAddresses: { "": 1000 },
    peers: { ...found(), linked: {} },
    existing: {},
    rights: found(),
    roles: { groupId: "/subscriptions/s/resourceGroups/g", assignments: [] },
    rightsToGrant: found(),
    checkout: { id: "a".repeat(40), ancestors: [], isShallow: false, isBehind: false, isAhead: true },
    runner: { addresses: [], nearRanges: [] },
    ...parts,
  };
}

/**
 * The situation holds the arguments of `aChange`, the inventory's parts, and the `failures` of those that were not
 * read.
 */
export function reviewOf({ from, to, peerings, alter, purpose, failures = {}, ...parts } = {}) {
  const change = aChange({ from, to, peerings, alter, purpose });
  const unread = Object.fromEntries(Object.keys(failures).map((part) => [part, undefined]));
  return {
    change,
    review: review(wholeOf(change), { parts: { ...inventoryOf(change, parts), ...unread }, failures }, NOW),
  };
}

export function reportOf(situation) {
  const { change, review } = reviewOf(situation);
  return makeReport(change, review, [], NOW);
}
