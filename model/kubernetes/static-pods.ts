// The static pods that kubeadm runs on each master.
export const STATIC_PODS = ["etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler"] as const;
export type StaticPod = (typeof STATIC_PODS)[number];
