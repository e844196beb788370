// The files that a program of the control plane finds in its container.
import type { StaticPod } from "../kubernetes/static-pods";
import type { ClusterSpec } from "../spec/cluster-spec";
import { words } from "../util/text";
import { AUTHENTICATION_CONFIG } from "../boot/authentication";
import { AUDIT_POLICY, ENCRYPTION_CONFIG } from "../boot/kubeadm";
import { hostPathsWritten, settingOfAnyPlace } from "./edits/kubeadm-manifests";

const PAIRS =
  words(`apiserver apiserver-etcd-client apiserver-kubelet-client ca front-proxy-ca front-proxy-client etcd/ca
  etcd/healthcheck-client etcd/peer etcd/server`);

/** What kubeadm and Baton write where those containers can see it. */
const OWN_FILES = [
  ...[...PAIRS.flatMap((name) => [`${name}.crt`, `${name}.key`]), "sa.key", "sa.pub"].map(
    (name) => `/etc/kubernetes/pki/${name}`,
  ),
  ...["controller-manager", "scheduler"].map((name) => `/etc/kubernetes/${name}.conf`),
  ...[AUDIT_POLICY, AUTHENTICATION_CONFIG, ENCRYPTION_CONFIG],
];

/** What the image holds, or `preJoinScriptFile` writes, is not known. So it is taken to be there. */
export function isSeenBy(program: StaticPod, file: string, spec: ClusterSpec): boolean {
  const { files = {}, preJoinScript } = spec.controlPlane;
  const isMounted = hostPathsWritten(program, settingOfAnyPlace(spec)).some((path) =>
    `${file}/`.startsWith(`${path}/`),
  );
  const isOfImage = !file.startsWith("/etc/kubernetes/");
  return (
    isMounted && (isOfImage || OWN_FILES.includes(file) || Object.hasOwn(files, file) || preJoinScript !== undefined)
  );
}
