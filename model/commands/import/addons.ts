import type { Draft } from "./draft";
import type { Setting } from "./setting";

/** aks-engine ran both unless told not to. */
const CHARTS = { "metrics-server": "metricsServer", "azuredisk-csi-driver": "azureDisk" };
const ALWAYS_THERE = [
  "coredns",
  "kube-dns",
  "kube-proxy",
  "cloud-node-manager",
  "azure-cloud-provider",
  "ip-masq-agent",
];
const DISCONTINUED = ["tiller", "rescheduler", "heapster", "pod-security-policy", "aad-pod-identity", "aci-connector"];

export interface Limits {
  readonly pool: string;
  readonly min: Setting;
  readonly max: Setting;
}

function isOn(addon: Setting): boolean {
  return !addon.at("enabled").is("false");
}

/** Reads the autoscaler's limits for each pool. Its older config has one pair of limits, for the first pool. */
export function limitsIn(addons: Setting, pools: ReadonlyMap<string, Setting>): Limits[] {
  const addon = addons.children.find((each) => each.at("name").is("cluster-autoscaler") && isOn(each));
  if (!addon) return [];
  return [...pools].flatMap(([pool, profile], index) => {
    const entry = addon.at("pools").children.find((each) => each.at("name").is(profile.at("name").text));
    const config = (entry ?? (index === 0 && !addon.at("pools").isSet ? addon : undefined))?.at("config");
    if (!config?.at("max-nodes").isSet) return [];
    for (const part of [addon.at("name"), addon.at("enabled"), entry?.at("name")]) part?.carried();
    return [{ pool, min: config.at("min-nodes"), max: config.at("max-nodes") }];
  });
}

export function carryLimits(draft: Draft, { pool, min, max }: Limits): void {
  const path = ["nodePools", pool];
  const refusal = draft.offer(
    [[...path, "count"], undefined],
    [[...path, "minCount"], min.isSet ? Number(min.text) : 1],
    [[...path, "maxCount"], Number(max.text)],
  );
  for (const limit of [min, max]) {
    if (refusal) limit.left(refusal);
    else limit.carried();
  }
  if (!refusal) draft.notes.push(`Pool ${pool} is autoscaled, and starts at its minimum.`);
}

export function carryAddons(draft: Draft, addons: Setting): void {
  for (const [name, key] of Object.entries(CHARTS)) {
    const isOff = addons.children.some((addon) => addon.at("name").is(name) && !isOn(addon));
    if (!isOff) draft.offer([["addons", key], { enabled: true }]);
  }
  for (const addon of addons.children) {
    const name = addon.at("name");
    const shown = /^[\w-]{1,40}$/.test(name.text) ? name.text : "This addon";
    if (name.is(...ALWAYS_THERE, ...Object.keys(CHARTS)) && isOn(addon)) {
      name.carried();
      addon.at("enabled").carried();
    } else if (!isOn(addon)) addon.carried();
    else if (name.is(...DISCONTINUED) || name.text.endsWith("-flexvolume"))
      addon.left(`${shown} is discontinued. Move the workloads that need it to its replacement.`);
    else if (!name.is("cluster-autoscaler")) addon.left(`${shown} is not built in. Add its chart under baton:addons.`);
  }
}
