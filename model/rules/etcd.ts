import { answeringAmong } from "../cluster/etcd-quorum";
import type { EtcdStatus } from "../cluster/facts";
import { etcdQuotaOf, MEGABYTE } from "../spec/etcd-quota";
import { finalizedSpecOf } from "../stored/record";
import { type Change, upgradesMinor } from "../update/machine-changes";
import type { Observation } from "../update/observation";
import { NOT_SEEN } from "../util/seen";
import { type LiveRule, violationBy } from "./rule";

const WARN_ABOVE = 0.8;

const changesACluster = ({ observation, isUpToDate }: Change): boolean => observation !== undefined && !isUpToDate;

function statusesIn(observation: Observation | undefined): EtcdStatus[] {
  return answeringAmong(observation?.members ?? NOT_SEEN).map(({ status }) => status);
}

export const etcdAlarm: LiveRule<never> = {
  name: "etcd-alarm",
  description: "etcd has no alarm.",
  severity: "error",
  needs: [],
  applies: changesACluster,
  guardsIrreversibleStep: upgradesMinor,
  check: ({ observation }) => {
    const statuses = statusesIn(observation);
    const errors = statuses.flatMap((status) => status.errors);
    const remedyFor = (alarm: string): string =>
      alarm === "NOSPACE"
        ? "Run baton defragment."
        : "Remove the damaged member and disarm the alarm, or run baton restore.";
    return {
      summary: "none",
      violations: [...new Set(errors.flatMap((text) => /alarm:\s*(\w+)/.exec(text)?.[1] ?? []))].map((alarm) =>
        violationBy(alarm, `etcd has the alarm ${alarm}, and refuses writes. ${remedyFor(alarm)}`),
      ),
      gaps: statuses.length > 0 ? [] : ["no member of etcd answers"],
    };
  },
};

export const etcdQuota: LiveRule<never> = {
  name: "etcd-quota",
  description: "A new control plane node's etcd has a quota above the size of the database.",
  severity: "error",
  needs: [],
  applies: ({ observation, spec, controlPlane }) =>
    observation !== undefined &&
    controlPlane.built > 0 &&
    etcdQuotaOf(spec) < etcdQuotaOf(finalizedSpecOf(observation.record)),
  check: ({ observation, spec }) => {
    const sizes = statusesIn(observation).map(({ size }) => size);
    const [largest, quota] = [Math.max(0, ...sizes), etcdQuotaOf(spec)];
    const path = "baton:controlPlane.etcdArgs.quota-backend-bytes";
    const message =
      `etcd's quota would fall to ${quota} bytes, but its database holds ${largest}, so the whole cluster would refuse ` +
      `writes. Raise ${path}, or run baton defragment first.`;
    return {
      summary: "the database fits",
      violations: largest >= quota ? [violationBy("etcd", message, path)] : [],
      gaps: sizes.length > 0 ? [] : ["no member of etcd answers"],
    };
  },
};

export const etcdSize: LiveRule<never> = {
  name: "etcd-size",
  description: "etcd's database leaves a fifth of its quota free.",
  severity: "warning",
  needs: [],
  applies: changesACluster,
  check: ({ observation, spec }) => {
    const quota = etcdQuotaOf(spec);
    const sizes = statusesIn(observation).map(({ size }) => size);
    const largest = Math.max(0, ...sizes);
    const summary = `${Math.ceil(largest / MEGABYTE)} of ${Math.floor(quota / MEGABYTE)} MB`;
    const message = `etcd's database holds ${summary}, and moving pods adds to it. Delete what is not needed, and run baton defragment.`;
    return {
      summary,
      violations: largest > WARN_ABOVE * quota ? [violationBy("etcd", message)] : [],
      gaps: sizes.length > 0 ? [] : ["no member of etcd answers"],
    };
  },
};
