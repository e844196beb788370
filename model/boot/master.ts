// The scripts that hooks run on a master through Run Command.
import { STATIC_PODS } from "../health";
import { bundleOf, type ClusterKeys, kubeconfigOf } from "../keys";
import { API_PORT } from "../names";
import type { ClusterSpec } from "../spec";
import { CLOUD_CONFIG } from "./cloud-config";
import { installSteps, writeUnit } from "./install";
import {
  clusterConfiguration,
  DISCOVERY_KUBECONFIG,
  ENCRYPTION_CONFIG,
  initConfiguration,
  joinConfiguration,
  PATCH_FOLDER,
  type Registration,
  startupProbePatch,
} from "./kubeadm";
import { ENABLE_KUBELET, masterKubeletConfiguration, PRINT_KUBELET_LOG } from "./kubelet";
import { BOOT_LOG, script, step, writeFile, writeSecretFile } from "./script";

const KUBEADM_CONFIG = "/etc/kubernetes/kubeadm.yaml";
const IMAGES_CONFIG = "/etc/kubernetes/kubeadm-images.yaml";
const API_TARGET = "/etc/kubernetes/api-target.env";
const PKI = "/etc/kubernetes/pki";

export interface MachineScript {
  readonly text: string;
  /** Passed as protected parameters. */
  readonly secrets: Readonly<Record<string, string>>;
}

export interface MasterBoot {
  readonly spec: ClusterSpec;
  readonly machine: Registration;
  readonly apiAddress: string;
  readonly cloudConfig: string;
  readonly keys: ClusterKeys;
}

/** Everything slow, and nothing that touches the cluster: a failure here costs only the new machine. */
export function installScript({ spec, apiAddress, cloudConfig }: Omit<MasterBoot, "machine" | "keys">): MachineScript {
  const text = script(
    ...installSteps(spec.controlPlane, spec.network, ["kubelet", "kubeadm", "kubectl"]),
    step(
      "pull the control plane's images",
      writeFile(IMAGES_CONFIG, JSON.stringify(clusterConfiguration(spec, apiAddress))),
      `kubeadm config images pull --config ${IMAGES_CONFIG}`,
    ),
    step(
      "prepare the kubelet",
      ...STATIC_PODS.map((name) => writeFile(`${PATCH_FOLDER}/${name}.json`, JSON.stringify(startupProbePatch(name)))),
      writeFile(CLOUD_CONFIG, cloudConfig),
      writeUnit("baton-api-route", apiRouteUnit(apiAddress)),
      ENABLE_KUBELET,
    ),
  );
  return { text, secrets: {} };
}

export function foundingScript(boot: MasterBoot): MachineScript {
  const { spec, machine, apiAddress } = boot;
  const documents = [
    initConfiguration(spec, machine),
    clusterConfiguration(spec, apiAddress),
    masterKubeletConfiguration(spec.network),
  ];
  return withSecretFiles(keyFiles(boot.keys), [
    step(
      "kubeadm init",
      routeApiTo(machine.address),
      writeFile(KUBEADM_CONFIG, documents.map((document) => JSON.stringify(document)).join("\n---\n")),
      runKubeadm("init --skip-token-print"),
    ),
  ]);
}

export function joiningScript(boot: MasterBoot, peerAddress: string, token: string): MachineScript {
  const { spec, machine, apiAddress, keys } = boot;
  const discovery = kubeconfigOf(spec.clusterName, apiAddress, bundleOf(keys.clusterCas), { token });
  return withSecretFiles({ ...keyFiles(keys), [DISCOVERY_KUBECONFIG]: discovery }, [
    step(
      "kubeadm join",
      routeApiTo(peerAddress),
      writeFile(KUBEADM_CONFIG, JSON.stringify(joinConfiguration(spec, machine))),
      runKubeadm("join"),
      `rm ${DISCOVERY_KUBECONFIG}`,
      routeApiTo(machine.address),
    ),
  ]);
}

