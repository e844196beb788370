// Imports the pod network, the ranges, the subnet and the API server endpoint.
import { addressAt, isRange, nodesFitting } from "../../azure/cidr";
import { MOST_ROUTES } from "../../rules/network";
import type { Draft } from "./draft";
import type { Setting } from "./setting";

/**
 * aks-engine gives its control plane nodes the addresses from the first on, and its load balancer the tenth after that.
 */
const FIRST_FREE_OFFSET = 11;
const WIDE_RANGES = { podCidr: "100.64.0.0/11", serviceCidr: "100.96.0.0/20" };

/** Comes before the pools, which must fit. `peak` is the most machines that an upgrade will need. */
export function choosePodNetwork(draft: Draft, config: Setting, peak: number): void {
  const [plugin, policy] = [config.at("networkPlugin"), config.at("networkPolicy")];
  const asked = ["cilium", "calico"].find((name) => policy.is(name) || plugin.is(name));
  const chosen = asked ?? (peak > MOST_ROUTES ? "calico" : "kubenet");
  draft.offer([["network"], { networkPlugin: chosen, ...(peak > nodesFitting("0.0.0.0/16") && WIDE_RANGES) }]);

  if (policy.is(chosen, "none")) policy.carried();
  else policy.left("For network policies, set baton:network.networkPlugin to calico or cilium.");
  if (plugin.is(chosen) || (asked && plugin.is("kubenet"))) plugin.carried();
  else plugin.left(`The new cluster uses ${chosen}, so pods get no addresses of the vnet.`);
  if (!asked && !plugin.isSet) draft.notes.push(`aks-engine's default was Azure CNI. The new cluster uses ${chosen}.`);
}

export function carryAddresses(draft: Draft, config: Setting, masters: Setting, pools: readonly Setting[]): void {
  const [access, first] = [config.at("privateCluster", "enabled"), masters.at("firstConsecutiveStaticIP")];
  const isPrivate = access.is("true") && draft.carry(access, ["apiServer", "access"], "private");
  if (access.is("false")) access.carried();

  const ofPools = [masters.at("agentVnetSubnetId"), ...pools.map((pool) => pool.at("vnetSubnetId"))];
  const subnets = [masters.at("vnetSubnetId"), ...ofPools].filter(({ isSet }) => isSet);
  // The workers' subnet is preferred, because it has room for a whole cluster.
  const id = (ofPools.find(({ isSet }) => isSet) ?? subnets[0])?.text;
  const inOneSubnet = subnets.every((subnet) => subnet.is(id ?? ""));
  const endpoint = isPrivate && inOneSubnet ? addressAfter(first.text) : undefined;
  const refusal = id && draft.offer([["network", "subnetId"], id], [["apiServer", "privateIpAddress"], endpoint]);
  for (const subnet of subnets) {
    if (refusal) subnet.left(`${refusal} Until it is set, Baton makes a vnet.`);
    else if (subnet.is(id ?? "")) subnet.carried();
    else subnet.left("All machines share one subnet: that of the first pool.");
  }

  if (id && !refusal) {
    draft.notes.push(
      "The old cluster is in that subnet too. kubenet needs its own route table, and the pod ranges of the two " +
        "clusters must not overlap.",
      ...(endpoint ? [`Check that ${endpoint}, the endpoint's address, is free.`] : []),
    );
  } else draft.carry(masters.at("vnetCidr"), ["network", "addressPrefix"]);

  const [pods, plugin, policy] = [config.at("clusterSubnet"), config.at("networkPlugin"), config.at("networkPolicy")];
  const wasAzureCni = plugin.isSet ? plugin.is("azure") : !policy.is("calico", "cilium", "antrea", "none");
  if (wasAzureCni) pods.left("With Azure CNI that was a range of the vnet. Pods now get baton:network.podCidr.");
  else carryRange(draft, pods, "podCidr");
  carryRange(draft, config.at("serviceCidr"), "serviceCidr");
}

function addressAfter(first: string): string | undefined {
  return isRange(`${first}/32`) && !first.startsWith("255.") ? addressAt(`${first}/32`, FIRST_FREE_OFFSET) : undefined;
}

function carryRange(draft: Draft, setting: Setting, key: string): void {
  const ranges = setting.text.split(",").map((range) => range.trim());
  const older = ranges.find((range) => !range.includes(":"));
  if (older) draft.carry(setting, ["network", key], older);
  if (ranges.some((range) => range !== older)) setting.left("Baton's clusters have one IPv4 range, and no IPv6.");
}
