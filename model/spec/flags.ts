// The flags that a stack file gives the control plane's programs.
import type { StaticPod } from "../kubernetes/static-pods";
import { words } from "../util/text";
import type { FlagArgs, Flags } from "./cluster-spec";

/** Each program's section in kubeadm's configuration. The stack file's key is the same, with `Args` after it. */
export const SECTIONS = {
  "kube-apiserver": "apiServer",
  "kube-controller-manager": "controllerManager",
  "kube-scheduler": "scheduler",
  etcd: "etcd",
} as const satisfies Record<StaticPod, string>;

export type ArgsKey = `${(typeof SECTIONS)[StaticPod]}Args`;

export function argsKeyOf(program: StaticPod): ArgsKey {
  return `${SECTIONS[program]}Args`;
}

/** Empty if the flag is not set. */
export function valuesOfFlag(args: FlagArgs | undefined, name: string): string[] {
  return [args?.[name] ?? []].flat();
}

/** Commas join the values of a repeated flag. */
export function joinedFlags(args: FlagArgs = {}): Flags {
  return Object.fromEntries(Object.keys(args).map((name) => [name, valuesOfFlag(args, name).join()]));
}

/** As the programs' own help gives their types. Of any other flag a program takes only the last value. */
const REPEATABLE = words(`admission-control allow-metric-labels api-audiences authorization-always-allow-paths
  authorization-mode controllers cors-allowed-origins disable-admission-plugins disabled-metrics emulated-version
  enable-admission-plugins etcd-servers etcd-servers-overrides feature-gates kubelet-preferred-address-types
  oidc-required-claim oidc-signing-algs requestheader-allowed-names requestheader-extra-headers-prefix
  requestheader-group-headers requestheader-uid-headers requestheader-username-headers runtime-config
  service-account-issuer service-account-key-file strict-transport-security-directives tls-cipher-suites
  tls-sni-cert-key watch-cache-sizes`);

export function isRepeatable(program: StaticPod, name: string): boolean {
  return program !== "etcd" && REPEATABLE.includes(name);
}

const READS_FILE =
  /file(path-\w+)?$|(?<!^runtime-)config$|^kubelet-(certificate-authority|client-(certificate|key))$|-labels-manifest$/;

/** The paths of the files that a program reads because of this flag. */
export function filesNamedBy(name: string, value: string): string[] {
  if (name === "tls-sni-cert-key") return value.replace(/:.*/, "").split(",");
  return READS_FILE.test(name) && name !== "log-file" && value !== "" ? [value] : [];
}

/** As Go's strconv.ParseBool reads it. */
export function switchOf(text: string): boolean | undefined {
  if (/^(1|t|T|true|True|TRUE)$/.test(text)) return true;
  return /^(0|f|F|false|False|FALSE)$/.test(text) ? false : undefined;
}
