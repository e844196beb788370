// Compares what a control plane node runs with what kubeadm wrote there, and with what it will write on the successor.
import { type CloudName, CLOUDS } from "../../azure/clouds";
import { isMovedToFile, ISSUER_FLAG } from "../../boot/authentication";
import { type ControlPlaneSetting, escaped } from "../../boot/kubeadm";
import type { StaticPod } from "../../kubernetes/static-pods";
import { type Server, SETTINGS_MINORS, settingsOf } from "../../kubernetes/settings";
import { minorOf } from "../../kubernetes/versions";
import { auditPolicyOf, type ClusterSpec, type Flags } from "../../spec/cluster-spec";
import { argsKeyOf, filesNamedBy, isRepeatable, joinedFlags, SECTIONS } from "../../spec/flags";
import { EXTRA_FOLDER, OWN_FLAGS } from "../../spec/reserved";
import { isPublicIssuer } from "../../spec/workload-identity";
import { quote } from "../../util/finding";
import { groupBy } from "../../util/text";
import { type Edit, type Keeping, putting, removing, type Replaced, settingLine, shown } from "./edit";
import { ETCD_FORMER_FLAGS, ETCD_JOIN_FLAGS, flagsWritten, hostPathsWritten } from "./kubeadm-manifests";
import { isSeenBy } from "../files-seen";

/** The kubelet's copy of a static pod's manifest, in the API. */
export interface MirrorPod {
  readonly program: StaticPod;
  readonly node: string;
  /** The address for which kubeadm wrote it. */
  readonly address: string;
  /** The words after the program's name. One may hold a secret, so a message quotes them only through `shown`. */
  readonly args: readonly string[];
  readonly hostPaths: readonly string[];
  /** The names of its environment variables. */
  readonly variables: readonly string[];
}

export type FlagValues = ReadonlyMap<string, readonly string[]>;

/** The programs read these as sets, and join them if they are repeated. */
const SETS = ["controllers", "disable-admission-plugins", "enable-admission-plugins", "feature-gates"];

export function editsOfPod(pod: MirrorPod, { builtFrom }: Replaced, wanted: ClusterSpec, apiAddress: string): Edit[] {
  const { program, node } = pod;
  const live = parseFlags(pod.args);
  const settingOf = (spec: ClusterSpec): ControlPlaneSetting => ({ spec, apiAddress, ...placeOf(live) });
  const flagsOf = (spec: ClusterSpec): Flags => {
    const flags = flagsWritten(program, settingOf(spec), { name: node, address: pod.address });
    return program === "etcd" ? inEtcdSpellingOf(live, flags) : flags;
  };
  const [before, after] = [flagsOf(builtFrom ?? wanted), { ...flagsOf(wanted), ...flagsRewritten(wanted) }];
  const flags = [...new Set([...live.keys(), ...Object.keys(before)])]
    .filter((name) => (program === "etcd" ? !ETCD_JOIN_FLAGS.includes(name) : builtFrom || isFixed(program, name)))
    .filter((name) => !isSame(name, live.get(name), before[name]) && !isSame(name, live.get(name), after[name]))
    .map((name) => ({
      target: `${program}/${name}`,
      what: `The flag --${name} of ${program} was ${describeFlag(name, live.get(name))}`,
      keeping: keepingFlag(program, name, live.get(name), wanted, flagsOf),
    }));
  const mounted = [builtFrom ?? wanted, wanted].flatMap((spec) => hostPathsWritten(program, settingOf(spec)));
  const volumes = (builtFrom ? pod.hostPaths : [])
    .filter((path) => !mounted.includes(path))
    .map((path) => ({
      target: `${program}/volume${path}`,
      what: `The volume ${quote(path)} of ${program} was added`,
      keeping: { whyNot: `the control plane's pods get only the files in ${EXTRA_FOLDER}` },
    }));
  // kubeadm copies the proxy settings that it runs with, and an image may have its own.
  const variables = pod.variables
    .filter((name) => !/_proxy$/i.test(name))
    .map((name) => ({
      target: `${program}/env/${name}`,
      what: `The environment variable ${name} of ${program} was added`,
      keeping: { whyNot: "none sets an environment variable" },
    }));
  return [...flags, ...volumes, ...variables].map((edit) => ({ ...edit, machine: node }));
}

/** Takes `--name=value`, `--name value`, `-v=4` and a bare `--name`, as the programs do. */
function parseFlags(args: readonly string[]): FlagValues {
  const found = args.flatMap((word, index) => {
    const [, name, value] = /^--?([\w.][\w.-]*)(?:[= ]([^]*))?$/.exec(word) ?? [];
    const next = args[index + 1];
    const following = next === undefined || /^--?[a-z]/.test(next) ? "true" : next;
    return name && !/^\d/.test(name) ? [{ name: name.replaceAll("_", "-"), value: value ?? following }] : [];
  });
  return valuesByName(found);
}

