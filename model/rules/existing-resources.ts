// Rules on the existing resources that the user brings.
import { isInSubnet, isRange, prefixLengthOf, rangesOverlap } from "../azure/cidr";
import { groupOf, keyOfExisting, nameOf, parentResourceOf, type SubnetFacts } from "../azure/existing-resources";
import { type ClusterSpec, existingIdsOf, ownName, poolInSlot } from "../spec/cluster-spec";
import { resourceGroupNameOf, virtualNetworkNameOf } from "../spec/names";
import { buildsMachines, growingGroupsOf } from "../update/machine-changes";
import { type LiveRule, type Verdict, violationBy } from "./rule";

/** By the target that a waiver names. */
type Faults = Readonly<Record<string, string | false | undefined>>;

function faultsOfAnySubnet({ network, outboundType }: ClusterSpec, { prefix, hasNatGateway }: SubnetFacts): Faults {
  return {
    "nat-gateway":
      outboundType === "natGateway" &&
      !hasNatGateway &&
      "has no NAT gateway, and machines need outbound connectivity. Attach one, or set outboundType to " +
        "userDefinedRouting.",
    ranges:
      [network.podCidr, network.serviceCidr].some((range) => rangesOverlap(range, prefix)) &&
      `is ${prefix}, which overlaps podCidr or serviceCidr. Choose ranges that do not overlap it.`,
  };
}

function violationsOf(path: string, faults: Faults): Verdict["violations"] {
  return Object.entries(faults).flatMap(([target, fault]) =>
    fault ? [violationBy(target, `The subnet of ${path} ${fault}`, path)] : [],
  );
}

const UNREAD: SubnetFacts = { prefix: "0.0.0.0/32", routeTableId: undefined, hasNatGateway: false };

export const subnetSetup: LiveRule<"existing"> = {
  name: "subnet-setup",
  description:
    "An existing subnet has the route table, the outbound connectivity and the ranges that the cluster needs.",
  severity: "error",
  needs: ["existing"],
  applies: (change) => existingIdsOf(change.spec).subnetId !== undefined && buildsMachines(change),
  check: ({ spec }, { existing: { subnet = UNREAD } }) => {
    const [{ networkPlugin, privateIpAddress }, { prefix, routeTableId }] = [spec, subnet];
    const faults = {
      "route-table":
        networkPlugin === "kubenet" &&
        !routeTableId &&
        "has no route table, and kubenet writes a route for each node. Attach a route table that only this " +
          "cluster uses.",
      ...faultsOfAnySubnet(spec, subnet),
      address:
        privateIpAddress &&
        !isInSubnet(privateIpAddress, prefix) &&
        `is ${prefix}, in which ${privateIpAddress} is not a usable address. Set ` +
          "baton:apiServer.privateIpAddress to a free address in the subnet.",
    };
    return { summary: prefix, violations: violationsOf(keyOfExisting("subnetId"), faults) };
  },
};

export const poolSubnet: LiveRule<"existing"> = {
  name: "pool-subnet",
  description: "A pool's own subnet is in the cluster's vnet, and has the cluster's route table and a way out.",
  severity: "error",
  needs: ["existing"],
  applies: (change) => growingGroupsOf(change).some(({ slot }) => poolInSlot(change.spec, slot)?.subnetId),
  check: (change, { existing }) => {
    const { spec } = change;
    const { subnetId, resourceGroupId } = existingIdsOf(spec);
    const group = resourceGroupId ? groupOf(resourceGroupId) : resourceGroupNameOf(spec.clusterName);
    const placeOf = (id = ""): string => `${groupOf(id)}/${nameOf(id)}`;
    const [vnet, routeTable] = subnetId
      ? [placeOf(parentResourceOf(subnetId)), placeOf(existing.subnet?.routeTableId)]
      : [virtualNetworkNameOf(spec.clusterName), ownName(spec, "routeTable")].map((name) => `${group}/${name}`);
    const violations = growingGroupsOf(change).flatMap(({ slot, path }) => {
      const id = poolInSlot(spec, slot)?.subnetId;
      if (!id) return [];
      const subnet = existing.poolSubnets?.[id] ?? UNREAD;
      const { httpsProxy, noProxy = [] } = spec.downloads ?? {};
      const covers = (range: string): boolean =>
        isRange(range) && rangesOverlap(range, subnet.prefix) && prefixLengthOf(range) <= prefixLengthOf(subnet.prefix);
      return violationsOf(`${path}.subnetId`, {
        vnet:
          placeOf(parentResourceOf(id)) !== vnet &&
          `is not in the cluster's vnet, ${vnet}, and a load balancer serves only one vnet. Name a subnet of that vnet.`,
        "route-table":
          spec.networkPlugin === "kubenet" &&
          placeOf(subnet.routeTableId) !== routeTable &&
          `lacks the cluster's route table, ${routeTable}, so its pods could reach no others. Attach that table.`,
        ...faultsOfAnySubnet(spec, subnet),
        proxy:
          httpsProxy &&
          !noProxy.some(covers) &&
          `is ${subnet.prefix}, and the API servers would call its kubelets through the proxy. Add that range to ` +
            "baton:downloads.noProxy.",
      });
    });
    return { summary: "each is set up like the cluster's", violations };
  },
};

export const endpointRoute: LiveRule<"runner"> = {
  name: "endpoint-route",
  description: "The computer that builds a private cluster is in the cluster's vnet, or in a peered vnet.",
  severity: "warning",
  needs: ["runner"],
  // Once the cluster exists, the preview fails anyway if the API server is unreachable.
  applies: ({ spec, observation }) => spec.privateIpAddress !== undefined && observation === undefined,
  check: ({ spec: { privateIpAddress } }, { runner: { addresses, nearRanges } }) => {
    const near = addresses.find((address) => nearRanges.some((range) => rangesOverlap(`${address}/32`, range)));
    const message =
      `This computer (${addresses.join(", ") || "no address"}) is in neither the cluster's vnet nor a peered ` +
      `vnet, and the update must reach ${privateIpAddress}. Run it from one of those vnets, unless a VPN or a ` +
      "gateway provides a route.";
    return {
      summary: `from ${near}`,
      violations: near ? [] : [violationBy("runner", message, "baton:apiServer.access")],
    };
  },
};
