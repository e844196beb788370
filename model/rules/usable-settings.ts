// Settings that exist, and with which a new machine would not start, or the cluster would not be what it seems.
import { architectureOfImage, architectureOfSize, imageFor } from "../azure/node-image";
import { STATIC_PODS, type StaticPod } from "../kubernetes/static-pods";
import { isSeenBy } from "../impact/files-seen";
import { isNewer } from "../kubernetes/versions";
import { type ClusterSpec, type MachineGroup, machineGroupsOf, pathOfKey } from "../spec/cluster-spec";
import { argsKeyOf, filesNamedBy, isRepeatable, switchOf, valuesOfFlag } from "../spec/flags";
import { zoneOfMaster } from "../spec/revision";
import { EXTRA_FOLDER } from "../spec/reserved";
import { counted, groupBy } from "../util/text";
import { type Rule, violation, type Violation } from "./rule";

interface Flag {
  readonly program: StaticPod;
  readonly name: string;
  readonly path: string;
  readonly values: readonly string[];
}

function flagsIn({ controlPlane }: ClusterSpec): Flag[] {
  return STATIC_PODS.flatMap((program) => {
    const key = argsKeyOf(program);
    return Object.keys(controlPlane[key] ?? {}).map((name) => ({
      program,
      name,
      path: `baton:controlPlane.${key}.${name}`,
      values: valuesOfFlag(controlPlane[key], name),
    }));
  });
}

function violationOf({ path, name, values }: Flag, because: string): Violation {
  return { ...violation(path, values.length > 1 ? values : values[0], because), target: name };
}

export const missingFile: Rule = {
  name: "missing-file",
  description: "Each file that a flag names is on the control plane nodes, where the flag's program sees it.",
  severity: "error",
  isWaivable: true,
  check: ({ spec }) =>
    flagsIn(spec).flatMap((flag) => {
      const { program, name, values } = flag;
      const file = values.flatMap((value) => filesNamedBy(name, value)).find((each) => !isSeenBy(program, each, spec));
      if (!file) return [];
      const example = `${EXTRA_FOLDER}/${file.split("/").at(-1)}`;
      const because = Object.hasOwn(spec.controlPlane.files ?? {}, file)
        ? `${program} runs in a container, which does not see ${file}. Move the file and the flag to ${example}.`
        : `no control plane node has ${file} for ${program}, which would not start. Add ${example} to ` +
          `baton:controlPlane.files${example === file ? "" : ", and name that"}.`;
      return violationOf(flag, because);
    }),
};

function faultOf({ program, name, values }: Flag, { controlPlane }: ClusterSpec): string | undefined {
  const items = values.flatMap((value) => value.split(",")).map((item) => item.trim());
  if (values.length > 1 && !isRepeatable(program, name)) return `${program} would take only the last. Give one value.`;
  if (program === "etcd") {
    const isNumber = name !== "quota-backend-bytes" || /^-?\d+$/.test(values.join());
    return isNumber ? undefined : 'etcd takes a whole number of bytes. Write 8 GiB as "8589934592".';
  }
  if (name === "authorization-mode") {
    if (items.includes("AlwaysAllow"))
      return "that lets anyone who reaches the API server do anything, every pod included. Set Node,RBAC.";
    if (!items.includes("Node") || !items.includes("RBAC"))
      return "kubelets need Node, and Baton and the addons need RBAC. Start the list with Node,RBAC.";
    if (controlPlane.apiServerArgs?.["authorization-config"])
      return "the API server does not start with authorization-config beside it. Remove one of the two.";
  }
  if (name === "disable-admission-plugins" && items.includes("NodeRestriction"))
    return "Baton always enables NodeRestriction, and the API server does not start with a plugin in both lists. Remove it.";
  if (name === "allow-privileged" && switchOf(values.join()) === false)
    return "kube-proxy and the network plugins run privileged. Remove it, and use Pod Security admission.";
  return undefined;
}

/** containerd plans to drop the setting that carries them in this version. */
const LAST_CONTAINERD_WITH_CREDENTIALS = "2.3.999";

export const unusableSetting: Rule = {
  name: "unusable-setting",
  description: "No setting keeps a machine from starting, is ignored, or turns authorization off.",
  severity: "error",
  isWaivable: true,
  check: ({ spec }) => {
    const ofFlags = flagsIn(spec).flatMap((flag) => {
      const fault = faultOf(flag, spec);
      return fault ? violationOf(flag, fault) : [];
    });
    const { containerdVersion } = spec.controlPlane;
    if (!spec.downloads?.registryCredentials || !isNewer(containerdVersion, LAST_CONTAINERD_WITH_CREDENTIALS))
      return ofFlags;
    const because = "from 2.4 containerd may ignore baton:downloads.registryCredentials. Set a version of 2.3.";
    const path = "baton:componentVersions.containerd";
    return [...ofFlags, { ...violation(path, containerdVersion, because), target: "registryCredentials" }];
  },
};

/** `actual` is the architecture of the group's image. */
export function otherArchitecture(group: MachineGroup, actual: string | undefined): Violation[] {
  const { vmSize, nodeImage } = group.machine;
  const needed = architectureOfSize(vmSize);
  if (!actual || actual === needed) return [];
  const fitting = imageFor(needed, nodeImage);
  const because =
    `that image is for ${actual}, and ${group.path}.vmSize, ${vmSize}, is ${needed}. Set ${group.path}.nodeImage to ` +
    `${fitting === nodeImage ? `an image for ${needed}` : JSON.stringify(fitting)}.`;
  return [violation(pathOfKey(group, "nodeImage"), nodeImage, because)];
}

export const imageArchitecture: Rule = {
  name: "image-architecture",
  description: "An Arm size has an Arm image, and any other size has not.",
  severity: "error",
  check: ({ spec }) =>
    machineGroupsOf(spec).flatMap((group) => otherArchitecture(group, architectureOfImage(group.machine.nodeImage))),
};

export const zoneQuorum: Rule = {
  name: "zone-quorum",
  description: "A control plane that is spread over zones keeps its quorum when one zone fails.",
  severity: "warning",
  check: ({ spec: { controlPlane } }) => {
    const { count, availabilityZones } = controlPlane;
    const zones = Array.from({ length: count }, (_, index) => zoneOfMaster(controlPlane, index) ?? "");
    const [zone, fullest] = [...groupBy(zones, String)][0] ?? [];
    if (availabilityZones.length < 2 || count === 1 || 2 * (fullest?.length ?? 0) < count) return [];
    const because =
      `zone ${zone} then holds ${fullest?.length} of the ${counted(count, "control plane node")}, so etcd loses its quorum ` +
      "with that zone. Use three zones.";
    return [violation("baton:controlPlane.availabilityZones", availabilityZones, because)];
  },
};
