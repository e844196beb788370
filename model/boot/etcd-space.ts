// Scripts that free space in etcd: on a running member, and in a snapshot that is about to be restored.
import { MEGABYTE } from "../spec/etcd-quota";
import { type MachineScript, script, step } from "./script";

const PKI = "/etc/kubernetes/pki/etcd";

/** Defines `etcd PATH BODY`, which calls the JSON gateway, and `field NAME`, which picks a value from an answer. */
export function etcdFunctions(url: string, curlFlags = ""): string {
  return String.raw`etcd() {
  curl --fail-with-body --silent --show-error --noproxy '*' --max-time 600 ${curlFlags} --data "$2" "${url}/v3/$1"
}

field() {
  grep -o "\"$1\": *\"[^\"]*\"" | cut -d '"' -f 4
}`;
}

/** It fails unless the database then fits in `quota`. */
export const shrink = (quota: number): string =>
  [
    `revision=$(etcd maintenance/status '{}' | field revision)`,
    // It fails if that revision is compacted already.
    String.raw`etcd kv/compaction "{\"revision\": $revision, \"physical\": true}" >/dev/null 2>&1 || true`,
    `etcd maintenance/defragment '{}' >/dev/null`,
    `size=$(etcd maintenance/status '{}' | field dbSize)`,
    `[ "$size" -lt ${quota} ] || fail "The objects alone take $((size / ${MEGABYTE})) MB, and etcd holds ${Math.floor(quota / MEGABYTE)} MB."`,
  ].join("\n");

/** Only NOSPACE is disarmed. Any other alarm means that the data is damaged. */
export const DISARM = [
  `alarms=$(etcd maintenance/alarm '{"action": "GET"}')`,
  `for member in $(field memberID <<<"$alarms"); do`,
  String.raw`  etcd maintenance/alarm "{\"action\": \"DEACTIVATE\", \"alarm\": \"NOSPACE\", \"memberID\": \"$member\"}" >/dev/null`,
  "done",
].join("\n");

/** A member answers no request while it is being defragmented. */
export function defragmentScript(task: "shrink" | "disarm", quota: number): MachineScript {
  const credentials = `--cacert ${PKI}/ca.crt --cert ${PKI}/healthcheck-client.crt --key ${PKI}/healthcheck-client.key`;
  const text = script(
    etcdFunctions("https://127.0.0.1:2379", credentials),
    // A stopped update may have left a VM that has not joined.
    step("look for a member", "[ -e /etc/kubernetes/manifests/etcd.yaml ] || exit 0"),
    task === "shrink" ? step("compact and defragment", shrink(quota)) : step("disarm the alarm", DISARM),
  );
  return { text, secrets: {} };
}
