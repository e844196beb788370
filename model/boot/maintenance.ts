// The scripts that run on a control plane node after it has joined.
import { MASTER_LABEL } from "../spec/names";
import type { ClusterKeys } from "../stored/keyring";
import { FAILING_POD_LINE, PRINT_FAILING_PODS } from "./failing-pods";
import { keyFiles } from "./key-files";
import { ENCRYPTION_CONFIG } from "./kubeadm";
import { PRINT_KUBELET_LOG } from "./kubelet";
import { CLUSTER_CONFIG } from "./master";
import { type MachineScript, BOOT_LOG, quoted, script, step, writeSecretFile } from "./script";

/**
 * Ends once the load balancer has moved on and the API server has finished its requests. etcd keeps running, because it
 * still votes.
 */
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

/** A kubelet registers its Node when it starts. kubeadm, not the kubelet, gave the first one its label and taint. */
export function registerAgainScript(node: string): MachineScript {
  const kubectl = "kubectl --kubeconfig /etc/kubernetes/admin.conf";
  const text = script(
    step(
      "register the Node again",
      "systemctl restart kubelet",
      `${kubectl} wait --for=create --timeout=60s ${quoted(`node/${node}`)}`,
      `${kubectl} taint --overwrite node ${quoted(node)} ${MASTER_LABEL}:NoSchedule`,
      `${kubectl} label --overwrite node ${quoted(node)} ${MASTER_LABEL}=`,
    ),
  );
  return { text, secrets: {} };
}

/**
 * Prints why any pod of the control plane fails, then each step's name and the ends of the boot and kubelet logs. Azure
 * returns only the last 4 KB, so those give way to the pods.
 */
export function printLogsScript(): MachineScript {
  const lines = [
    "export LC_ALL=C",
    `failing_pods() ${PRINT_FAILING_PODS}`,
    "pods=$(failing_pods)",
    `[ -z "$pods" ] || printf '%s\\n' "$pods"`,
    "{",
    `grep -E '^[0-9:]{8} ' ${BOOT_LOG} | tail -n 16`,
    "echo ...",
    `grep -avE ${quoted(FAILING_POD_LINE)} ${BOOT_LOG} | tail -n 12 | tail -c 1400`,
    "echo kubelet:",
    PRINT_KUBELET_LOG,
    '} | tail -c "$((4090 - ${#pods}))"',
  ];
  return { text: `#!/bin/bash\n${lines.join("\n")}\n`, secrets: {} };
}

/**
 * Needs no API server. Ends once this control plane node is ready again, or has waited a minute for the others to be
 * renewed too.
 */
export function renewScript(): MachineScript {
  const text = script(
    step("renew the certificates", `kubeadm certs renew all --config ${CLUSTER_CONFIG} >/dev/null`),
    step(
      "restart the control plane",
      // Process names are cut at 15 characters.
      "for name in kube-controller kube-scheduler; do pkill --exact $name || true; done",
      END_API_SERVER,
      "pkill --exact etcd || true",
      "systemctl restart kubelet",
      `${awaitApiServer(60)} || true`,
    ),
  );
  return { text, secrets: {} };
}

/** Leaves a restored node only the encryption keys that are in use. */
export function dropSnapshotKeysScript(keys: ClusterKeys): MachineScript {
  const text = script(
    step("drop the snapshot's keys", writeSecretFile(ENCRYPTION_CONFIG, "SECRET_0"), "unset SECRET_0"),
    step("restart the API server", END_API_SERVER, `${awaitApiServer(150)} || fail "The API server is not ready."`),
  );
  return { text, secrets: { SECRET_0: btoa(keyFiles(keys)[ENCRYPTION_CONFIG] ?? "") } };
}

// The kubelet starts it again.
const END_API_SERVER = `for pid in $(pgrep --exact kube-apiserver); do
  kill "$pid" || true
  timeout 60 tail --pid="$pid" -f /dev/null || kill -KILL "$pid" || true
done`;

function awaitApiServer(seconds: number): string {
  return `timeout ${seconds} bash -c 'until curl --fail --silent --insecure --max-time 5 --output /dev/null https://127.0.0.1:6443/readyz; do sleep 1; done'`;
}
