// What the rules for hand edits read from a cluster that nobody has touched.
import { STATIC_PODS } from "../../model/kubernetes/static-pods";
import { flagsWritten } from "../../model/impact/edits/kubeadm-manifests";
import { poolInSlot } from "../../model/spec/cluster-spec";

export const ROLE = "node-role.kubernetes.io/control-plane";
export const EXCLUDE = "node.kubernetes.io/exclude-from-external-load-balancers";

const issuerUrl = `https://oidc${"0".repeat(20)}.blob.core.windows.net/issuer`;

export function mirrorPodsOf(node, spec) {
  const machine = { name: node, address: "10.20.0.4" };
  return STATIC_PODS.map((program) => {
    const flags = flagsWritten(program, { spec, apiAddress: "203.0.113.10", cloud: "public", issuerUrl }, machine);
    const args = Object.entries(flags).map(([name, value]) => `--${name}=${value}`);
    return { program, node, address: machine.address, args, hostPaths: [], variables: [] };
  });
}

export function untouchedControlPlane(observation) {
  const spec = observation?.record.run?.plan.spec;
  return {
    mirrorPods: spec ? observation.masters.flatMap(({ name }) => mirrorPodsOf(name, spec)) : [],
    configMaps: [],
  };
}

export function untouchedNodes(observation) {
  const spec = observation?.record.run?.plan.spec;
  return [...(observation?.masters ?? []), ...(observation?.workers ?? [])].map(({ name, slot, node }) => {
    const { nodeLabels, nodeTaints = [] } = (spec && poolInSlot(spec, slot)) ?? {};
    const own = node?.isMaster
      ? { [ROLE]: "", [EXCLUDE]: "" }
      : { ...nodeLabels, "baton/pool": slot.slice("pool-".length) };
    const labels = { "kubernetes.io/hostname": name, ...own };
    const manager = node?.isMaster ? "kubeadm" : "kubelet";
    return {
      name,
      labels,
      taints: node?.isMaster ? [{ key: ROLE, effect: "NoSchedule" }] : nodeTaints,
      writers: { labels: [{ manager, keys: Object.keys(labels) }], taints: manager, discoveredTaints: [] },
    };
  });
}
