// The range for pods where the stack file names none. It cannot change later, so it is as large as a cluster can use.
import type { ClusterSpec, NetworkSpec } from "./cluster-spec";
import { rangesOverlap } from "../azure/cidr";

/** It holds 256 nodes. The clusters that were built with it keep it. */
export const SMALL_POD_CIDR = "100.64.0.0/16";

/** These hold the 400 nodes of a route table, and the 5,000 that Kubernetes supports, each with its surge. */
const [OF_KUBENET, OF_OTHERS] = ["100.96.0.0/15", "100.96.0.0/11"];

/** For a new cluster. It gets the small range if one of the stack file's own is in the way of the large one. */
export function defaultPodCidrOf(plugin: ClusterSpec["networkPlugin"], others: Omit<NetworkSpec, "podCidr">): string {
  const large = plugin === "kubenet" ? OF_KUBENET : OF_OTHERS;
  return Object.values(others).some((range) => rangesOverlap(range, large)) ? SMALL_POD_CIDR : large;
}

export function withPodCidr(spec: ClusterSpec, podCidr = spec.network.podCidr): ClusterSpec {
  return { ...spec, network: { ...spec.network, podCidr } };
}
