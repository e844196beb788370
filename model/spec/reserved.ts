// The flags, kubelet fields, sysctls, files, labels and taints that a stack file may not change.
import { words } from "../util/text";

/** Baton depends on these flags to find, join and remove control plane nodes. */
export const OWN_FLAGS = {
  apiServer: words(`advertise-address audit-policy-file bind-address client-ca-file enable-bootstrap-token-auth
    encryption-provider-config etcd-cafile etcd-certfile etcd-keyfile etcd-prefix etcd-servers kubelet-certificate-authority
    kubelet-client-certificate kubelet-client-key secure-port service-account-key-file service-account-signing-key-file service-cluster-ip-range
    shutdown-delay-duration tls-cert-file tls-private-key-file`),
  controllerManager: words(`allocate-node-cidrs cloud-provider cluster-cidr cluster-signing-cert-file
    cluster-signing-key-file kubeconfig leader-elect node-cidr-mask-size root-ca-file service-account-private-key-file
    service-cluster-ip-range`),
  scheduler: words("kubeconfig leader-elect"),
  etcd: words(`advertise-client-urls cert-file client-cert-auth config-file data-dir discovery discovery-srv
    enable-grpc-gateway force-new-cluster initial-advertise-peer-urls initial-cluster initial-cluster-state key-file
    listen-client-urls listen-peer-urls name peer-cert-file peer-client-cert-auth peer-key-file peer-trusted-ca-file
    trusted-ca-file wal-dir`),
};

export const OWN_KUBELET_FIELDS = words(`address apiVersion authentication authorization cgroupDriver clusterDomain
  containerRuntimeEndpoint enableDebuggingHandlers enableServer healthzBindAddress healthzPort kind podCIDR port providerID
  registerNode registerWithTaints rotateCertificates serverTLSBootstrap staticPodPath tlsCertFile tlsPrivateKeyFile`);

/** Pods have no network without these. */
export const OWN_SYSCTLS = { "net.ipv4.ip_forward": "1", "net.bridge.bridge-nf-call-iptables": "1" };

/** A kubelet sets these whenever it starts. With `protectKernelDefaults` it does not start unless they are set. */
export const KUBELET_SYSCTLS = {
  "vm.overcommit_memory": "1",
  "vm.panic_on_oom": "0",
  "kernel.panic": "10",
  "kernel.panic_on_oops": "1",
  "kernel.keys.root_maxkeys": "1000000",
  "kernel.keys.root_maxbytes": "25000000",
};

/** The control plane's pods see this folder. It is the one place below /etc/kubernetes that is the user's. */
export const EXTRA_FOLDER = "/etc/kubernetes/extra";

/** What Baton, kubeadm and the kubelet write, each with all below it. A final `*` stands for the rest of a name. */
export const OWN_PATHS = words(`/etc/baton /etc/containerd/config.toml /etc/containerd/kubenet.conflist.template
  /etc/kubernetes/manifests/etcd.yaml /etc/kubernetes/manifests/kube-apiserver.yaml
  /etc/kubernetes/manifests/kube-controller-manager.yaml /etc/kubernetes/manifests/kube-scheduler.yaml
  /etc/modules-load.d/kubernetes.conf /etc/sysctl.d/90-kubernetes.conf /etc/sysctl.d/99-baton.conf
  /etc/systemd/system/baton-* /etc/systemd/system/containerd.service /etc/systemd/system/kubelet.service
  /etc/systemd/system/kubelet.service.d/baton-* /usr/local/bin/containerd* /usr/local/bin/ctr /usr/local/bin/kubeadm
  /usr/local/bin/kubectl /usr/local/bin/kubelet /usr/local/lib/kubelet-credentials /usr/local/sbin/baton-*
  /usr/local/sbin/runc /usr/local/share/ca-certificates/baton.crt /var/lib/baton /var/lib/containerd /var/lib/etcd
  /var/lib/etcd-restore /var/lib/kubelet/config.yaml /var/lib/kubelet/instance-config.yaml
  /var/lib/kubelet/kubeadm-flags.env /var/lib/kubelet/pki /var/lib/kubelet/pods /var/lib/waagent
  /var/log/baton-boot.log /var/log/kubernetes/audit.log`);

/** Kubernetes or the cloud provider sets these labels, or takes a Node that has one for a control plane node. */
export const MANAGED_LABELS =
  /^((beta\.)?kubernetes\.io\/(hostname|os|arch|instance-type)|(topology|failure-domain\.beta)\.kubernetes\.io\/(zone|region)|node-role\.kubernetes\.io\/(control-plane|master))$/;

export const MANAGED_ANNOTATIONS =
  /^(baton|volumes\.kubernetes\.io|csi\.volume\.kubernetes\.io|((node|kubeadm)\.)?alpha\.kubernetes\.io)\//;

export const KUBERNETES_PREFIX = /^([^/]*\.)?(kubernetes|k8s)\.io\//;
const KUBELET_PREFIX = /^([^/]*\.)?(kubelet|node)\.kubernetes\.io\//;

export function kubeletMaySetLabel(key: string): boolean {
  return !KUBERNETES_PREFIX.test(key) || KUBELET_PREFIX.test(key);
}

/** A pool may start with such a taint, which a program lifts once it has set the node up. */
export const STARTUP_TAINTS = /(not|un)-?ready|uninitiali[sz]ed|start-?up|bootstrap/i;

/** These taints come and go with a node's condition, or with a drain. */
export const PASSING_TAINTS = /^(baton|node\.kubernetes\.io|node\.cloudprovider\.kubernetes\.io)\//;
