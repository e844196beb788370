import { etcdQuotaOf } from "../spec/etcd-quota";
import { finalizedSpecOf } from "../stored/record";
import { describeAlarm, describeEtcdUse, type EtcdUse, etcdUseOf, isNearlyFull } from "../update/etcd-use";
import { type Change, upgradesMinor } from "../update/machine-changes";
import { NOT_SEEN } from "../util/seen";
import { type LiveRule, type Verdict, violationBy } from "./rule";

const changesACluster = ({ observation, isUpToDate }: Change): boolean => observation !== undefined && !isUpToDate;

function byUse(judge: (use: EtcdUse) => Verdict): (change: Change) => Verdict {
  return ({ observation, spec }) => {
    const use = etcdUseOf(observation?.members ?? NOT_SEEN, spec);
    return use ? judge(use) : { summary: "", violations: [], gaps: ["no member of etcd answers"] };
  };
}

export const etcdAlarm: LiveRule<never> = {
  name: "etcd-alarm",
  description: "etcd has no alarm.",
  severity: "error",
  needs: [],
  applies: changesACluster,
  guardsIrreversibleStep: upgradesMinor,
  check: byUse(({ alarms }) => ({
    summary: "none",
    violations: alarms.map((alarm) => violationBy(alarm, describeAlarm(alarm))),
  })),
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
  check: byUse(({ bytes, quota }) => {
    const path = "baton:controlPlane.etcdArgs.quota-backend-bytes";
    const message =
      `etcd's quota would fall to ${quota} bytes, but its database holds ${bytes}, so the whole cluster would refuse ` +
      `writes. Raise ${path}, or run baton defragment first.`;
    return { summary: "the database fits", violations: bytes >= quota ? [violationBy("etcd", message, path)] : [] };
  }),
};

export const etcdSize: LiveRule<never> = {
  name: "etcd-size",
  description: "etcd's database leaves a fifth of its quota free.",
  severity: "warning",
  needs: [],
  applies: changesACluster,
  check: byUse((use) => {
    const summary = describeEtcdUse(use);
    const message = `etcd's database holds ${summary}, and moving pods adds to it. Delete what is not needed, and run baton defragment.`;
    return { summary, violations: isNearlyFull(use) ? [violationBy("etcd", message)] : [] };
  }),
};
