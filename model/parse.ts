import type { z } from "zod";
import { readAuditPolicy, type ReadFile } from "./audit-policy";
import { error, type Finding, quote } from "./finding";
import { DEFAULT_NODE_IMAGE, releaseOf } from "./releases";
import { DEFAULT_UPGRADE_SETTINGS, type PeeringSpec, type Stack, stackSchema } from "./schema/stack";
import type { ClusterSpec, MachineSpec, PoolSpec, Tags } from "./spec";

export type Parsed =
  | { readonly spec: ClusterSpec; readonly peerings: Readonly<Record<string, PeeringSpec>> }
  | { readonly findings: readonly Finding[] };

/** Reads the keys of a stack file (without `baton:`, with `location`), or says everything that is wrong with them. */
export function parseStack(keys: unknown, readFile: ReadFile): Parsed {
  const result = stackSchema.safeParse(keys);
  if (!result.success) return { findings: result.error.issues.flatMap((issue) => findingsOf(issue, keys)) };
  const { auditPolicyFile } = result.data.controlPlane;
  const auditPolicy = auditPolicyFile === undefined ? undefined : readAuditPolicy(auditPolicyFile, readFile);
  if (typeof auditPolicy === "object") return { findings: [auditPolicy] };
  return { spec: resolve(result.data, auditPolicy), peerings: result.data.network.peerings };
}

function findingsOf(issue: z.core.$ZodIssue, keys: unknown): Finding[] {
  if (issue.code === "unrecognized_keys") {
    const remedies = issue.message.split("\n");
    return issue.keys.map((key, index) => {
      if (key === "baton:location")
        return error("unknown-key", key, `${key} is not a key that Baton knows. Did you mean azure-native:location?`);
      const path = describePath([...issue.path, key]);
      return error("unknown-key", path, `${path} is not a key that Baton knows. ${remedies[index]}`);
    });
  }
  const path = describePath(issue.path);
  if (issue.code === "custom" && issue.params?.ofName) {
    return [error("invalid-value", path, `${path} is named ${quote(issue.path.at(-1))}, but ${issue.message}`)];
  }
  const value = issue.path.reduce((outer, key) => (Object(outer) as Record<PropertyKey, unknown>)[key], keys);
  return value == null
    ? [error("missing-key", path, `${path} is not set, but ${issue.message}`)]
    : [error("invalid-value", path, `${path} is ${quote(value)}, but ${issue.message}`)];
}

/** The path as `pulumi config set --path` takes it. */
function describePath([first, ...rest]: readonly PropertyKey[]): string {
  const steps = rest.map((key) => (typeof key === "string" && /^[\w-]+$/.test(key) ? `.${key}` : `[${quote(key)}]`));
  return `${first === "location" ? "azure-native" : "baton"}:${String(first ?? "")}${steps.join("")}`;
}

function resolve(stack: Stack, auditPolicy: string | undefined): ClusterSpec {
  const { addressPrefix, podCidr, serviceCidr } = stack.network;
  const pools = Object.entries(stack.nodePools).map(([name, pool]): [string, PoolSpec] => {
    const { osDiskSizeGB, nodeLabels, nodeTaints } = pool;
    return [name, { ...resolveMachine(stack, pool), osDiskSizeGB, nodeLabels, nodeTaints }];
  });
  return {
    clusterName: stack.clusterName,
    location: stack.location,
    tags: mergeTags(stack.tags),
    network: { addressPrefix, podCidr, serviceCidr },
    authorizedIpRanges: [...new Set(stack.apiServer.authorizedIpRanges)].sort(),
    controlPlane: {
      ...resolveMachine(stack, stack.controlPlane),
      etcdVersion: stack.componentVersions.etcd ?? releaseOf(stack.kubernetesVersion).etcd,
      ...(auditPolicy && { auditPolicy }),
    },
    nodePools: Object.fromEntries(pools.sort(([a], [b]) => (a < b ? -1 : 1))),
    poolOrder: stack.poolOrder,
    upgradeSettings: { ...DEFAULT_UPGRADE_SETTINGS, ...stack.upgradeSettings },
  };
}

function resolveMachine(stack: Stack, own: Stack["controlPlane"] & { kubernetesVersion?: string }): MachineSpec {
  const kubernetesVersion = own.kubernetesVersion ?? stack.kubernetesVersion;
  return {
    count: own.count,
    kubernetesVersion,
    containerdVersion: stack.componentVersions.containerd ?? releaseOf(kubernetesVersion).containerd,
    nodeImage: own.nodeImage ?? stack.nodeImage ?? DEFAULT_NODE_IMAGE,
    vmSize: own.vmSize,
    availabilityZones: own.availabilityZones,
    tags: mergeTags(stack.tags, own.tags),
    upgradeSettings: { ...DEFAULT_UPGRADE_SETTINGS, ...stack.upgradeSettings, ...own.upgradeSettings },
    ownKeys: (["kubernetesVersion", "nodeImage"] as const).filter((key) => own[key] !== undefined),
  };
}

// Azure ignores the case of a tag's name.
function mergeTags(...levels: (Tags | undefined)[]): Tags {
  const entries = levels.flatMap((tags) => Object.entries(tags ?? {}));
  return Object.fromEntries(new Map(entries.map((entry) => [entry[0].toLowerCase(), entry])).values());
}
