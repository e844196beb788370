// Keys that are each well formed, and do not go together.
import { dnsAddressOf } from "../azure/cidr";
import { hasAuthenticationConfig, OIDC_FLAGS_IN_FILE } from "../boot/authentication";
import { DNS_PORT } from "../kubernetes/dns";
import { amountOf } from "../kubernetes/quantity";
import { minorOf, minorsBetween } from "../kubernetes/versions";
import { DISCOVERY_TAGS } from "../spec/autoscaler-tags";
import { coreDnsResourcesOf } from "../spec/built-in-addons";
import { type ClusterSpec, poolPath } from "../spec/cluster-spec";
import { joinedFlags, switchOf } from "../spec/flags";
import { corefileOf, serverBlocksIn } from "../spec/corefile";
import { error, type Finding, quote } from "../util/finding";
import { isMap } from "../util/text";
import type { Stack } from "./schema/stack";

function clash(key: string, value: unknown, because: string): Finding {
  return error("invalid-value", `baton:${key}`, `baton:${key} is ${quote(value)}, but ${because}`);
}

function lack(key: string, because: string): Finding {
  return error("missing-key", `baton:${key}`, `baton:${key} is not set, but ${because}`);
}

/** Reads the keys as typed, so that it can report together with the schema's own findings. */
export function sizeContradictions(keys: unknown): Finding[] {
  const pools = isMap(keys) && isMap(keys.nodePools) ? Object.entries(keys.nodePools) : [];
  return pools.flatMap(([name, pool]) => {
    if (!isMap(pool)) return [];
    const [{ count, minCount, maxCount }, key] = [pool, `nodePools.${name}`];
    if (minCount == null && maxCount == null)
      return count == null
        ? [lack(`${key}.count`, "a pool needs a size. Set count, or set minCount and maxCount.")]
        : [];
    if (count != null)
      return [
        clash(
          `${key}.count`,
          count,
          "the autoscaler sets this pool's size. Remove count, or remove minCount and maxCount.",
        ),
      ];
    if (minCount == null || maxCount == null)
      return [
        lack(`${key}.${minCount == null ? "minCount" : "maxCount"}`, "the autoscaler needs both limits. Set it."),
      ];
    return Number(minCount) > Number(maxCount)
      ? [clash(`${key}.minCount`, minCount, `maxCount is ${quote(maxCount)}. Lower minCount, or raise maxCount.`)]
      : [];
  });
}

export function contradictionsIn(stack: Stack, spec: ClusterSpec): Finding[] {
  return [
    ...ofUpgradePath(spec),
    ...ofEmulation(stack),
    ...ofEndpoint(stack),
    ...ofNetwork(stack),
    ...ofIdentity(stack),
    ...ofSignIn(stack),
    ...ofAnonymousRequests(spec),
    ...ofPools(spec),
    ...ofCoreDns(spec),
    ...ofKubeProxy(stack),
  ];
}

function ofIdentity({ identity: { controlPlaneIdentityId, controlPlaneRoleId } }: Stack): Finding[] {
  const because = "Baton grants no role to an existing identity. Assign the role yourself, and remove this key.";
  return controlPlaneIdentityId && controlPlaneRoleId
    ? [clash("identity.controlPlaneRoleId", controlPlaneRoleId, because)]
    : [];
}

function ofUpgradePath({ upgradePath = [] }: ClusterSpec): Finding[] {
  const repeated = upgradePath.map(minorOf).find((minor, index, all) => all.indexOf(minor) < index);
  return repeated ? [clash("upgradePath", upgradePath, `it has two versions of ${repeated}. Keep one of them.`)] : [];
}

function ofEmulation({ emulatedVersion, kubernetesVersion, controlPlane }: Stack): Finding[] {
  if (!emulatedVersion) return [];
  const because =
    `baton:kubernetesVersion is ${kubernetesVersion}, which can emulate only the minor version before it. Set the ` +
    "version that the cluster runs before that upgrade, or remove the key.";
  const ofFlags = (["apiServerArgs", "controllerManagerArgs", "schedulerArgs"] as const).flatMap((key) =>
    Object.entries(controlPlane[key] ?? {})
      .filter(([name]) => ["emulated-version", "emulation-forward-compatible"].includes(name))
      .map(([name, value]) =>
        clash(`controlPlane.${key}.${name}`, value, "baton:emulatedVersion decides this. Remove one of the two."),
      ),
  );
  const isOneBehind = minorsBetween(emulatedVersion, kubernetesVersion) === 1;
  return [...(isOneBehind ? [] : [clash("emulatedVersion", emulatedVersion, because)]), ...ofFlags];
}

function ofEndpoint({ apiServer, network }: Stack): Finding[] {
  const { access, privateIpAddress } = apiServer;
  const [key, needs] =
    access === "private" ? (["authorizedIpRanges", "public"] as const) : (["privateIpAddress", "private"] as const);
  if (apiServer[key]?.length)
    return [
      clash(
        `apiServer.${key}`,
        apiServer[key],
        `the endpoint is ${access}. Remove the key, or set baton:apiServer.access to ${needs}.`,
      ),
    ];
  if (access === "private" && network.subnetId && !privateIpAddress)
    return [
      lack(
        "apiServer.privateIpAddress",
        "Baton cannot choose an address in an existing subnet. Set it to a free address in that subnet.",
      ),
    ];
  if (access === "public" && network.outboundType === "userDefinedRouting")
    return [
      clash(
        "network.outboundType",
        network.outboundType,
        "a public endpoint's replies would follow your routes and be dropped. Set baton:apiServer.access to private.",
      ),
    ];
  return [];
}

