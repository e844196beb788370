import {
  FORBIDDEN_RANGES,
  isInSubnet,
  machineSubnetOf,
  machinesFitting,
  nodesFitting,
  rangesOverlap,
  usableAddressesOf,
} from "../azure/cidr";
import { machinesIn } from "../update/rollout-step";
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
  check: ({ spec }) => {
    const { addressPrefix, podCidr } = spec.network;
    const pools = Object.values(spec.nodePools)
      .map(({ count, maxCount = count, upgradeSettings }) => ({ count: maxCount, upgradeSettings }))
      .filter(({ count }) => count > 0);
    const surge = pools.reduce(
      (sum, { count, upgradeSettings }) => sum + machinesIn(upgradeSettings.maxSurge, count),
      0,
    );
    // Control plane nodes surge by one, and never together with the pools.
    const peak = pools.reduce((sum, { count }) => sum + count, spec.controlPlane.count + Math.max(1, surge));
    const limits = [
      [
        "baton:network.addressPrefix",
        addressPrefix,
        addressPrefix ? machinesFitting(addressPrefix) - (spec.privateIpAddress ? 1 : 0) : Infinity,
      ],
      ["baton:network.podCidr", podCidr, nodesFitting(podCidr)],
      ["baton:network.networkPlugin", "kubenet", spec.networkPlugin === "kubenet" ? MOST_ROUTES : Infinity],
    ] as const;
    const remedy = "Lower the counts or maxSurge, or give a new cluster wider ranges.";
    return limits
      .filter(([, , room]) => peak > room)
      .map(([path, value, room]) =>
        violation(path, value, `that leaves room for ${room} machines, and an upgrade needs ${peak}. ${remedy}`),
      );
  },
};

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
