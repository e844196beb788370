// A stack file in the form in which the report compares it with an earlier one.
import { createHmac } from "node:crypto";
import { releaseOf } from "../kubernetes/releases";
import { isProjectFile, mayBeSecret } from "../spec/attachments";
import { binaryVersionOf, type ClusterSpec, type Taint } from "../spec/cluster-spec";
import { describeTaint } from "../spec/node-settings";
import { NOT_KNOWN } from "../util/not-known";
import { type AppliedValues, HIDDEN } from "../stored/applied-values";
import { canonicalJson, digest, isMap, mapTexts } from "../util/text";
import type { Addon } from "./addons";
import { describePath } from "../spec/key-paths";
import { keyOf } from "./manifests";

export interface ValuesInput {
  /** As the schema gives them. A text that starts with HIDDEN is kept only as a digest. */
  readonly keys: Readonly<Record<string, unknown>>;
  readonly addons: Readonly<Record<string, Addon>>;
  /** With its attachments detached. */
  readonly spec: ClusterSpec;
  readonly salt: string;
}

/** It leaves out what the stack file does not say: how far a rotation or a change of issuer has come, and kept hashes. */
export function specDigestOf(spec: ClusterSpec): string {
  return digest({ ...spec, keys: undefined, publicIssuer: undefined, revisions: undefined }, 24);
}

export function appliedValuesOf({ keys, addons, spec, salt }: ValuesInput): AppliedValues {
  const hide = (text: string): string => HIDDEN + createHmac("sha256", salt).update(text).digest("hex").slice(0, 24);
  const manifests = Object.entries(addons).flatMap(([name, addon]) => {
    if (!("manifests" in addon)) return [];
    const objects = Object.fromEntries(addon.manifests.map((object) => [keyOf(object), object]));
    return [[`baton:addons.${name}.manifests`, hide(canonicalJson(objects))] as const];
  });
  const charts = Object.entries(addons).flatMap(([name, addon]) =>
    "version" in addon && addon.version ? [[`${name} chart`, addon.version] as const] : [],
  );
  const { autoscaler } = releaseOf(spec.controlPlane.kubernetesVersion);
  return {
    specDigest: specDigestOf(spec),
    keys: mapTexts(asTyped(keys), (text, path) =>
      text !== NOT_KNOWN && (text.startsWith(HIDDEN) || mayBeSecret(path)) ? hide(text) : text,
    ),
    files: { ...filesIn(spec), ...Object.fromEntries(manifests) },
    addonVersions: { ...Object.fromEntries(charts), ...(addons.clusterAutoscaler && { autoscaler }) },
  };
}

function asTyped(keys: ValuesInput["keys"]): ValuesInput["keys"] {
  const each = (map: unknown, change: (entry: Record<string, unknown>) => unknown): unknown =>
    Object.fromEntries(Object.entries(isMap(map) ? map : {}).map(([name, entry]) => [name, change(Object(entry))]));
  return {
    ...keys,
    nodePools: each(keys.nodePools, (pool) => ({
      ...pool,
      nodeTaints: (pool.nodeTaints as Taint[]).map(describeTaint),
    })),
    // An entry with no keys turns a built-in addon on.
    addons: each(keys.addons, (addon) => ({ enabled: true, ...addon })),
  };
}

/** The key that names a file, by the spec's name for its text. */
const KEYS_OF_FILES: Readonly<Record<string, string>> = {
  auditPolicy: "auditPolicyFile",
  trustedCas: "trustedCaFile",
  preJoinScript: "preJoinScriptFile",
  text: "source",
};

function filesIn(spec: ClusterSpec): Record<string, string> {
  const files: Record<string, string> = {};
  mapTexts(spec, (text, path) => {
    if (isProjectFile(path) && text.startsWith(HIDDEN))
      files[describePath(path.with(-1, KEYS_OF_FILES[path.at(-1) ?? ""] ?? ""))] = text;
    return text;
  });
  return files;
}

/** What a spec tells of its stack file, for a state that holds no applied values. It has no addons or peerings. */
export function valuesInSpec(spec: ClusterSpec): AppliedValues {
  const { controlPlane, nodePools, lent: ids = {}, downloads } = spec;
  const unlessInherited = (own: object, outer: object): object =>
    Object.fromEntries(Object.entries(own).filter(([key, value]) => value !== Object(outer)[key]));
  const present = (text: string | undefined): string | undefined => text && HIDDEN;
  const groupOf = (group: typeof controlPlane | (typeof nodePools)[string]): object => ({
    ...without(
      group,
      "ownKeys isEmulated binaryVersion containerdVersion runcVersion cniPluginsVersion defaultsFrom etcdVersion extraNames",
    ),
    kubernetesVersion: group.ownKeys.includes("kubernetesVersion") ? group.kubernetesVersion : undefined,
    nodeImage: group.ownKeys.includes("nodeImage") ? group.nodeImage : undefined,
    tags: unlessInherited(group.tags, spec.tags),
    upgradeSettings: unlessInherited(group.upgradeSettings, spec.upgradeSettings),
    ...("auditPolicy" in group && { auditPolicy: undefined, auditPolicyFile: present(group.auditPolicy) }),
    ...("preJoinScript" in group && { preJoinScript: undefined, preJoinScriptFile: present(group.preJoinScript) }),
    files:
      group.files &&
      Object.fromEntries(
        Object.entries(group.files).map(([path, { text, ...file }]) => [path, { ...file, source: present(text) }]),
      ),
    ...("maxCount" in group && { count: undefined, minCount: group.count }),
  });
  const keys = {
    ...without(
      spec,
      "authorizedIpRanges privateIpAddress networkPlugin outboundType lent addonRanges revisions keys publicIssuer stage unknownKeys",
    ),
    kubernetesVersion: binaryVersionOf(controlPlane),
    emulatedVersion: controlPlane.binaryVersion && controlPlane.kubernetesVersion,
    resourceGroupId: ids.resourceGroupId,
    keyVaultId: ids.keyVaultId,
    network: {
      ...spec.network,
      networkPlugin: spec.networkPlugin,
      outboundType: spec.outboundType,
      subnetId: ids.subnetId,
    },
    apiServer: {
      authorizedIpRanges: spec.authorizedIpRanges,
      privateIpAddress: spec.privateIpAddress,
      extraNames: controlPlane.extraNames,
    },
    identity: {
      controlPlaneIdentityId: ids.controlPlaneIdentityId,
      controlPlaneRoleId: ids.controlPlaneRoleId,
      kubeletIdentityId: ids.kubeletIdentityId,
    },
    etcdBackup: { ...spec.etcdBackup, containerId: ids.containerId },
    downloads: { ...without(downloads ?? {}, "trustedCas"), trustedCaFile: present(downloads?.trustedCas) },
    controlPlane: groupOf(controlPlane),
    nodePools: Object.fromEntries(Object.entries(nodePools).map(([name, pool]) => [name, groupOf(pool)])),
  };
  return {
    specDigest: specDigestOf(spec),
    keys: mapTexts(asTyped(keys), (text, path) => (mayBeSecret(path) ? HIDDEN + digest(text, 24) : text)),
    files: filesIn(spec),
    addonVersions: {},
  };
}

function without(values: object, names: string): object {
  return Object.fromEntries(Object.entries(values).filter(([key]) => !names.split(" ").includes(key)));
}
