import type { z } from "zod";
import { usableAddressesOf } from "./addresses";
import { readAuditPolicy, type ReadFile } from "./audit-policy";
import { error, type Finding, quote } from "./finding";
import { DEFAULT_NODE_IMAGE, releaseOf } from "./releases";
import { DEFAULT_UPGRADE_SETTINGS, type PeeringSpec, type Stack, stackSchema } from "./schema/stack";
import type { ClusterSpec, MachineSpec, PoolSpec, Tags } from "./spec";

/** A plan reaches its hook in one variable, which Linux limits to 128 KB. Azure's 256 KB for a boot script is then safe too. */
const LARGEST_SPEC = 88_000;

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
  const spec = resolve(result.data, auditPolicy);
  const findings = [...contradictionsIn(result.data), ...excessOf(spec)];
  return findings.length > 0 ? { findings } : { spec, peerings: result.data.network.peerings };
}

function contradictionsIn({ apiServer }: Stack): Finding[] {
  const [key, needs] =
    apiServer.access === "private"
      ? (["authorizedIpRanges", "public"] as const)
      : (["privateIpAddress", "private"] as const);
  if (!apiServer[key]?.length) return [];
  const path = `baton:apiServer.${key}`;
  const because = `the endpoint is ${apiServer.access}. Remove the key, or set baton:apiServer.access to ${needs}.`;
  return [error("invalid-value", path, `${path} is ${quote(apiServer[key])}, but ${because}`)];
}

function excessOf(spec: ClusterSpec): Finding[] {
  const size = Buffer.byteLength(JSON.stringify(spec));
  if (size <= LARGEST_SPEC) return [];
  const message =
    `The settings come to ${Math.ceil(size / 1000)} KB once each pool has what it inherits, but Baton takes ` +
    `${LARGEST_SPEC / 1000} KB. Use fewer tags, labels, flags or pools, or a shorter audit policy.`;
  return [error("too-large", "", message)];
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
  const { access, privateIpAddress } = stack.apiServer;
  const { apiServerArgs, controllerManagerArgs, schedulerArgs } = stack.controlPlane;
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
    ...(access === "private" && { privateIpAddress: privateIpAddress ?? usableAddressesOf(addressPrefix).first }),
    controlPlane: {
      ...resolveMachine(stack, stack.controlPlane),
      ...unlessEmpty({ apiServerArgs, controllerManagerArgs, schedulerArgs }),
      etcdVersion: stack.componentVersions.etcd ?? releaseOf(stack.kubernetesVersion).etcd,
      ...(auditPolicy && { auditPolicy }),
    },
    nodePools: Object.fromEntries(pools.sort(([a], [b]) => (a < b ? -1 : 1))),
    poolOrder: stack.poolOrder,
    upgradeSettings: { ...DEFAULT_UPGRADE_SETTINGS, ...stack.upgradeSettings },
    ...unlessEmpty({ waivers: stack.waivers }),
  };
}

/** An empty map means the same as none, and must give the same revision. */
function unlessEmpty<Maps extends Record<string, object | undefined>>(maps: Maps): Partial<Maps> {
  return Object.fromEntries(
    Object.entries(maps).filter(([, map = {}]) => Object.keys(map).length > 0),
  ) as Partial<Maps>;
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
    ...unlessEmpty({ kubeletConfig: own.kubeletConfig }),
    ownKeys: (["kubernetesVersion", "nodeImage"] as const).filter((key) => own[key] !== undefined),
  };
}

// Azure ignores the case of a tag's name.
function mergeTags(...levels: (Tags | undefined)[]): Tags {
  const entries = levels.flatMap((tags) => Object.entries(tags ?? {}));
  return Object.fromEntries(new Map(entries.map((entry) => [entry[0].toLowerCase(), entry])).values());
}