export function valuesByName(flags: readonly { readonly name: string; readonly value: string }[]): FlagValues {
  return new Map(
    [...groupBy(flags, ({ name }) => name)].map(([name, each]) => [name, each.map(({ value }) => unescaped(value))]),
  );
}

function unescaped(value: string): string {
  return value.replaceAll("$$", () => "$");
}

/** Only the issuers of tokens depend on the cloud and the subscription, which a plan does not name. */
export function placeOf(live: FlagValues): Pick<ControlPlaneSetting, "cloud" | "issuerUrl"> {
  const issuer = live.get("oidc-issuer-url")?.[0];
  return {
    cloud: (Object.keys(CLOUDS) as CloudName[]).find((name) => issuer?.startsWith(CLOUDS[name].issuer)) ?? "public",
    issuerUrl: live.get(ISSUER_FLAG)?.find(isPublicIssuer) ?? "",
  };
}

/**
 * The stack file's flags that a new machine may have in another form: in its authentication file, or beside the public
 * issuer. They keep an edit all the same.
 */
function flagsRewritten({ controlPlane }: ClusterSpec): Flags {
  const flags = Object.entries(joinedFlags(controlPlane.apiServerArgs)).filter(
    ([name]) => name === ISSUER_FLAG || isMovedToFile(name, controlPlane),
  );
  return Object.fromEntries(flags.map(([name, value]) => [name, escaped(value)]));
}

/** The stack file may set a flag in either spelling, beside kubeadm's. */
function inEtcdSpellingOf(live: FlagValues, flags: Flags): Flags {
  const former = ETCD_FORMER_FLAGS.filter(({ name }) => live.has(name));
  const others = Object.entries(flags).filter(([name]) => live.has(name) || !former.some(({ now }) => now === name));
  return Object.fromEntries([...former.map(({ name, value }) => [name, value]), ...others]);
}

/** Whether it is the same whatever the spec was. */
function isFixed(program: Server, name: string): boolean {
  return OWN_FLAGS[SECTIONS[program]].includes(name) && name !== "audit-policy-file";
}

export function isSame(name: string, values: readonly string[] | undefined, written: string | undefined): boolean {
  if (values === undefined || written === undefined) return values === written;
  // The order says which issuer signs.
  if (values.join() === unescaped(written)) return true;
  if (!SETS.includes(name)) return name !== ISSUER_FLAG && values.every((value) => value === unescaped(written));
  const setOf = (list: string): string => [...new Set(list.split(/\s*,\s*/).filter(Boolean))].sort().join();
  return setOf(values.join()) === setOf(unescaped(written));
}

export function describeFlag(name: string, values: readonly string[] | undefined): string {
  return values ? `set to ${values.map((value) => shown(name, value)).join(" and ")}` : "removed";
}

/** `flagsOf` says what a spec leads to, so a line is offered only if it gives the flag as it is now. */
export function keepingFlag(
  program: StaticPod,
  name: string,
  values: readonly string[] | undefined,
  wanted: ClusterSpec,
  flagsOf: (spec: ClusterSpec) => Flags,
): Keeping {
  if (name === "audit-policy-file" && values && !auditPolicyOf(wanted.controlPlane))
    return putting("auditPolicyFile: FILE", "baton:controlPlane");
  if (OWN_FLAGS[SECTIONS[program]].includes(name)) return { whyNot: "Baton reserves this flag" };

  const key = argsKeyOf(program);
  const path = `baton:controlPlane.${key}`;
  const others = Object.entries(wanted.controlPlane[key] ?? {}).filter(([other]) => other !== name);
  const isList = isRepeatable(program, name) && (values?.length ?? 0) > 1;
  const value = SETS.includes(name) ? values?.join() : isList ? values : values?.[0];
  const args = Object.fromEntries(value === undefined ? others : [...others, [name, value]]);
  const kept = { ...wanted, controlPlane: { ...wanted.controlPlane, [key]: args } };
  const result = flagsRewritten(kept)[name] ?? flagsOf(kept)[name];
  if (value === undefined)
    return result === undefined ? removing(name, path) : { whyNot: "every new machine gets this flag" };

  const minor = minorOf(wanted.controlPlane.kubernetesVersion);
  const column = SETTINGS_MINORS.indexOf(minor);
  if (column >= 0 && settingsOf(`${program} flag`).get(name)?.availability[column] !== "present")
    return { whyNot: `Kubernetes ${minor} does not have this flag` };
  if (!isSame(name, values, result))
    return {
      whyNot: SETS.includes(name) ? "Baton always enables NodeRestriction" : "the program takes one value for it",
    };
  if ([value].flat().some((each) => filesNamedBy(name, each).some((file) => !isSeenBy(program, file, wanted))))
    return {
      whyNot: `the flag names a file, which a new machine has only if baton:controlPlane.files puts it in ${EXTRA_FOLDER}`,
    };
  return putting(settingLine(name, value), path);
}
