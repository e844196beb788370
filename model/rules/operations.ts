// Rules on what an operator has asked for with the `baton` command, or must soon do.
import { describeExpiry, WARN_WITHIN } from "../kubernetes/certificate-expiry";
import { pathOfKey } from "../spec/cluster-spec";
import { hasExpired } from "../spec/waivers";
import { type Rule, violation } from "./rule";

export const paused: Rule = {
  name: "paused",
  description: "While the cluster is paused, no update begins but one that only adds workers.",
  severity: "error",
  needsCluster: true,
  check: ({ running, isScaleOut }) =>
    running?.pause && !isScaleOut
      ? [
          {
            path: "",
            message: `The cluster was paused by ${running.pause}. To continue, run baton pause --clear. Until then, baton upgrade only adds the workers of a raised count.`,
          },
        ]
      : [],
};

export const restoreVersion: Rule = {
  name: "restore-version",
  description: "A snapshot is restored at the Kubernetes version that wrote it.",
  severity: "error",
  needsCluster: true,
  check: ({ spec: { controlPlane }, restore }) => {
    if (!restore || restore.kubernetesVersion === controlPlane.kubernetesVersion) return [];
    const { name, kubernetesVersion } = restore;
    const because = `snapshot ${name} was taken at ${kubernetesVersion}. Set "${kubernetesVersion}" to restore it, and upgrade afterwards.`;
    const path = pathOfKey({ path: "baton:controlPlane", machine: controlPlane }, "kubernetesVersion");
    return [violation(path, controlPlane.kubernetesVersion, because)];
  },
};

export const certificateExpiry: Rule = {
  name: "certificate-expiry",
  description: "The control plane's certificates are valid for at least 90 more days.",
  severity: "warning",
  needsCluster: true,
  gapIn: ({ certificatesExpireAt }) =>
    certificatesExpireAt ? undefined : "no control plane node's certificate was read",
  check: ({ running, now }) => {
    const expiresAt = running?.certificatesExpireAt;
    return expiresAt !== undefined && expiresAt - now <= WARN_WITHIN
      ? [{ path: "baton:controlPlane", message: describeExpiry(expiresAt) }]
      : [];
  },
};

export const waiverExpired: Rule = {
  name: "waiver-expired",
  description: "No waiver has expired.",
  severity: "warning",
  check: ({ spec, now }) =>
    Object.entries(spec.waivers ?? {})
      .filter(([, waiver]) => hasExpired(waiver, now))
      .map(([name, { expires }]) =>
        violation(
          `baton:waivers.${name}.expires`,
          expires,
          "that day has passed, so the waiver no longer applies. Remove or extend it.",
        ),
      ),
};
