// Rules on what other teams own.
import { isInSubnet, rangesOverlap } from "../azure/cidr";
import { keyOfExisting } from "../azure/existing-resources";
import { existingIdsOf } from "../spec/cluster-spec";
import { buildsMachines } from "../update/machine-changes";
import { counted } from "../util/text";
import { type LiveRule, violationBy } from "./rule";

export const subnetSetup: LiveRule<"existing"> = {
  name: "subnet-setup",
  description: "Your own subnet has the route table, the way out and the ranges that the cluster needs.",
  severity: "error",
  needs: ["existing"],
  applies: (change) => existingIdsOf(change.spec).subnetId !== undefined && buildsMachines(change),
  check: ({ spec: { network, networkPlugin, outboundType, privateIpAddress } }, { existing: { subnet } }) => {
    const { prefix = "0.0.0.0/32", routeTableId, hasNatGateway } = subnet ?? {};
    const faults = {
      "route-table":
        networkPlugin === "kubenet" &&
        !routeTableId &&
        "has no route table, and kubenet writes a route for each node. Have one attached that only this cluster uses.",
      "nat-gateway":
        outboundType === "natGateway" &&
        !hasNatGateway &&
        "has no NAT gateway, and machines must download. Have one attached, or set outboundType to userDefinedRouting.",
      ranges:
        [network.podCidr, network.serviceCidr].some((range) => rangesOverlap(range, prefix)) &&
        `is ${prefix}, which overlaps podCidr or serviceCidr. Choose ranges apart from it.`,
      address:
        privateIpAddress &&
        !isInSubnet(privateIpAddress, prefix) &&
        `is ${prefix}, and cannot give ${privateIpAddress}. Set baton:apiServer.privateIpAddress to a free address in it.`,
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

export const missingRole: LiveRule<"rights"> = {
  name: "missing-role",
  description: "Whoever runs the update, and the masters' identity, have their roles on what you lend the cluster.",
  severity: "error",
  needs: ["rights"],
  applies: (change) => change.spec.lent !== undefined && buildsMachines(change),
  check: (_, { rights }) => ({
    summary: `${counted(rights.items.length, "right")} held`,
    gaps: rights.gaps,
    violations: rights.items
      .filter(({ isHeld }) => !isHeld)
      .map(({ principalId, action, scope, role }) =>
        violationBy(
          scope,
          `${principalId ? `The masters' identity (${principalId})` : "Whoever runs this update"} lacks ${action} on ${scope}. Have it granted ${role} there.`,
        ),
      ),
  }),
};

export const endpointRoute: LiveRule<"runner"> = {
  name: "endpoint-route",
  description: "Whatever builds a private cluster is in its vnet, or in a peer.",
  severity: "warning",
  needs: ["runner"],
  // Once the cluster exists, its API answers or the preview fails.
  applies: ({ spec, observation }) => spec.privateIpAddress !== undefined && observation === undefined,
  check: ({ spec: { privateIpAddress } }, { runner: { addresses, nearRanges } }) => {
    const near = addresses.find((address) => nearRanges.some((range) => rangesOverlap(`${address}/32`, range)));
    const message =
      `This computer (${addresses.join(", ") || "no address"}) is in neither the cluster's vnet nor a peer, and the update must reach ` +
      `${privateIpAddress}. Run it from one of those, unless a VPN or a gateway leads there.`;
    return {
      summary: `from ${near}`,
      violations: near ? [] : [violationBy("runner", message, "baton:apiServer.access")],
    };
  },
};
