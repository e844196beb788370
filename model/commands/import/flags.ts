// The flags of the control plane, and the kubelet's, which become fields of its configuration.
import type { Draft, Path } from "./draft";
import { KUBELET_FIELDS, PORTABLE_FLAGS, PORTABLE_GATES, PORTABLE_PLUGINS } from "./portable";
import type { Setting } from "./setting";

const MAP_FLAG = /^(eviction-(hard|soft|soft-grace-period|minimum-reclaim)|(kube|system)-reserved)$/;
const LIST_FLAG = /^(allowed-unsafe-sysctls|tls-cipher-suites)$/;
/** aks-engine's own keys for two of the kubelet's flags. */
const SHORTHANDS = { gcHighThreshold: "image-gc-high-threshold", gcLowThreshold: "image-gc-low-threshold" };

export function carryControlPlaneFlags(draft: Draft, config: Setting): void {
  for (const [component, portable] of Object.entries(PORTABLE_FLAGS)) {
    for (const flag of config.at(`${component}Config`).children) {
      const name = nameOf(flag);
      if (!portable.includes(name)) continue;
      const known = name === "feature-gates" ? PORTABLE_GATES : /admission-plugins$/.test(name) && PORTABLE_PLUGINS;
      const value = known ? keepKnown(flag, known).join(",") : flag.text;
      if (value) draft.carry(flag, ["controlPlane", `${component}Args`, name], value);
    }
  }
}

/** A profile's own flag takes precedence over the cluster's. */
export function carryKubeletFlags(draft: Draft, path: Path, cluster: Setting, profile: Setting): void {
  const flags = new Map([
    ...Object.entries(SHORTHANDS).map(([key, name]) => [name, cluster.at(key)] as const),
    ...[cluster, profile.at("kubernetesConfig")]
      .flatMap((config) => config.at("kubeletConfig").children)
      .map((flag) => [nameOf(flag), flag] as const),
  ]);
  for (const [name, flag] of flags) {
    const field = KUBELET_FIELDS.get(name);
    const value = field && flag.isSet ? kubeletValueOf(name, flag) : undefined;
    if (field && value !== undefined) draft.carry(flag, [...path, "kubeletConfig", field], value);
    if (path[0] !== "nodePools") continue;
    if (name === "register-with-taints") draft.carry(flag, [...path, "nodeTaints"], itemsOf(flag));
    if (name === "node-labels")
      for (const [key = "", label = ""] of pairsOf(flag)) draft.carry(flag, [...path, "nodeLabels", key], label);
  }
}

function kubeletValueOf(name: string, flag: Setting): unknown {
  if (name === "feature-gates") {
    const gates = keepKnown(flag, PORTABLE_GATES).map((gate) => gate.split("="));
    return gates.length > 0 ? Object.fromEntries(gates.map(([gate, on = ""]) => [gate, typed(on)])) : undefined;
  }
  if (MAP_FLAG.test(name)) return Object.fromEntries(pairsOf(flag));
  return LIST_FLAG.test(name) ? itemsOf(flag) : typed(flag.text);
}

function typed(text: string): unknown {
  return /^(true|false|0|-?[1-9]\d{0,9})$/.test(text) ? JSON.parse(text) : text;
}

function keepKnown(flag: Setting, known: readonly string[]): string[] {
  const isKnown = (item: string): boolean => known.includes(item.replace(/=.*/, ""));
  const others = itemsOf(flag).filter((item) => !isKnown(item));
  if (others.length > 0) {
    const names = others.map((item) => /^\w*/.exec(item)?.[0]).join(", ");
    flag.left(`These were not imported: ${names}. Most have been removed or are always on. Set any others by hand.`);
  }
  return itemsOf(flag).filter(isKnown);
}

function nameOf({ key }: Setting): string {
  return key.toLowerCase().replace(/^-+/, "");
}

function itemsOf({ text }: Setting): string[] {
  return text.split(",").flatMap((item) => item.trim() || []);
}

function pairsOf(flag: Setting): string[][] {
  return itemsOf(flag).map((item) => item.split(/[=<](.*)/, 2));
}
