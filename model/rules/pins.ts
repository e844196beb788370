// Rules on what the stack file pins, which need no cluster.
import satisfies from "semver/functions/satisfies";
import { isFloating } from "../azure/node-image";
import { DEFAULT_NODE_IMAGE, findRelease, RELEASES, supportsContainerd } from "../kubernetes/releases";
import { minorOf } from "../kubernetes/versions";
import { type ClusterSpec, type InheritedKey, machineGroupsOf, pathOfKey } from "../spec/cluster-spec";
import { DAY } from "../util/time";
import { type Rule, violation } from "./rule";

/** Each key that sets this value for some machine, once. */
function settingsOf(spec: ClusterSpec, key: InheritedKey): [path: string, value: string][] {
  return [...new Map(machineGroupsOf(spec).map((group) => [pathOfKey(group, key), group.machine[key]]))];
}

export const unknownMinor: Rule = {
  name: "unknown-minor",
  description: "Every Kubernetes version belongs to a minor version in Baton's release table.",
  severity: "error",
  check: ({ spec }) => {
    const known = `${RELEASES[0]?.minor} to ${RELEASES.at(-1)?.minor}`;
    const because = `this release of Baton knows only ${known}. Set a version in that range, or install a newer release.`;
    return settingsOf(spec, "kubernetesVersion")
      .filter(([, version]) => !findRelease(minorOf(version)))
      .map(([path, version]) => violation(path, version, because));
  },
};

export const endOfLife: Rule = {
  name: "end-of-life",
  description: "Every Kubernetes version still gets security fixes.",
  severity: "warning",
  check: ({ spec, now }) =>
    settingsOf(spec, "kubernetesVersion").flatMap(([path, version]) => {
      const release = findRelease(minorOf(version));
      if (!release || now < Date.parse(release.endOfLife) + DAY) return [];
      return [
        violation(path, version, `${release.minor} has had no fixes since ${release.endOfLife}. Plan an upgrade.`),
      ];
    }),
};

export const containerdVersion: Rule = {
  name: "containerd-version",
  description: "containerd is a version that its makers test with each machine's Kubernetes.",
  severity: "error",
  check: ({ spec }) => {
    // The key applies to the whole cluster, so report it once. The control plane comes first, and has the newest
    // version.
    for (const { machine } of machineGroupsOf(spec)) {
      const release = findRelease(minorOf(machine.kubernetesVersion));
      if (!release || supportsContainerd(release, machine.containerdVersion)) continue;
      const because = `containerd does not support Kubernetes ${release.minor} in that version. Set "${release.containerd}", or remove the key.`;
      return [violation("baton:componentVersions.containerd", machine.containerdVersion, because)];
    }
    return [];
  },
};

export const floatingImage: Rule = {
  name: "floating-image",
  description: "Every node image names an exact version, so that all machines of a pool get the same image.",
  severity: "error",
  check: ({ spec }) => {
    const because = `new machines would get whichever version is newest. Name an exact version, as in ${DEFAULT_NODE_IMAGE}.`;
    return settingsOf(spec, "nodeImage")
      .filter(([, image]) => isFloating(image))
      .map(([path, image]) => violation(path, image, because));
  },
};

export const addonSupport: Rule = {
  name: "addon-support",
  description: "The Kubernetes version lies in the range that each addon declares.",
  severity: "error",
  check: ({
    spec: {
      addonRanges = {},
      controlPlane: { kubernetesVersion },
    },
  }) =>
    Object.entries(addonRanges)
      .filter(([, range]) => !satisfies(kubernetesVersion, range))
      .map(([name, range]) =>
        violation(
          `baton:addons.${name}.kubernetesVersions`,
          range,
          `the cluster is set to ${kubernetesVersion}. Upgrade the addon, and widen its range.`,
        ),
      ),
};
