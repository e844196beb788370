// kubeadm's two ConfigMaps. An edit of one changes no machine by itself, but it is the first step of kubeadm's own way to
// change them, and often the only trace. Every update writes both again.
import { parseDocument } from "yaml";
import { clusterConfiguration } from "../../boot/kubeadm";
import { kubeletConfiguration } from "../../boot/kubelet";
import { SERVERS, settingsOf } from "../../kubernetes/settings";
import type { ClusterSpec, Flags } from "../../spec/cluster-spec";
import { SECTIONS } from "../../spec/flags";
import { OWN_KUBELET_FIELDS } from "../../spec/reserved";
import { canonicalJson, isMap } from "../../util/text";
import { type Edit, type Keeping, putting, removing, settingLine, shown } from "./edit";
import type { Section } from "./kubeadm-manifests";
import { describeFlag, type FlagValues, isSame, keepingFlag, placeOf, valuesByName } from "./static-pods";

/** The key of each one's document. */
export const KUBEADM_CONFIG_MAPS = { "kubeadm-config": "ClusterConfiguration", "kubelet-config": "kubelet" } as const;

export interface ConfigMapDocument {
  readonly name: keyof typeof KUBEADM_CONFIG_MAPS;
  readonly text: string;
  /** The field managers that own the text. */
  readonly writers: readonly string[];
}

type Fields = Readonly<Record<string, unknown>>;

/** `kubeadm init` stores Baton's documents with these filled in, and with zeros for the kubelet's unset fields. */
const KUBEADM_DEFAULTS: Fields = {
  caCertificateValidityPeriod: "87600h0m0s",
  certificateValidityPeriod: "8760h0m0s",
  certificatesDir: "/etc/kubernetes/pki",
  encryptionAlgorithm: "RSA-2048",
};

/** `known` are the specs from which Baton may have written it, and they include the `wanted` one. */
export function editsOfConfigMap(
  { name, text, writers }: ConfigMapDocument,
  known: readonly ClusterSpec[],
  wanted: ClusterSpec,
  apiAddress: string,
): Edit[] {
  if (writers.length === 0 || writers.some((writer) => writer === "baton" || writer === "kubeadm")) return [];
  const document = parseDocument(text, { version: "1.1" });
  const live: unknown = document.errors.length === 0 ? document.toJS() : undefined;
  if (!isMap(live))
    return [{ target: name, what: `The ConfigMap ${name} was rewritten`, keeping: { whyNot: "it is not a YAML map" } }];
  return name === "kubelet-config" ? kubeletEdits(live, known, wanted) : kubeadmEdits(live, known, wanted, apiAddress);
}

function kubeletEdits(live: Fields, known: readonly ClusterSpec[], wanted: ClusterSpec): Edit[] {
  const path = "baton:controlPlane.kubeletConfig";
  const written = known.map(({ network, controlPlane }) => kubeletConfiguration(network, controlPlane));
  const keeping = (name: string, value: unknown): Keeping => {
    if (OWN_KUBELET_FIELDS.includes(name)) return { whyNot: "Baton reserves this field" };
    if (!settingsOf("kubelet field").has(name)) return { whyNot: "the kubelet has no such field" };
    if (value !== undefined) return putting(settingLine(name, value), path);
    const isInFile = wanted.controlPlane.kubeletConfig?.[name] !== undefined;
    return isInFile ? removing(name, path) : { whyNot: "every new machine gets this field" };
  };
  // Release 0.1.0 wrote no grace periods.
  return changedFields("kubelet-config", live, written, keeping).filter(
    ({ target, what }) => !(target.includes("/shutdownGracePeriod") && what.endsWith("removed")),
  );
}

