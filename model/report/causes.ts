// Which key of the stack file makes a group's machines change.
import { type Component, RUNTIME_COMPONENTS } from "../kubernetes/node-profiles";
import { defaultImageOf } from "../azure/node-image";
import {
  type ClusterSpec,
  type ControlPlaneSpec,
  type MachineSpec,
  pathOfKey,
  poolInSlot,
  type PoolSpec,
  versionOf,
} from "../spec/cluster-spec";
import { kindsChanged, kindsOn, pathOfKind } from "../spec/key-rotation";
import { poolOfSlot } from "../spec/names";
import { effectOfUse } from "../spec/workload-identity";
import type { GroupChange } from "../update/machine-changes";
import { canonicalJson } from "../util/text";

type AnySpec = MachineSpec & Partial<ControlPlaneSpec & PoolSpec>;

const OWN_KEYS = [
  "count",
  "vmSize",
  "availabilityZones",
  "kubeletConfig",
  "auditPolicy",
  "apiServerArgs",
  "controllerManagerArgs",
  "schedulerArgs",
  "osDiskSizeGB",
  "etcdArgs",
  "files",
  "sysctls",
  "azureOverrides",
  "subnetId",
  "etcdDiskSizeGB",
  "maxCount",
  "scaleSetPriority",
  "osDiskType",
  "enableEncryptionAtHost",
  "preJoinScript",
] as const;

/** The keys outside a group's own section that replace its machines, by their paths. */
function sharedValuesOf(
  { sshPublicKey, downloads, lent: existing, entraId, controlPlane, publicIssuer }: ClusterSpec,
  slot: string,
): Record<string, unknown> {
  const ofMasters = {
    "identity.controlPlaneIdentityId": existing?.controlPlaneIdentityId,
    "apiServer.extraNames": controlPlane.extraNames,
    entraId: [entraId?.tenantId, entraId?.clientId],
    "workloadIdentity.enabled": effectOfUse(publicIssuer),
  };
  return {
    sshPublicKey,
    downloads,
    ...(poolOfSlot(slot) ? { "identity.kubeletIdentityId": existing?.kubeletIdentityId } : ofMasters),
  };
}

/** Empty where the file is not the cause, as in a repair. */
export function causesOf(
  { slot, path, wanted }: Pick<GroupChange, "slot" | "path" | "wanted">,
  finalized: ClusterSpec,
  spec: ClusterSpec,
): string[] {
  const before: AnySpec | undefined = poolOfSlot(slot) ? poolInSlot(finalized, slot) : finalized.controlPlane;
  const after: AnySpec | undefined = wanted;
  if (!before || !after) return [path];
  const differs = (key: keyof AnySpec): boolean => spellingOf(before, key) !== spellingOf(after, key);
  const profileDiffers = finalized.nodeProfile !== spec.nodeProfile;
  const imageFollowsProfile =
    before.nodeImage === defaultImageOf(finalized.nodeProfile, before.vmSize) &&
    after.nodeImage === defaultImageOf(spec.nodeProfile, after.vmSize);
  // Taking a pool's own value away is a change to that key, too.
  const inherited = (["kubernetesVersion", "nodeImage"] as const)
    .filter(differs)
    .map((key) =>
      key === "nodeImage" && imageFollowsProfile
        ? profileDiffers
          ? "baton:nodeProfile"
          : `${path}.vmSize`
        : pathOfKey({ path, machine: before.ownKeys.includes(key) || before.isEmulated ? before : after }, key),
    );
  const components: Component[] = [...RUNTIME_COMPONENTS, ...(poolOfSlot(slot) ? [] : ["etcd" as const])];
  const pinned = components
    .filter((component) => versionOf(component, finalized, before) !== versionOf(component, spec, after))
    .flatMap((component) => {
      const key = `baton:componentVersions.${component}`;
      if (spec.componentVersions?.[component]) return key;
      if (profileDiffers && component !== "etcd") return "baton:nodeProfile";
      return differs("kubernetesVersion") ? [] : key;
    });
  const typed = {
    auditPolicy: "auditPolicyFile",
    preJoinScript: "preJoinScriptFile",
    count: after.maxCount && "minCount",
  };
  const own = OWN_KEYS.filter(differs).map((key) => `${path}.${typed[key as keyof typeof typed] ?? key}`);
  const shared = Object.entries(sharedValuesOf(spec, slot))
    .filter(([key, value]) => canonicalJson(value) !== canonicalJson(sharedValuesOf(finalized, slot)[key]))
    .map(([key]) => `baton:${key}`);
  const emulation = differs("binaryVersion") ? ["baton:kubernetesVersion", "baton:emulatedVersion"] : [];
  const defaults = differs("defaultsFrom") ? ["baton:nodeProfile"] : [];
  const rotated = kindsChanged(finalized.keys, spec.keys).filter((kind) => kindsOn(!!poolOfSlot(slot)).includes(kind));
  return [
    ...new Set([...emulation, ...inherited, ...pinned, ...defaults, ...own, ...shared, ...rotated.map(pathOfKind)]),
  ];
}

function spellingOf(machine: AnySpec, key: keyof AnySpec): string {
  return key === "vmSize" || key === "nodeImage" ? machine[key].toLowerCase() : canonicalJson(machine[key]);
}
