import type { V1ConfigMap, V1Pod } from "@kubernetes/client-node";
import { STATIC_PODS } from "../../../../model/kubernetes/static-pods";
import { type ConfigMapDocument, KUBEADM_CONFIG_MAPS } from "../../../../model/impact/edits/config-maps";
import type { MirrorPod } from "../../../../model/impact/edits/static-pods";
import type { ControlPlaneInventory } from "../../../../model/impact/inventory";
import { ownersOf } from "../../../../model/impact/managed-fields";
import type { Served } from "../../../../model/kubernetes/api-objects";
import { type ApiServer, unlessGone } from "../http";

const SYSTEM = "/api/v1/namespaces/kube-system";

export async function readControlPlaneSettings(api: ApiServer): Promise<ControlPlaneInventory> {
  const names = Object.keys(KUBEADM_CONFIG_MAPS) as ConfigMapDocument["name"][];
  const [pods, configMaps] = await Promise.all([
    api.list(`${SYSTEM}/pods?labelSelector=tier%3Dcontrol-plane`, mirrorPodOf),
    Promise.all(names.map((name) => readConfigMap(api, name))),
  ]);
  return { mirrorPods: pods.items.flat(), configMaps: configMaps.flat() };
}

async function readConfigMap(api: ApiServer, name: ConfigMapDocument["name"]): Promise<ConfigMapDocument[]> {
  const key = KUBEADM_CONFIG_MAPS[name];
  const configMap = await unlessGone(api.call<Served<V1ConfigMap>>(`${SYSTEM}/configmaps/${name}`));
  const text = configMap?.data?.[key];
  if (!configMap || text === undefined) return [];
  return [{ name, text, writers: ownersOf(configMap.metadata, "f:data", `f:${key}`).map(({ manager }) => manager) }];
}

function mirrorPodOf({ metadata, spec }: Served<V1Pod>): MirrorPod[] {
  const { nodeName: node = "", containers, volumes = [] } = spec;
  const program = STATIC_PODS.find((name) => metadata.name === `${name}-${node}`);
  const container = containers.find(({ name }) => name === program);
  if (!program || !container) return [];
  const { annotations = {} } = metadata;
  const endpoint =
    annotations["kubeadm.kubernetes.io/kube-apiserver.advertise-address.endpoint"] ??
    annotations["kubeadm.kubernetes.io/etcd.advertise-client-urls"];
  // An admission webhook may add to a mirror pod what the manifest lacks. No field manager owns such an addition.
  const isInManifest = (name: string, ...path: string[]): boolean =>
    ownersOf(metadata, "f:spec", ...path, itemNamed(name)).length > 0;
  return [
    {
      program,
      node,
      address: /\d+(\.\d+){3}/.exec(endpoint ?? "")?.[0] ?? "",
      args: [...(container.command ?? []), ...(container.args ?? [])].slice(1),
      hostPaths: volumes
        .filter(({ name }) => isInManifest(name, "f:volumes"))
        .flatMap(({ hostPath }) => hostPath?.path ?? []),
      variables: (container.env ?? [])
        .map(({ name }) => name)
        .filter((name) => isInManifest(name, "f:containers", itemNamed(program), "f:env")),
    },
  ];
}

function itemNamed(name: string): string {
  return `k:${JSON.stringify({ name })}`;
}
