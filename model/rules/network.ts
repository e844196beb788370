import {
  FORBIDDEN_RANGES,
  isInSubnet,
  machineSubnetOf,
  machinesFitting,
  nodesFitting,
  rangesOverlap,
  usableAddressesOf,
} from "../azure/cidr";
import type { ClusterSpec, PoolSpec } from "../spec/cluster-spec";
import { machinesIn } from "../update/rollout-step";
import { sum } from "../util/text";
import { type Rule, violation } from "./rule";

export const addressOverlap: Rule = {
  name: "address-overlap",
  description: "The ranges of the vnet, pods and Services overlap neither each other nor a range that Azure reserves.",
  severity: "error",
  check: ({ spec }) => {
    const ranges = Object.entries(spec.network).map(([key, range]: [string, string]) => ({
      path: `baton:network.${key}`,
      range,
    }));
    const reserved = FORBIDDEN_RANGES.map((range) => ({ path: "a range that Azure reserves", range }));
    return ranges.flatMap(({ path, range }, index) =>
      [...ranges.slice(0, index), ...reserved]
        .filter((other) => rangesOverlap(range, other.range))
        .map((other) =>
          violation(
            path,
            range,
            `that overlaps ${other.path}, ${other.range}. Choose a range that does not overlap it.`,
          ),
        ),
    );
  },
};

/** kubenet needs one route for each node, and a route table holds this many. */
export const MOST_ROUTES = 400;

export const addressCapacity: Rule = {
  name: "address-capacity",
  description:
    "The subnet, the pods' range and the route table have room for every machine, at the peak of an upgrade too.",
  severity: "error",
  check: ({ spec }) =>
    limitsOf(spec).flatMap(({ path, value, room, pools }) => {
      const sizes = pools.map(({ count, maxCount = count, upgradeSettings }) => ({
        size: maxCount,
        ...upgradeSettings,
      }));
      const surge = sum(sizes, ({ size, maxSurge }) => (size > 0 ? machinesIn(maxSurge, size) : 0));
      // Control plane nodes surge by one, and never together with the pools.
      const peak = spec.controlPlane.count + sum(sizes, ({ size }) => size) + Math.max(1, surge);
      const remedy = `Lower the counts or maxSurge, or give a new cluster ${value === "kubenet" ? "calico or cilium" : "wider ranges"}.`;
      return peak > room
        ? violation(path, value, `that leaves room for ${room} machines, and an upgrade needs ${peak}. ${remedy}`)
        : [];
    }),
};

interface Limit {
  readonly path: string;
  readonly value: string;
  readonly room: number;
  /** Those that count against it. */
  readonly pools: readonly PoolSpec[];
}

function limitsOf({
  network: { addressPrefix, podCidr },
  nodePools,
  networkPlugin,
  privateIpAddress,
}: ClusterSpec): Limit[] {
  const pools = Object.values(nodePools);
  const ofSubnet = addressPrefix && {
    path: "baton:network.addressPrefix",
    value: addressPrefix,
    room: machinesFitting(addressPrefix) - (privateIpAddress ? 1 : 0),
    pools: pools.filter(({ subnetId }) => !subnetId),
  };
  const ofRoutes = { path: "baton:network.networkPlugin", value: networkPlugin, room: MOST_ROUTES, pools };
  return [
    ...(ofSubnet ? [ofSubnet] : []),
    { path: "baton:network.podCidr", value: podCidr, room: nodesFitting(podCidr), pools },
    ...(networkPlugin === "kubenet" ? [ofRoutes] : []),
  ];
}

export function describeRoom(spec: ClusterSpec): string {
  const { path, value, room } = limitsOf(spec).reduce((least, each) => (each.room < least.room ? each : least));
  return `${room} machines, counting an upgrade's surge, because ${path} is ${value}; that cannot change later`;
}

export const privateAddress: Rule = {
  name: "private-address",
  description: "A private endpoint's address is a usable address in the machines' subnet.",
  severity: "error",
  check: ({
    spec: {
      privateIpAddress,
      network: { addressPrefix },
    },
  }) => {
    if (!privateIpAddress || !addressPrefix || isInSubnet(privateIpAddress, machineSubnetOf(addressPrefix))) return [];
    const { first, last } = usableAddressesOf(addressPrefix);
    const because = `that is not a usable address in the machines' subnet. Set an address from ${first} to ${last}.`;
    return [violation("baton:apiServer.privateIpAddress", privateIpAddress, because)];
  },
};

export const openEndpoint: Rule = {
  name: "open-endpoint",
  description: "The API server endpoint allows only listed addresses.",
  severity: "warning",
  check: ({ spec }) => {
    if (spec.privateIpAddress) return [];
    if (spec.authorizedIpRanges.length > 0 && !spec.authorizedIpRanges.includes("0.0.0.0/0")) return [];
    const path = "baton:apiServer.authorizedIpRanges";
    const message =
      `The API server endpoint is open to the internet. Set ${path} to the address ranges of the people and ` +
      "pipelines that use it.";
    return [{ path, message }];
  },
};
