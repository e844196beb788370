import { SemVer } from "semver";
import type { Recipe } from "./cache";
import { condaPrograms } from "./conda";

/** What conda-forge has, oldest first. */
export const AVAILABLE_KUBERNETES_VERSIONS: readonly string[] = [
  "1.29.4",
  "1.30.3",
  "1.31.4",
  "1.32.2",
  "1.32.3",
  "1.33.2",
  "1.33.4",
  "1.34.0",
  "1.34.3",
];

export const DEFAULT_KUBERNETES_VERSIONS: readonly string[] = ["1.33.4", "1.34.3"];

const NODE_PROGRAMS = ["kubeadm", "kubectl", "kubelet"];
export const CONTROL_PLANE_PROGRAMS = ["kube-apiserver", "kube-controller-manager", "kube-scheduler"];

export function kubernetesRecipe(version: string): Recipe {
  if (!AVAILABLE_KUBERNETES_VERSIONS.includes(version)) {
    const choices = AVAILABLE_KUBERNETES_VERSIONS.join(", ");
    throw new Error(`The sandbox cannot get Kubernetes ${version}. Choose from ${choices}.`);
  }
  const specs = ["server", "node", "client"].map((part) => `kubernetes-${part}=${version}`);
  return condaPrograms(`kubernetes-${version}`, specs, [...NODE_PROGRAMS, ...CONTROL_PLANE_PROGRAMS, "kube-proxy"]);
}

/** Keeps the minor version where it can, as that decides which upgrades are legal. A tie goes to the newer. */
export function nearestKubernetesVersion(wanted: string): string {
  const position = (version: string): number => {
    const { minor, patch } = new SemVer(version);
    return minor * 1000 + patch;
  };
  const distance = (version: string): number => Math.abs(position(version) - position(wanted));
  return AVAILABLE_KUBERNETES_VERSIONS.reduce((best, next) => (distance(next) <= distance(best) ? next : best));
}
