import { bundleOf, kubeconfigOf } from "../../model/stored/keys";
import type { ClusterContext } from "./context";

/** Issues a short-lived admin kubeconfig. Its rights come through RBAC, and the audit log names the user. */
export async function adminKubeconfig(
  { keys, target, apiAddress, clock }: ClusterContext,
  user: string,
  lifetime: number,
): Promise<string> {
  const { issueClientCertificate } = await import("./pki.js");
  const subject = `O=kubeadm:cluster-admins, CN=${user.replace(/[^\w.@:-]/g, "_")}`;
  const pair = await issueClientCertificate(keys.clusterCas[0], subject, clock.now(), lifetime);
  return kubeconfigOf(target.clusterName, apiAddress, bundleOf(keys.clusterCas), pair);
}
