import { closest } from "fastest-levenshtein";
import { STATIC_PODS, type StaticPod } from "../kubernetes/static-pods";
import { type SettingKind, SETTINGS_MINORS, settingsOf } from "../kubernetes/settings";
import { SETTINGS_VERSIONS } from "../kubernetes/settings-table";
import { isNewer, minorOf } from "../kubernetes/versions";
import { type ClusterSpec, type Flags, machineGroupsOf } from "../spec/cluster-spec";
import { argsKeyOf, joinedFlags, switchOf } from "../spec/flags";
import { isMap } from "../util/text";
import type { Rule, Violation } from "./rule";

interface Setting {
  readonly path: string;
  readonly kind: SettingKind;
  readonly name: string;
  /** A gate's value, where a lock would apply to it. */
  readonly value?: boolean;
}

const PLUGIN_FLAGS = ["admission-control", "disable-admission-plugins", "enable-admission-plugins"];

export const removedSetting: Rule = {
  name: "removed-setting",
  description:
    "Every flag, feature gate, admission plugin and kubelet field in the stack file exists in its Kubernetes version.",
  severity: "error",
  isWaivable: true,
  check: ({ spec }) => [
    ...controlPlaneViolations(spec),
    ...violationsOf(kubeProxyGates(spec), spec.controlPlane.kubernetesVersion),
    ...machineGroupsOf(spec).flatMap(({ path, machine }) =>
      violationsOf(kubeletSettings(machine.kubeletConfig, `${path}.kubeletConfig`, ""), machine.kubernetesVersion),
    ),
  ],
};

/** Under emulation a name must exist in both versions, and a gate is locked as in the emulated one. */
function controlPlaneViolations({ controlPlane }: ClusterSpec): Violation[] {
  const { kubernetesVersion, binaryVersion } = controlPlane;
  const settings = STATIC_PODS.flatMap((program) =>
    flagSettings(program, joinedFlags(controlPlane[argsKeyOf(program)]), `baton:controlPlane.${argsKeyOf(program)}`),
  );
  const found = violationsOf(settings, kubernetesVersion);
  // etcd goes with the emulated version alone.
  const others = settings.filter(
    ({ kind, name }) => kind !== "etcd flag" && !found.some(({ target }) => target === name),
  );
  const names = others.map((setting) => ({ ...setting, value: undefined }));
  return [...found, ...(binaryVersion ? violationsOf(names, binaryVersion) : [])];
}

function kubeProxyGates({ kubeProxy }: ClusterSpec): Setting[] {
  return Object.entries(kubeProxy?.config?.featureGates ?? {}).map(([name, value]) => ({
    path: `baton:kubeProxy.config.featureGates.${name}`,
    kind: "kube-proxy feature gate",
    name,
    value: value === true,
  }));
}

function flagSettings(server: StaticPod, flags: Flags, outerPath: string): Setting[] {
  return Object.entries(flags).flatMap(([flag, text]): Setting[] => {
    const path = `${outerPath}.${flag}`;
    const items = text.split(",").filter((item) => item.trim() !== "");
    if (flag === "feature-gates" && server !== "etcd")
      return items.map((item) => {
        const [name = "", value = ""] = item.replace(/^\s*(kube\s*)?:/, "").split("=");
        // Under an emulated version a gate is locked as it was in that version, which may be older than the table.
        const locksApply = flags["emulated-version"] === undefined;
        const kind = `${server} feature gate` as const;
        return { path, kind, name: name.trim(), value: locksApply ? switchOf(value.trim()) : undefined };
      });
    // The API server takes a space as part of a plugin's name. Baton trims only the list that it adds to.
    const plugins = server === "kube-apiserver" && PLUGIN_FLAGS.includes(flag) ? items : [];
    const names = flag === "enable-admission-plugins" ? plugins.map((name) => name.trim()) : plugins;
    return [
      { path, kind: `${server} flag`, name: flag },
      ...names.map((name): Setting => ({ path, kind: "admission plugin", name })),
    ];
  });
}

/** `field` is the table's name for the value at `path`, such as `reservedMemory[]` for each item of that list. */
function kubeletSettings(value: unknown, path: string, field: string): Setting[] {
  if (Array.isArray(value))
    return value.flatMap((item, index) => kubeletSettings(item, `${path}[${index}]`, `${field}[]`));
  if (!isMap(value)) return [];
  return Object.entries(value).flatMap(([key, inner]): Setting[] => {
    const innerPath = `${path}.${key}`;
    if (field === "featureGates")
      return [{ path: innerPath, kind: "kubelet feature gate", name: key, value: inner === true }];
    const name = field ? `${field}.${key}` : key;
    // The keys of a map, such as evictionHard, are not fields.
    const hasNames = name === "featureGates" || settingsOf("kubelet field").get(name)?.type?.endsWith("struct");
    return [
      { path: innerPath, kind: "kubelet field", name },
      ...(hasNames ? kubeletSettings(inner, innerPath, name) : []),
    ];
  });
}

function violationsOf(settings: readonly Setting[], version: string): Violation[] {
  const column = SETTINGS_MINORS.indexOf(minorOf(version));
  // The rule `unknown-minor` speaks of such a version.
  if (column < 0) return [];
  const found: Violation[] = [];
  for (const setting of settings) {
    const { path, kind, name } = setting;
    const isInRefusedField = found.some((outer) => [".", "["].some((step) => path.startsWith(outer.path + step)));
    const problem = isInRefusedField ? undefined : problemOf(setting, version, column);
    const shown = /\s/.test(name) ? JSON.stringify(name) : name;
    if (problem) found.push({ path, target: name, message: `${path} sets the ${kind} ${shown}${problem}` });
  }
  return found;
}

function problemOf({ kind, name, value }: Setting, version: string, column: number): string | undefined {
  const availability = settingsOf(kind).get(name)?.availability ?? [];
  const [minor, here = "absent"] = [SETTINGS_MINORS[column], availability[column]];
  const effect = kind === "kubelet field" ? "The kubelet would ignore it." : "The component would not start.";
  if (value !== undefined && here === `locked-${!value}`)
    return ` to ${value}, but Kubernetes ${minor} locks it to ${!value}. ${effect} Remove it.`;
  if (here !== "absent") return undefined;

  const last = availability.findLastIndex((each, index) => each !== "absent" && index < column);
  if (last >= 0) {
    const removal = SETTINGS_MINORS[last + 1];
    if (kind === "etcd flag") return `, which the etcd of Kubernetes ${minor} no longer has. ${effect} Remove it.`;
    const since = removal === minor ? "" : `, and this component is to run ${minor}`;
    return `, which Kubernetes ${removal} removed${since}. ${effect} Remove it.`;
  }

  const lack = `, which Kubernetes ${minor} does not have. ${effect}`;
  const first = availability.findIndex((each) => each !== "absent");
  if (first < 0) return `${lack} The nearest name is ${nearestName(kind, name, column)}. Correct it, or remove it.`;
  // A fix is sometimes backported with its gate.
  const asked = SETTINGS_VERSIONS[column] ?? version;
  const backport = isNewer(version, asked) ? ` If a patch after ${asked} has added it, waive this rule.` : "";
  return `${lack} Remove it until this component runs ${SETTINGS_MINORS[first]}, which first has it.${backport}`;
}

function nearestName(kind: SettingKind, name: string, column: number): string | undefined {
  const names = [...settingsOf(kind)].filter(([, { availability }]) => availability[column] !== "absent");
  const lowered = names.map(([each]) => each.toLowerCase());
  return names[lowered.indexOf(closest(name.toLowerCase(), lowered))]?.[0];
}
