// Why a pod of the control plane does not start. With no API server to ask, this reads the containers' log files.
import { STATIC_PODS, type StaticPod } from "../kubernetes/static-pods";
import { API_PORT } from "../spec/names";
import { quoted } from "./script";

/** Where kubeadm has each listen. */
const HEALTH_CHECKS: Readonly<Record<StaticPod, string>> = {
  etcd: "http://127.0.0.1:2381/health?serializable=true",
  "kube-apiserver": `https://127.0.0.1:${API_PORT}/readyz`,
  "kube-controller-manager": "https://127.0.0.1:10257/healthz",
  "kube-scheduler": "https://127.0.0.1:10259/healthz",
};

/** The line with which one of these programs gives up. A usage text or a stack trace may follow it. */
const LAST_WORDS =
  '^(F[0-9]{4} |Error: |panic: |fatal error: |flag provided but not defined|invalid (boolean )?value )|"command failed"|"level":"(fatal|panic)"';
const COMPLAINT = '^[EW][0-9]{4} |"level":"(error|warn)"';
/** The kubelet's reasons for a container that it could not start. */
const NOT_STARTED = "Error syncing pod|MountVolume|Could not process manifest";

/** For sed. An error may quote the file or the URL that it is about. These run before any line is cut short. */
const HIDE_SECRETS = [
  "s#-{5}BEGIN .*#[secret]#",
  "s#[A-Za-z0-9+/]{43,}=+|^[A-Za-z0-9+/]{64}$|eyJ[A-Za-z0-9._-]{20,}#[secret]#g",
  String.raw`s#\b[a-z0-9]{6}\.[a-z0-9]{16}\b#[secret]#g`,
  "s#://[^/@ ]+@#://[secret]@#g",
  String.raw`s#(Bearer |(sig|token|password|secret)=)[^ &"]+#\1[secret]#gI`,
];
const DROP_TIMES_AND_TRACES = [
  String.raw`s#^[IWEF][0-9]{4} [0-9:.]+ +[0-9]+ [^ ]+\] ##`,
  's#"(ts|caller)":"[^"]*",##g',
  's#,"stacktrace":.*#}#',
];

/** Matches each line that `PRINT_FAILING_PODS` prints, in JavaScript and in `grep -E`. */
export const FAILING_POD_LINE = `^(${STATIC_PODS.join("|")}) (is not healthy|has not started|also printed): `;

/**
 * Prints at most 1,700 bytes, and never fails. Each pod needs those before it, so the first that fails is the likely
 * cause, and gets the most room. Until kubeadm has written etcd's manifest, none of them can be expected to work.
 */
export const PRINT_FAILING_PODS = String.raw`(
set +e +o pipefail
# shellcheck disable=SC2030,SC2031 # It is meant for this subshell alone.
export LC_ALL=C
[ -e /etc/kubernetes/manifests/etcd.yaml ] || exit 0
width=450 more=2
say() {
  sed -E ${[...HIDE_SECRETS, ...DROP_TIMES_AND_TRACES].map((edit) => `-e ${quoted(edit)}`).join(" ")} |
    cut -c "1-$2" | sed "s/^/$1: /"
}
examine() {
  [ -e "/etc/kubernetes/manifests/$1.yaml" ] || return
  # A server that turns an anonymous request away is running.
  case $(curl --silent --insecure --noproxy '*' --max-time 3 --output /dev/null --write-out '%{http_code}' "$2") in
    2* | 4*) return ;;
  esac
  # The newest container may not have failed yet, so the one before it is read too.
  output=$(stat -L -c '%.Y %n' /var/log/containers/"$1"-master-*_kube-system_"$1"-*.log 2>/dev/null | sort -n | tail -n 2 |
    cut -d ' ' -f 2- | xargs -r -d '\n' tail -q -n 2000 | cut -d ' ' -f 4- | grep -av -e '^\s*$' -e '\] FLAG: ')
  if [ -z "$output" ]; then
    cause=$(journalctl --unit kubelet --no-pager --output cat --lines 5000 | grep -aE ${quoted(NOT_STARTED)} |
      grep -aE "$1(-master-|\.yaml)" | grep -avE 'CrashLoopBackOff|ImagePullBackOff|^I' | tail -n 1)
    printf '%s\n' "${"$"}{cause:-the kubelet gives no reason}" | say "$1 has not started" "$width"
  else
    cause=$(grep -aE ${quoted(LAST_WORDS)} <<<"$output" | tail -n 1)
    [ -n "$cause" ] || cause=$(grep -aE ${quoted(COMPLAINT)} <<<"$output" | tail -n 1)
    [ -n "$cause" ] || cause=$(tail -n 1 <<<"$output")
    printf '%s\n' "$cause" | say "$1 is not healthy" "$width"
    grep -aE ${quoted(COMPLAINT)} <<<"$output" | grep -avE ${quoted(LAST_WORDS)} | grep -avxF -e "$cause" |
      tail -n "$more" | say "$1 also printed" 170
  fi
  width=220 more=0
}
${STATIC_PODS.map((name) => `examine ${name} ${quoted(HEALTH_CHECKS[name])}`).join("\n")}
exit 0
)`;

/** Parts a machine's log into what it says of failing pods, and the rest. */
export function failingPodsIn(log: string): { pods: string[]; rest: string } {
  const [lines, pattern] = [log.split("\n"), new RegExp(FAILING_POD_LINE)];
  return {
    pods: lines.filter((line) => pattern.test(line)),
    rest: lines.filter((line) => !pattern.test(line)).join("\n"),
  };
}
