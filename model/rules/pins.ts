// Rules on what the stack file pins, which need no cluster.
import satisfies from "semver/functions/satisfies";
import { isFloating } from "../azure/node-image";
import { endOfLifeOf } from "../kubernetes/end-of-life";
import { defaultVersionOf, NEWEST_PROFILE, NODE_PROFILES } from "../kubernetes/node-profiles";
import { findRelease, releaseOf, RELEASES, supportsCloudProvider, supportsContainerd } from "../kubernetes/releases";
import { minorOf } from "../kubernetes/versions";
import {
  type ClusterSpec,
  destinationOf,
  type InheritedKey,
  machineGroupsOf,
  pathOfComponent,
  pathOfKey,
  versionOf,
} from "../spec/cluster-spec";
import { DAY } from "../util/time";
import { type Rule, violation } from "./rule";

const NEWEST = NODE_PROFILES[NEWEST_PROFILE];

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
    return Object.entries(destinationOf(spec))
      .filter(([, version]) => !findRelease(minorOf(version)))
      .map(([path, version]) => violation(path, version, because));
  },
};

/** The last day of fixes, if that has passed. */
function endedOn(component: string, minor: string | undefined, now: number): string | undefined {
  const lastDay = minor && endOfLifeOf(component, minor);
  return lastDay && now >= Date.parse(lastDay) + DAY ? lastDay : undefined;
}

function endedComponents(spec: ClusterSpec, now: number): { path: string; message: string }[] {
  return (["containerd", "runc", "cloudProvider"] as const).flatMap((component) => {
    const path = pathOfComponent(component, spec);
    // Kubernetes' own warning covers a version that follows from it.
    if (path === "baton:kubernetesVersion") return [];
    const machines =
      component === "cloudProvider" ? [spec.controlPlane] : machineGroupsOf(spec).map(({ machine }) => machine);
    return [...new Set(machines.map((machine) => versionOf(component, spec, machine)))].flatMap((version) => {
      const lastDay = endedOn(component, minorOf(version), now);
      if (!lastDay) return [];
      const because = `${minorOf(version)} has had no fixes since ${lastDay}.`;
      if (spec.componentVersions?.[component]) return [violation(path, version, `${because} Set a later version.`)];
      const newest = defaultVersionOf(component, releaseOf(spec.controlPlane.kubernetesVersion), NEWEST_PROFILE);
      const remedy = endedOn(component, minorOf(newest), now)
        ? `Install a newer release of Baton, or set baton:componentVersions.${component}.`
        : `Run baton bump profile, for ${newest}.`;
      return [{ path, message: `Machines run ${component} ${version}, but ${because} ${remedy}` }];
    });
  });
}

export const endOfLife: Rule = {
  name: "end-of-life",
  description: "Kubernetes, containerd, runc, the cloud provider and Ubuntu still get security fixes.",
  severity: "warning",
  check: ({ spec, now }) => [
    ...Object.entries(destinationOf(spec)).flatMap(([path, version]) => {
      const lastDay = endedOn("Kubernetes", minorOf(version), now);
      const because = `${minorOf(version)} has had no fixes since ${lastDay}. Plan an upgrade.`;
      return lastDay ? [violation(path, version, because)] : [];
    }),
    // A stage's machines are on their way out. A pack that makes this rule mandatory must not block that way.
    ...(spec.stage ? [] : endedComponents(spec, now)),
    ...(spec.stage ? [] : settingsOf(spec, "nodeImage")).flatMap(([path, image]) => {
      const ubuntu = /^Canonical:.*:(\d\d\.\d\d)\.\d+$/i.exec(image)?.[1];
      const lastDay = endedOn("Ubuntu", ubuntu, now);
      const because = `Ubuntu ${ubuntu} has had no standard support since ${lastDay}. Set a later release's image.`;
      return lastDay ? [violation(path, image, because)] : [];
    }),
  ],
};

export const nodeProfile: Rule = {
  name: "node-profile",
  description: "The stack file names the newest node profile.",
  severity: "warning",
  check: ({ spec }) => {
    if (spec.nodeProfile === NEWEST_PROFILE) return [];
    const path = "baton:nodeProfile";
    const message =
      `${path} is ${JSON.stringify(spec.nodeProfile) ?? "not set"}, but "${NEWEST_PROFILE}" has containerd ` +
      `${NEWEST.containerd}, runc ${NEWEST.runc} and hardened settings. Run baton bump profile. That replaces the ` +
      "machines, so it costs nothing beside an upgrade.";
    return [{ path, message }];
  },
};

export const cloudProviderVersion: Rule = {
  name: "cloud-provider-version",
  description: "The cloud provider is of the control plane's minor version, or the one before.",
  severity: "error",
  check: ({ spec }) => {
    const release = findRelease(minorOf(spec.controlPlane.kubernetesVersion));
    const version = versionOf("cloudProvider", spec);
    if (!release || supportsCloudProvider(release, version)) return [];
    const because = `Kubernetes ${release.minor} needs one of its own minor or the one before. Set "${release.cloudProvider}", or remove the key.`;
    return [violation("baton:componentVersions.cloudProvider", version, because)];
  },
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
    const because = `new machines would get whichever version is newest. Name an exact version, as in ${NEWEST.nodeImage}.`;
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
