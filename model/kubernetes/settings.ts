// Which flags, feature gates, admission plugins and kubelet fields each minor has.
import { words } from "../util/text";
import { SETTINGS_TABLE, SETTINGS_VERSIONS } from "./settings-table";
import { minorOf } from "./versions";

export const SERVERS = ["kube-apiserver", "kube-controller-manager", "kube-scheduler"] as const;
export type Server = (typeof SERVERS)[number];
export type Program = Server | "kubelet";
export type SettingKind =
  `${Server | "etcd"} flag` | `${Program | "kube-proxy"} feature gate` | "admission plugin" | "kubelet field";

/** A gate that is locked takes only that value. */
export type Availability = "absent" | "present" | "locked-true" | "locked-false";

export interface SettingHistory {
  /** The Go type of a kubelet field. */
  readonly type?: string;
  /** One for each of `SETTINGS_MINORS`. */
  readonly availability: readonly Availability[];
}

/** The section with the gates that are the same in all four programs. */
export const SHARED_GATES = "feature gate";

export const SETTINGS_MINORS: readonly string[] = SETTINGS_VERSIONS.map(minorOf);

const parsed = new Map<SettingKind, ReadonlyMap<string, SettingHistory>>();

/** The names that any minor has. Most stack files set none, so a section is parsed only once it is needed. */
export function settingsOf(kind: SettingKind): ReadonlyMap<string, SettingHistory> {
  const known = parsed.get(kind);
  if (known) return known;
  const sections = kind.endsWith(SHARED_GATES) ? [SHARED_GATES, kind] : [kind];
  const rows = sections.flatMap((section) => SETTINGS_TABLE[section]?.trim().split("\n") ?? []);
  const settings = new Map(rows.map(parseRow));
  parsed.set(kind, settings);
  return settings;
}

function parseRow(row: string): [string, SettingHistory] {
  const [name = "", ...rest] = words(row);
  const changes = new Map(rest.map((word) => word.split(":") as [string, Availability | undefined]));
  let current: Availability = "present";
  const availability = SETTINGS_MINORS.map((minor) => (current = changes.get(minor) ?? current));
  return [name, { type: rest.find((word) => !word.includes(":")), availability }];
}
