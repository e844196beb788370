// Rules on the existing resources that the user brings.
import { isInSubnet, rangesOverlap } from "../azure/cidr";
import { keyOfExisting } from "../azure/existing-resources";
import { existingIdsOf } from "../spec/cluster-spec";
import { buildsMachines } from "../update/machine-changes";
import { type LiveRule, violationBy } from "./rule";

export const subnetSetup: LiveRule<"existing"> = {
  name: "subnet-setup",
  description:
    "An existing subnet has the route table, the outbound connectivity and the ranges that the cluster needs.",
  severity: "error",
  needs: ["existing"],
  applies: (change) => existingIdsOf(change.spec).subnetId !== undefined && buildsMachines(change),
  check: ({ spec: { network, networkPlugin, outboundType, privateIpAddress } }, { existing: { subnet } }) => {
    const { prefix = "0.0.0.0/32", routeTableId, hasNatGateway } = subnet ?? {};
    const faults = {
      "route-table":
        networkPlugin === "kubenet" &&
        !routeTableId &&
        "has no route table, and kubenet writes a route for each node. Attach a route table that only this " +
          "cluster uses.",
      "nat-gateway":
        outboundType === "natGateway" &&
        !hasNatGateway &&
        "has no NAT gateway, and machines need outbound connectivity. Attach one, or set outboundType to " +
          "userDefinedRouting.",
      ranges:
        [network.podCidr, network.serviceCidr].some((range) => rangesOverlap(range, prefix)) &&
        `is ${prefix}, which overlaps podCidr or serviceCidr. Choose ranges that do not overlap it.`,
      address:
        privateIpAddress &&
        !isInSubnet(privateIpAddress, prefix) &&
        `is ${prefix}, in which ${privateIpAddress} is not a usable address. Set ` +
          "baton:apiServer.privateIpAddress to a free address in the subnet.",
    };
    const path = keyOfExisting("subnetId");
    return {
      summary: prefix,
      violations: Object.entries(faults).flatMap(([target, fault]) =>
        fault ? [violationBy(target, `The subnet of ${path} ${fault}`, path)] : [],
      ),
    };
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
