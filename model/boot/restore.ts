// Unpacks a snapshot on a new control plane node and tests it there, while the old nodes are still untouched.
import { etcdQuotaOf } from "../spec/etcd-quota";
import { etcdImageTag, KUBERNETES_REGISTRY } from "../kubernetes/images";
import { BACKUP_SECRET } from "./backup";
import { exportProxy } from "./egress";
import { DISARM, etcdFunctions, shrink } from "./etcd-space";
import { type MasterBoot, RESTORE_FOLDER as FOLDER } from "./master";
import { type MachineScript, bootScript, quoted, step, writeSecretFile } from "./script";

// Nothing else runs on the machine yet, so loopback needs no TLS.
const CLIENT_URL = "http://127.0.0.1:12379";
const PEER_URL = "http://127.0.0.1:12380";
const CTR = "ctr --namespace k8s.io";

/** The SAS URL is passed as a secret. The snapshot must hold one of `linesOfCas`. */
export function unpackingScript(boot: MasterBoot, sasUrl: string, linesOfCas: readonly string[]): MachineScript {
  const { name, address: machineAddress } = boot.machine;
  const quota = etcdQuotaOf(boot.spec);
  const peer = `https://${machineAddress}:2380`;
  const image = `${KUBERNETES_REGISTRY}/etcd:${etcdImageTag(boot.spec.controlPlane.etcdVersion)}`;
  const run = `${CTR} run --rm --net-host --mount type=bind,src=${FOLDER},dst=${FOLDER},options=rbind:rw ${image}`;
  const key = (path: string): string => `'{"key": "${btoa(path)}"}'`;
  const text = bootScript(
    "snapshot",
    ...exportProxy(boot),
    etcdFunctions(CLIENT_URL),
    step(
      "download the snapshot",
      writeSecretFile(`${FOLDER}/curl.conf`, "SECRET_0"),
      "unset SECRET_0",
      `curl --fail --silent --show-error --connect-timeout 20 --retry 6 --config ${FOLDER}/curl.conf --output ${FOLDER}/snapshot.db`,
    ),
    step(
      "unpack the snapshot",
      // The jump in revision makes every client drop what it has cached from after the snapshot.
      `${run} unpack /usr/local/bin/etcdutl snapshot restore ${FOLDER}/snapshot.db --data-dir ${FOLDER}/data --name ${name} ` +
        `--initial-cluster ${name}=${peer} --initial-advertise-peer-urls ${peer} --bump-revision 1000000000 --mark-compacted`,
    ),
    step(
      "start etcd on the snapshot",
      `${run} trial /usr/local/bin/etcd --name ${name} --data-dir ${FOLDER}/data --quota-backend-bytes ${4 * quota} ` +
        `--listen-client-urls ${CLIENT_URL} --advertise-client-urls ${CLIENT_URL} --listen-peer-urls ${PEER_URL} >${FOLDER}/etcd.log 2>&1 &`,
      "trial=$!",
      "deadline=$((SECONDS + 300))",
      `until etcd maintenance/alarm '{"action": "GET"}' >/dev/null 2>&1; do`,
      `  if [ "$SECONDS" -ge "$deadline" ] || ! kill -0 "$trial"; then fail "etcd did not start: $(tail -n 3 ${FOLDER}/etcd.log)"; fi`,
      "  sleep 0.2",
      "done",
    ),
    // A snapshot keeps the alarms that etcd had.
    step("make room in the snapshot", shrink(quota), DISARM),
    step(
      "write to the snapshot",
      `etcd kv/put ${key("/baton/trial")} && echo`,
      `etcd kv/deleterange ${key("/baton/trial")} >/dev/null`,
      // The snapshot's old backup settings could delete snapshots that the current settings keep.
      `etcd kv/deleterange ${key(`/registry/secrets/kube-system/${BACKUP_SECRET}`)} >/dev/null`,
    ),
    step(
      "check the snapshot's keys",
      `etcd kv/range ${key("/registry/configmaps/kube-system/kube-root-ca.crt")} | field value | base64 -d >${FOLDER}/root-ca || true`,
      `grep -qF ${linesOfCas.map((line) => `-e ${quoted(line)}`).join(" ")} ${FOLDER}/root-ca || fail "The snapshot is from a cluster with other keys."`,
    ),
    step("stop etcd", `${CTR} tasks kill trial`, 'wait "$trial" || true'),
  );
  return { text, secrets: { SECRET_0: btoa(`url = ${JSON.stringify(sasUrl)}\n`) } };
}
