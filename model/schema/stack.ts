import type { z } from "zod";
import { field, flag, list, named, Refused, section, wholeNumber } from "./fields";
import * as values from "./values";

const MOST_POOLS = 100;
const MOST_NODES_IN_A_POOL = 1000;

const upgradeSettings = section({
  maxSurge: values.surge.optional(),
  drainTimeoutInMinutes: values.timeoutInMinutes.optional(),
  readyTimeoutInMinutes: values.timeoutInMinutes.optional(),
  canarySoakInMinutes: values.pauseInMinutes.optional(),
  healthCheckCommand: values.command.optional(),
});

const inherited = {
  nodeImage: values.nodeImage.optional(),
  tags: values.tags.optional(),
  upgradeSettings: upgradeSettings.optional(),
};

const peering = section({
  remoteVirtualNetworkId: values.virtualNetworkId,
  useRemoteGateways: flag.default(false),
  createReversePeering: flag.default(true),
});

const network = section({
  addressPrefix: values.range(8, 26, "10.20.0.0/16").default("10.20.0.0/16"),
  networkPlugin: field((value) =>
    value === "kubenet" ? value : new Refused("the only pod network is kubenet. Set that, or remove the key."),
  ).optional(),
  podCidr: values.range(8, 22, "100.64.0.0/16").default("100.64.0.0/16"),
  serviceCidr: values.range(12, 27, "100.65.0.0/20").default("100.65.0.0/20"),
  peerings: named(values.entryName, peering, "{ hub: { remoteVirtualNetworkId: ID } }").default({}),
});

const controlPlane = section({
  count: values.masterCount.default(3),
  vmSize: values.vmSize.default("Standard_D4ds_v5"),
  availabilityZones: values.zones.default(["1", "2", "3"]),
  auditPolicyFile: values.filePath.optional(),
  ...inherited,
});

const pool = section({
  vmSize: values.vmSize,
  count: wholeNumber(0, MOST_NODES_IN_A_POOL, 3),
  kubernetesVersion: values.version("1.35.9").optional(),
  availabilityZones: values.zones.default([]),
  osDiskSizeGB: wholeNumber(30, 4095, 128).default(128),
  nodeLabels: values.labels.default({}),
  nodeTaints: values.taints.default([]),
  ...inherited,
});

const nodePools = named(values.entryName, pool, "{ general: { vmSize: Standard_D4ds_v5, count: 2 } }").refine(
  (pools) => Object.keys(pools).length >= 1 && Object.keys(pools).length <= MOST_POOLS,
  { error: `a cluster has from 1 to ${MOST_POOLS} pools. Declare that many.` },
);

/** Every key under `baton:`, and the location. */
export const stackSchema = section({
  location: values.location,
  clusterName: values.clusterName,
  kubernetesVersion: values.version("1.35.9"),
  componentVersions: section({
    etcd: values.version("3.6.17").optional(),
    containerd: values.version("2.3.4").optional(),
  }).prefault({}),
  network: network.prefault({}),
  apiServer: section({
    authorizedIpRanges: list(values.range(0, 32, "203.0.113.0/24"), "[203.0.113.0/24]").default([]),
  }).prefault({}),
  controlPlane: controlPlane.prefault({}),
  nodePools,
  poolOrder: list(values.entryName, "[system, apps]").default([]),
  ...inherited,
});

export type Stack = z.output<typeof stackSchema>;
export type PeeringSpec = z.output<typeof peering>;
