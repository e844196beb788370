import { gzipSync } from "node:zlib";
import type { PoolSpec } from "../spec/cluster-spec";
import { registeredLabelsOf } from "../spec/node-settings";
import { type Authorities, bootstrapToken, bundleOf, kubeconfigOf } from "../stored/keys";
import type { Setting } from "./egress";
import { CREDENTIAL_FLAGS, installCredentialProvider } from "./image-pulls";
import { findNodeAddress, installSteps } from "./install";
import {
  BOOTSTRAP_KUBECONFIG,
  CA_FILE,
  enableKubelet,
  KUBELET_CONFIG,
  KUBELET_FLAGS,
  kubeletConfiguration,
  PRINT_KUBELET_LOG,
} from "./kubelet";
import { bootScript, quoted, step, writeEncodedFile, writeFile } from "./script";

export interface WorkerBoot extends Setting {
  readonly poolName: string;
  readonly pool: PoolSpec;
  readonly scaleSet: string;
  /** The client id of the workers' identity, if they have one. */
  readonly identityClientId?: string;
  readonly keys: Pick<Authorities, "clusterCas" | "tokenSeed">;
}

const AWAIT_CERTIFICATE = `until [ -e /var/lib/kubelet/pki/kubelet-client-current.pem ]; do
  if [ "$(systemctl show --property NRestarts --value kubelet)" -ge 3 ] || [ "$SECONDS" -ge "$deadline" ]; then
    ${PRINT_KUBELET_LOG}
    fail "The kubelet did not join the cluster."
  fi
  sleep 0.5
done`;

/** Workers join by TLS bootstrap, without kubeadm, so a pool still scales and heals after the control plane has moved on. */
export function workerScript(boot: WorkerBoot): string {
  const { spec, poolName, pool, scaleSet, apiAddress, keys, identityClientId } = boot;
  const caBundle = bundleOf(keys.clusterCas);
  const labels = Object.entries(registeredLabelsOf(poolName, pool)).map(([key, value]) => `${key}=${value}`);
  const flags = `--cloud-provider=external --node-labels=${labels.sort().join(",")}${identityClientId ? ` ${CREDENTIAL_FLAGS}` : ""}`;
  const configuration = {
    ...kubeletConfiguration(spec.network, pool),
    registerWithTaints: pool.nodeTaints,
    serverTLSBootstrap: true,
  };
  const token = bootstrapToken(keys, scaleSet);
  return bootScript(
    "join",
    ...installSteps(boot, pool, writeEncodedFile),
    step(
      "start the kubelet",
      writeFile(CA_FILE, caBundle),
      writeFile(BOOTSTRAP_KUBECONFIG, kubeconfigOf(spec.clusterName, apiAddress, caBundle, { token })),
      writeFile(KUBELET_CONFIG, JSON.stringify(configuration)),
      ...(identityClientId ? installCredentialProvider(identityClientId) : []),
      findNodeAddress(apiAddress),
      `write_file ${KUBELET_FLAGS} ${quoted(`KUBELET_KUBEADM_ARGS=${flags}`)}" --node-ip=$node_ip"`,
      enableKubelet(pool),
      "systemctl start kubelet",
    ),
    step("join the cluster", "deadline=$((SECONDS + 300))", AWAIT_CERTIFICATE, `rm ${BOOTSTRAP_KUBECONFIG}`),
  );
}

/** Unlike cloud-init, Azure waits for an extension and reports its failure. */
export const BOOT_EXTENSION = {
  name: "boot",
  publisher: "Microsoft.Azure.Extensions",
  type: "CustomScript",
  typeHandlerVersion: "2.1",
  autoUpgradeMinorVersion: true,
};

/** The protected settings of that extension. */
export function bootSettingsOf(boot: WorkerBoot): { script: string } {
  return { script: gzipSync(workerScript(boot)).toString("base64") };
}