function ofNetwork({ network: { subnetId, addressPrefix, peerings } }: Stack): Finding[] {
  if (!subnetId) return [];
  const because = "subnetId names an existing vnet, which Baton does not change. Remove the key.";
  return [
    ...(addressPrefix ? [clash("network.addressPrefix", addressPrefix, because)] : []),
    ...(Object.keys(peerings).length > 0 ? [clash("network.peerings", Object.keys(peerings), because)] : []),
  ];
}

function ofSignIn({ entraId, controlPlane: { apiServerArgs = {} } }: Stack): Finding[] {
  return Object.entries(apiServerArgs)
    .filter(([name]) => entraId && ["oidc-issuer-url", "oidc-client-id", "authentication-config"].includes(name))
    .map(([name, value]) =>
      clash(
        `controlPlane.apiServerArgs.${name}`,
        value,
        "baton:entraId also configures sign-in. Remove one of the two.",
      ),
    );
}

const FALSE = "(0|f|F|false|False|FALSE)";
const GATES_OF_FILE = "(AllBeta|AnonymousAuthConfigurableEndpoints|StructuredAuthenticationConfiguration)";

function ofAnonymousRequests({ controlPlane }: ClusterSpec): Finding[] {
  const remedy = 'Or set anonymous-auth to "true" beside it, which lifts that limit.';
  const inFile = "baton:nodeProfile limits anonymous requests with an authentication file";
  const problemOf = (name: string, value: string): string | false => {
    if (name === "anonymous-auth" && switchOf(value) === false)
      return "the health probes have no credentials. Remove it. The newest baton:nodeProfile admits only those.";
    if (!hasAuthenticationConfig(controlPlane)) return false;
    if (name.startsWith("oidc-") && !OIDC_FLAGS_IN_FILE.includes(name))
      return `${inFile}, which cannot take this flag's place. Remove it. ${remedy}`;
    const turnsFileOff = name === "feature-gates" && new RegExp(`\\b${GATES_OF_FILE}\\s*=\\s*${FALSE}\\b`).test(value);
    return turnsFileOff && `${inFile}, which needs a gate that this turns off. Leave that gate on. ${remedy}`;
  };
  return Object.entries(joinedFlags(controlPlane.apiServerArgs)).flatMap(([name, value]) => {
    const problem = problemOf(name, value);
    return problem ? clash(`controlPlane.apiServerArgs.${name}`, value, problem) : [];
  });
}

function ofPools({ nodePools }: ClusterSpec): Finding[] {
  return Object.entries(nodePools).flatMap(([name, { upgradeSettings, maxCount, tags }]) => {
    const key = poolPath(name).replace("baton:", "");
    const isStuck = upgradeSettings.maxSurge === 0 && !upgradeSettings.maxUnavailable;
    const taken = Object.keys(tags).filter(
      (tag) => maxCount !== undefined && DISCOVERY_TAGS.includes(tag.toLowerCase()),
    );
    return [
      ...(isStuck
        ? [
            clash(
              `${key}.upgradeSettings.maxSurge`,
              0,
              "maxUnavailable is 0 too, so no machine could be replaced. Raise one of them.",
            ),
          ]
        : []),
      ...taken.map((tag) =>
        clash(`${key}.tags.${tag}`, tags[tag], "the autoscaler reads a tag of that name. Rename it."),
      ),
    ];
  });
}

function ofCoreDns({ coreDns = {}, network }: ClusterSpec): Finding[] {
  const { requests = {}, limits = {} } = coreDnsResourcesOf(coreDns);
  const tooLow = Object.entries(limits).filter(([name, limit]) => amountOf(limit) < amountOf(requests[name]));
  const addresses = (serverBlocksIn(corefileOf(coreDns)) ?? []).flatMap((block) => block.addresses);
  const repeated = new Set(addresses.filter((address, index) => addresses.indexOf(address) < index));
  const itself = [dnsAddressOf(network.serviceCidr), "127.0.0.1"].flatMap((own) => [own, `${own}:${DNS_PORT}`]);
  const loops = Object.entries(coreDns.forwardZones ?? {}).filter(([, to]) => to.some((each) => itself.includes(each)));
  return [
    ...tooLow.map(([name, limit]) =>
      clash(
        `coreDns.resources.limits.${name}`,
        limit,
        `the request is ${requests[name]}. Raise the limit, or set a lower request.`,
      ),
    ),
    ...[...repeated].map((address) =>
      clash(
        "coreDns.extraServerBlocks",
        coreDns.extraServerBlocks,
        `the Corefile would then have two blocks for ${address}, and CoreDNS would not start. Keep one of them.`,
      ),
    ),
    ...loops.map(([zone, servers]) =>
      clash(`coreDns.forwardZones[${quote(zone)}]`, servers, "CoreDNS would forward to itself. Name another server."),
    ),
  ];
}

function ofKubeProxy({ kubeProxy: { enabled, config = {} }, network, addons }: Stack): Finding[] {
  if (enabled) return [];
  const refused = (because: string): Finding[] => [clash("kubeProxy.enabled", false, because)];
  if (network.networkPlugin !== "cilium")
    return refused("only Cilium can take its place. Remove the key, or set baton:network.networkPlugin to cilium.");
  if (Object.keys(config).length > 0) return refused("baton:kubeProxy.config is set. Remove one of the two.");
  const values = addons.cilium?.values;
  return isMap(values) && String(values.kubeProxyReplacement) === "false"
    ? refused("baton:addons.cilium.values.kubeProxyReplacement is false, so no Service would work. Remove that value.")
    : [];
}
