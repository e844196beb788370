// The scripts that hooks run on a control plane node through Run Command.
import { STATIC_PODS } from "../kubernetes/static-pods";
import { auditPolicyOf } from "../spec/cluster-spec";
import { API_PORT } from "../spec/names";
import type { ClusterKeys, EncryptionKey } from "../stored/keyring";
import { bundleOf, kubeconfigOf } from "../stored/keys";
import { AUTHENTICATION_CONFIG, authenticationConfiguration, hasAuthenticationConfig } from "./authentication";
import { INSTALL_BACKUP } from "./backup";
import { CLOUD_CONFIG } from "./cloud-config";
import { exportProxy, type Setting } from "./egress";
import { ETCD_DISK_STEP, ETCD_FOLDER } from "./etcd-disk";
import { PRINT_FAILING_PODS } from "./failing-pods";
import { installSteps } from "./install";
import { CA_FILES, keyFiles } from "./key-files";
import {
  AUDIT_POLICY,
  clusterConfiguration,
  type ControlPlaneSetting,
  DISCOVERY_KUBECONFIG,
  initConfiguration,
  joinConfiguration,
  PATCH_FOLDER,
  type Registration,
  repeatedFlagsPatch,
  staticPodPatch,
} from "./kubeadm";
import { enableKubelet, KUBELET_CONFIG, kubeletConfiguration, PRINT_KUBELET_LOG } from "./kubelet";
import { INSTALL_LABELLER, LABELLER_UNIT } from "./node-labels";
import { type MachineScript, bootScript, ProtectedParameters, step, writeFile } from "./script";
import { installApprover, ownCertificateStep } from "./serving-certificates";
import { startUnits, writeUnit } from "./units";

const KUBEADM_CONFIG = "/etc/kubernetes/kubeadm.yaml";
export const CLUSTER_CONFIG = "/etc/kubernetes/kubeadm-cluster.yaml";
export const RESTORE_FOLDER = "/var/lib/etcd-restore";
const API_TARGET = "/etc/kubernetes/api-target.env";

/** The kubelet starts before its own API server, and would take up to a minute to come out of its back-off. */
const RESTART_KUBELET = "systemctl restart kubelet";

const AFTER_KUBEADM = [
  `chmod 600 ${KUBELET_CONFIG}`,
  startUnits("baton-approve-kubelets", LABELLER_UNIT, "baton-backup.timer"),
];

export interface MasterBoot extends Setting, ControlPlaneSetting {
  readonly machine: Registration;
  readonly cloudConfig: string;
  readonly keys: ClusterKeys;
}

/** Does all the slow work, and does not touch the cluster. So a failure here costs only the new machine. */
export function installScript(boot: Omit<MasterBoot, "machine" | "keys">): MachineScript {
  const { spec, apiAddress, cloudConfig } = boot;
  const parameters = new ProtectedParameters();
  const text = bootScript(
    "install",
    ...installSteps(boot, spec.controlPlane, parameters.write),
    ETCD_DISK_STEP,
    step(
      "pull the control plane's images",
      writeFile(CLUSTER_CONFIG, JSON.stringify(clusterConfiguration(boot))),
      `kubeadm config images pull --config ${CLUSTER_CONFIG}`,
    ),
    step(
      "prepare the kubelet",
      ...Object.entries(controlPlaneFiles(boot)).map(([path, content]) => writeFile(path, content)),
      writeFile(CLOUD_CONFIG, cloudConfig),
      writeUnit("baton-api-route", apiRouteUnit(apiAddress)),
      ...installApprover(boot),
      ...INSTALL_LABELLER,
      ...INSTALL_BACKUP,
      enableKubelet(spec.controlPlane),
    ),
  );
  return { text, secrets: parameters.values };
}

/** kubeadm's patches, and the files that the API server's flags name, by path. None holds a key. */
export function controlPlaneFiles(setting: ControlPlaneSetting): Record<string, string> {
  const { spec, cloud } = setting;
  const auditPolicy = auditPolicyOf(spec.controlPlane);
  const patches = STATIC_PODS.flatMap((name) => {
    const repeated = repeatedFlagsPatch(name, setting);
    return [
      [`${PATCH_FOLDER}/${name}.json`, JSON.stringify(staticPodPatch(spec, name))],
      ...(repeated.length > 0 ? [[`${PATCH_FOLDER}/${name}-flags+json.json`, JSON.stringify(repeated)]] : []),
    ];
  });
  return {
    ...Object.fromEntries(patches),
    ...(auditPolicy && { [AUDIT_POLICY]: auditPolicy }),
    ...(hasAuthenticationConfig(spec.controlPlane) && {
      [AUTHENTICATION_CONFIG]: JSON.stringify(authenticationConfiguration(spec, cloud)),
    }),
  };
}