/** Ends once the API server has let the balancer move on and finished its requests. etcd runs on: it still votes. */
export function stopApiServerScript(): MachineScript {
  const text = script(
    step(
      "stop the API server",
      "mkdir -p /etc/kubernetes/retired",
      "find /etc/kubernetes/manifests -name 'kube-*.yaml' -exec mv -t /etc/kubernetes/retired {} +",
      // A kubelet that is down would never pass the signal on.
      "systemctl is-active --quiet kubelet || pkill --exact kube-apiserver || true",
      "deadline=$((SECONDS + 120))",
      "while pgrep --exact kube-apiserver >/dev/null; do",
      '  [ "$SECONDS" -lt "$deadline" ] || fail "The API server is still running."',
      "  sleep 0.2",
      "done",
    ),
  );
  return { text, secrets: {} };
}

export function printLogsScript(): MachineScript {
  return { text: `#!/bin/bash\ntail -c 2000 ${BOOT_LOG}\necho "kubelet:"\n${PRINT_KUBELET_LOG}\n`, secrets: {} };
}

function runKubeadm(command: string): string {
  return `kubeadm ${command} --config ${KUBEADM_CONFIG} || { ${PRINT_KUBELET_LOG}; fail "kubeadm failed."; }`;
}

// A backend cannot reach its own balancer, so on a master the endpoint's address leads straight to one API server.
function apiRouteUnit(apiAddress: string): string {
  const rule = `-d ${apiAddress} -p tcp --dport ${API_PORT} -j DNAT --to-destination \${TARGET}`;
  return `[Unit]
Description=Lead the cluster's endpoint to one API server
Before=kubelet.service

[Service]
Type=oneshot
RemainAfterExit=yes
EnvironmentFile=${API_TARGET}
ExecStart=iptables -w -t nat -I OUTPUT ${rule}
ExecStart=iptables -w -t nat -I PREROUTING ${rule}
`;
}

// The newest rule comes first, so a change of target leaves no moment without one.
function routeApiTo(address: string): string {
  return [
    writeFile(API_TARGET, `TARGET=${address}\n`),
    "systemctl enable --quiet baton-api-route",
    "systemctl restart baton-api-route",
  ].join("\n");
}

function keyFiles(keys: ClusterKeys): Record<string, string> {
  const secrets = keys.encryptionKeys.map((secret, index) => ({
    name: `key${keys.encryptionKeys.length - index}`,
    secret,
  }));
  const encryption = {
    apiVersion: "apiserver.config.k8s.io/v1",
    kind: "EncryptionConfiguration",
    resources: [{ resources: ["secrets"], providers: [{ secretbox: { keys: secrets } }] }],
  };
  return {
    [`${PKI}/ca.crt`]: bundleOf(keys.clusterCas),
    [`${PKI}/ca.key`]: keys.clusterCas[0].key,
    [`${PKI}/etcd/ca.crt`]: bundleOf(keys.etcdCas),
    [`${PKI}/etcd/ca.key`]: keys.etcdCas[0].key,
    [`${PKI}/front-proxy-ca.crt`]: bundleOf(keys.frontProxyCas),
    [`${PKI}/front-proxy-ca.key`]: keys.frontProxyCas[0].key,
    [`${PKI}/sa.key`]: keys.serviceAccountKeys[0].key,
    [`${PKI}/sa.pub`]: keys.serviceAccountKeys.map(({ publicKey }) => publicKey).join(""),
    [ENCRYPTION_CONFIG]: JSON.stringify(encryption),
  };
}

function withSecretFiles(files: Record<string, string>, steps: readonly string[]): MachineScript {
  const entries = Object.entries(files).map(([path, content], index) => ({
    path,
    content,
    variable: `SECRET_${index}`,
  }));
  const write = step(
    "write the keys",
    ...entries.map(({ path, variable }) => writeSecretFile(path, variable)),
    `unset ${entries.map(({ variable }) => variable).join(" ")}`,
  );
  return {
    text: script(write, ...steps),
    secrets: Object.fromEntries(
      entries.map(({ variable, content }) => [variable, Buffer.from(content).toString("base64")]),
    ),
  };
}
