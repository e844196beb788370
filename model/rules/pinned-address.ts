import { machineSubnetOf, type Span, spanOf, usableSpanOf, without } from "../azure/cidr";
import { type AddressRule, allows, cutsOff } from "../impact/network-policies";
import { type ClusterSpec, poolInSlot } from "../spec/cluster-spec";
import { type Change, type GroupChange, groupsOf, type Machine } from "../update/machine-changes";
import { groupBy, someOf } from "../util/text";
import { type LiveRule, violationBy } from "./rule";

export const pinnedAddress: LiveRule<"addressRules" | "workloads" | "existing"> = {
  name: "pinned-address",
  description: "No network policy allows a node's address without those that its successor may get.",
  severity: "error",
  needs: ["addressRules", "workloads", "existing"],
  applies: (change) => change.observation !== undefined && movingGroupsOf(change).length > 0,
  check: (change, { addressRules, workloads, existing }) => {
    const { network, networkPlugin, privateIpAddress } = change.spec;
    const subnet = network.addressPrefix ? machineSubnetOf(network.addressPrefix) : existing.subnet?.prefix;
    const summary = "none affected";
    if (!subnet) return { summary, violations: [], gaps: addressRules.length > 0 ? ["the subnet was not read"] : [] };
    // A policy may leave out a machine on purpose, and no new one gets an address while it is taken.
    const taken = addressesOf(groupsOf(change).flatMap(({ kept, leaving }) => [...kept, ...leaving]));
    const pins = movingGroupsOf(change).flatMap((group) => {
      const range = existing.poolSubnets?.[poolInSlot(change.spec, group.slot)?.subnetId ?? ""]?.prefix ?? subnet;
      const free = without([usableSpanOf(range)], [...taken, ...(privateIpAddress ? [single(privateIpAddress)] : [])]);
      const isControlPlane = group === change.controlPlane;
      // The Service `kubernetes` spreads its connections over every control plane node, so an added one counts too.
      const machines = isControlPlane && group.built > 0 ? [...group.leaving, ...group.kept] : group.leaving;
      const move = {
        from: addressesOf(machines),
        to: group.built > 0 ? free : addressesOf(group.kept),
        isControlPlane,
      };
      // A broken machine serves no pod as it is, so its repair must not wait for a policy.
      const isRepair = group.leaving.length > 0 && group.leaving.every(({ health }) => health.state !== "healthy");
      return addressRules
        .filter((rule) => cutsOff(rule, addressRules, move, workloads.pods))
        .map((rule) => {
          const allowed = machines.filter((machine) => addressesOf([machine]).some((span) => allows(rule, span)));
          return { rule, allowed, isControlPlane, isRepair, range };
        });
    });
    const violations = [...groupBy(pins, ({ rule }) => `${rule.kind} ${rule.policy}`)].map(([policy, own]) => {
      const machines = own.flatMap(({ allowed }) => allowed.map(({ name, node }) => `${node?.address} (${name})`));
      const traffic = [...new Set(own.map(({ rule }) => TRAFFIC[rule.direction]))].join(" and ");
      const successor = own[0].isControlPlane ? "control plane node" : "worker";
      const message =
        `The ${policy} allows ${traffic} ${someOf([...new Set(machines)])}, but not every address that a new ` +
        `${successor} may get. ${EFFECT[networkPlugin]} Allow ${[...new Set(own.map(({ range }) => range))].join(" and ")} instead, on the same ports.`;
      const isHarmless = networkPlugin === "kubenet" || own.every(({ isRepair }) => isRepair);
      return { ...violationBy(own[0].rule.policy, message), ...(isHarmless && { severity: "warning" as const }) };
    });
    return { summary, violations };
  },
};

const TRAFFIC: Record<AddressRule["direction"], string> = { egress: "egress to", ingress: "ingress from" };

const EFFECT: Record<ClusterSpec["networkPlugin"], string> = {
  kubenet: "Under kubenet nothing enforces it, unless you have added a policy engine.",
  calico: "Its pods would be cut off from that node.",
  cilium: "Its pods would be cut off from that node, if Cilium's policyCIDRMatchMode lets addresses match nodes.",
  none: "Its pods would be cut off from that node, if your network plugin enforces policies.",
};

/** A run that stopped may have built every control plane node, and not yet removed the one that a policy allows. */
function movingGroupsOf({ controlPlane, pools }: Change): GroupChange[] {
  return [
    ...(controlPlane.built > 0 || controlPlane.leaving.length > 0 ? [controlPlane] : []),
    ...pools.filter(({ built, leaving }) => built > 0 && leaving.length > 0),
  ];
}

function single(address: string): Span {
  return spanOf(`${address}/32`);
}

function addressesOf(machines: readonly Machine[]): Span[] {
  return machines.flatMap(({ node }) => (node?.address ? [single(node.address)] : []));
}