export function kubeadmInitScript(boot: MasterBoot): MachineScript {
  return withKeys(boot, {}, [initStep(boot, "")]);
}

/** Runs `kubeadm init` again, on the data that `unpackingScript` left. Its Secrets may need the keys `ofSnapshot`. */
export function restoringScript(boot: MasterBoot, ofSnapshot: readonly EncryptionKey[]): MachineScript {
  return withKeys(boot, keyFiles(boot.keys, ofSnapshot), [
    step(
      "give etcd the snapshot's data",
      `mv ${RESTORE_FOLDER}/data/member ${ETCD_FOLDER}/`,
      `rm -r ${RESTORE_FOLDER}`,
    ),
    initStep(boot, " --ignore-preflight-errors=DirAvailable--var-lib-etcd"),
  ]);
}

function initStep(boot: MasterBoot, flags: string): string {
  const { spec, machine } = boot;
  const documents = [
    initConfiguration(spec, machine),
    clusterConfiguration(boot),
    kubeletConfiguration(spec.network, spec.controlPlane),
  ];
  return step(
    "kubeadm init",
    routeApiTo(machine.address),
    writeFile(KUBEADM_CONFIG, documents.map((document) => JSON.stringify(document)).join("\n---\n")),
    runKubeadm(`init --skip-token-print${flags}`),
    RESTART_KUBELET,
    ...AFTER_KUBEADM,
  );
}

export function joiningScript(boot: MasterBoot, peerAddress: string, token: string): MachineScript {
  const { spec, machine, apiAddress, keys } = boot;
  const discovery = kubeconfigOf(spec.clusterName, apiAddress, bundleOf(keys.clusterCas), { token });
  return withKeys(boot, { [DISCOVERY_KUBECONFIG]: discovery }, [
    step(
      "kubeadm join",
      routeApiTo(peerAddress),
      writeFile(KUBEADM_CONFIG, JSON.stringify(joinConfiguration(spec, machine))),
      restartKubeletOnceServing(machine.address),
      ...(keys.clusterCas.length > 1 ? JOIN_WITH_BUNDLE : [runKubeadm("join")]),
      `rm ${DISCOVERY_KUBECONFIG}`,
      routeApiTo(machine.address),
      `wait "$restarting" || ${RESTART_KUBELET}`,
      ...AFTER_KUBEADM,
    ),
  ]);
}

// `kubeadm join` itself waits for the kubelet's first request, so the restart must come while it runs. This fails, and
// so ends, once the join is over.
function restartKubeletOnceServing(address: string): string {
  return `joining=$BASHPID
(
  until curl --silent --fail --insecure --noproxy '*' --max-time 2 https://${address}:${API_PORT}/readyz; do
    [ -e ${DISCOVERY_KUBECONFIG} ] || exit 1
    kill -0 "$joining"
    sleep 0.5
  done
  ${RESTART_KUBELET}
) >/dev/null 2>&1 &
restarting=$!`;
}

// Azure keeps the end of the output, so the likeliest cause is printed last.
function runKubeadm(command: string): string {
  const onFailure = [PRINT_KUBELET_LOG, PRINT_FAILING_PODS, 'fail "kubeadm failed."'];
  return [`kubeadm ${command} --config ${KUBEADM_CONFIG} || {`, ...onFailure, "}"].join("\n");
}

// kubeadm puts only the first CA into its kubeconfigs, and the peer may serve with a certificate from the second.
const JOIN_WITH_BUNDLE = [
  runKubeadm("join phase control-plane-prepare certs"),
  runKubeadm("join phase control-plane-prepare kubeconfig"),
  `sed -i "s|certificate-authority-data: .*|certificate-authority-data: $(base64 -w 0 ${CA_FILES.clusterCas}.crt)|" ` +
    "/etc/kubernetes/{admin,controller-manager,scheduler}.conf",
  runKubeadm("join --skip-phases control-plane-prepare/kubeconfig"),
];

// A backend cannot reach its own load balancer. So on a control plane node, the API server endpoint is routed straight
// to one API server.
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

function withKeys(boot: MasterBoot, secretFiles: Record<string, string>, steps: readonly string[]): MachineScript {
  const parameters = new ProtectedParameters();
  const files = Object.entries({ ...keyFiles(boot.keys), ...secretFiles });
  const write = step("write the keys", ...files.map(([path, content]) => parameters.write(path, content)));
  return {
    text: bootScript("join", write, ...exportProxy(boot), ownCertificateStep(boot.machine), ...steps),
    secrets: parameters.values,
  };
}