function kubeadmEdits(live: Fields, known: readonly ClusterSpec[], wanted: ClusterSpec, apiAddress: string): Edit[] {
  const place = placeOf(flagsIn(live.apiServer));
  const documentOf = (spec: ClusterSpec): Fields => clusterConfiguration({ spec, apiAddress, ...place });
  const flags = SERVERS.flatMap((program) => {
    const section = SECTIONS[program];
    const flagsOf = (spec: ClusterSpec): Flags =>
      Object.fromEntries(
        (documentOf(spec)[section] as Section).extraArgs?.map(({ name, value }) => [name, value]) ?? [],
      );
    const [now, written] = [flagsIn(live[section]), known.map(flagsOf)];
    return [...new Set([...now.keys(), ...written.flatMap(Object.keys)])]
      .filter((name) => !written.some((each) => isSame(name, now.get(name), each[name])))
      .map((name) => ({
        target: `kubeadm-config/${section}.extraArgs.${name}`,
        what: `In the ConfigMap kubeadm-config, the flag --${name} of ${program} was ${describeFlag(name, now.get(name))}`,
        keeping: keepingFlag(program, name, now.get(name), wanted, flagsOf),
      }));
  });
  const keeping = (name: string, value: unknown): Keeping =>
    name === "apiServer.certSANs"
      ? putting(settingLine("extraNames", value ?? []), "baton:apiServer")
      : {
          whyNot:
            name === "etcd.local.extraArgs"
              ? "only baton:controlPlane.etcdArgs gives etcd flags"
              : "none sets this field",
        };
  const written = known.map((spec) => otherFieldsOf(documentOf(spec)));
  return [...flags, ...changedFields("kubeadm-config", otherFieldsOf(live), written, keeping)];
}

function flagsIn(section: unknown): FlagValues {
  const args: unknown[] = isMap(section) && Array.isArray(section.extraArgs) ? section.extraArgs : [];
  return valuesByName(args.filter(isMap).map(({ name, value }) => ({ name: String(name), value: String(value) })));
}

/** By their paths, without the three programs' flags. */
function otherFieldsOf(document: Fields): Fields {
  const flatten = (value: unknown, path: string): [string, unknown][] =>
    isMap(value)
      ? Object.entries(value).flatMap(([key, inner]) => flatten(inner, path ? `${path}.${key}` : key))
      : [[path, value]];
  const fields = flatten({ ...KUBEADM_DEFAULTS, ...document }, "").flatMap(([path, value]) => {
    if (!Array.isArray(value)) return [[path, value]];
    if (/^(apiServer|controllerManager|scheduler)\.extraArgs$/.test(path)) return [];
    // Neither the order of names nor the options of a volume that kubeadm leaves out mean anything.
    if (path.endsWith(".certSANs")) return [[path, value.toSorted()]];
    return [[path, path.endsWith(".extraVolumes") ? value.filter(isMap).map(({ hostPath }) => hostPath) : value]];
  });
  return Object.fromEntries(fields);
}

function changedFields(
  configMap: string,
  live: Fields,
  written: readonly Fields[],
  keeping: (name: string, value: unknown) => Keeping,
): Edit[] {
  const meaningOf = (value: unknown): string => canonicalJson(withoutZeros(value, inSeconds) ?? null);
  return [...new Set([live, ...written].flatMap(Object.keys))]
    .filter((name) => !written.some((each) => meaningOf(each[name]) === meaningOf(live[name])))
    .map((name) => {
      const value = withoutZeros(live[name]);
      // The items of such lists may be named as secrets are.
      const shownValue = /extra(Args|Envs)$/.test(name) ? "other values" : value !== undefined && shown(name, value);
      return {
        target: `${configMap}/${name}`,
        what: `In the ConfigMap ${configMap}, ${name} was ${value === undefined ? "removed" : `set to ${shownValue}`}`,
        keeping: keeping(name, value),
      };
    });
}

const ZERO_NUMBERS = ["flushFrequency", "infoBufferSize", "verbosity"];

/** Leaves out what Go writes for a field that is not set. */
function withoutZeros(value: unknown, readText = (text: string): string => text): unknown {
  if (typeof value === "string") return value === "" || value === "0s" ? undefined : readText(value);
  if (Array.isArray(value)) return value.length > 0 ? value : undefined;
  if (!isMap(value)) return value ?? undefined;
  const fields = Object.entries(value)
    .filter(([key, inner]) => !ZERO_NUMBERS.includes(key) || String(inner) !== "0")
    .map(([key, inner]) => [key, withoutZeros(inner, readText)])
    .filter(([, inner]) => inner !== undefined);
  return fields.length > 0 ? Object.fromEntries(fields) : undefined;
}

const SECONDS: Readonly<Record<string, number>> = { ms: 0.001, s: 1, m: 60, h: 3600 };

/** Go writes the duration 90s back as 1m30s. */
function inSeconds(text: string): string {
  if (!/^(\d+(\.\d+)?(ms|s|m|h))+$/.test(text)) return text;
  const parts = [...text.matchAll(/([\d.]+)([a-z]+)/g)];
  return `${parts.reduce((total, [, amount, unit = ""]) => total + Number(amount) * (SECONDS[unit] ?? 0), 0)}s`;
}
