// Turns a new VM into a control plane node. This is the first half of a replacement.
import { cloudConfig } from "../../model/boot/cloud-config";
import { joinObjects, MASTER_TOKEN_GROUP, tokenPath, tokenSecret } from "../../model/boot/cluster-objects";
import { kubeadmInitScript, installScript, joiningScript, type MasterBoot } from "../../model/boot/master";
import type { CloudSettings } from "../../model/stored/hook-protocol";
import { bootstrapToken } from "../../model/stored/keys";
import type { ClusterRecord } from "../../model/stored/record";
import { type Master, memberOf } from "../../model/update/observation";
import { membersToRemove } from "../../model/update/repair";
import { MINUTE } from "../../model/util/time";
import { runBootScript } from "../common/boot-failure";
import type { PlanContext } from "../common/context";
import { requireTags } from "../common/lost-machines";
import { observeControlPlane } from "../common/observe";
import { Failure } from "../support/failure";
import { removeMember } from "./etcd-members";
import { restoreOn } from "./etcd-restore";

const TOKEN_LIFETIME = 15 * MINUTE;

export interface Successor {
  readonly name: string;
  readonly cloud: CloudSettings;
  /** An earlier hook began with this machine, and its script may still be running. */
  readonly resumed: boolean;
}

/** Resumes where an interrupted hook stopped: each script runs once on a machine. */
export async function bootMaster(
  context: PlanContext,
  record: ClusterRecord,
  { name, cloud, resumed }: Successor,
): Promise<void> {
  const { plan, keys, apiAddress, progress, target } = context;
  const { spec } = plan;
  const machine = { name, address: await context.cloud.addressOfVm(name) };
  const boot = {
    spec,
    machine,
    apiAddress,
    keys,
    cloud: target.cloud,
    subnetPrefix: cloud.subnetPrefix,
    cloudConfig: cloudConfig(spec, target, cloud),
  };
  progress.event(`installing Kubernetes ${spec.controlPlane.kubernetesVersion} on ${name}`);
  await runBootScript(context, name, "install", installScript(boot));
  if (record.restore) return restoreOn(context, boot, record.restore);
  if (record.founded) return join(context, record, boot, resumed);
  progress.event(`initializing the cluster on ${name} with kubeadm init`);
  await runBootScript(context, name, "kubeadm", kubeadmInitScript(boot));
}

async function join(context: PlanContext, record: ClusterRecord, boot: MasterBoot, resumed: boolean): Promise<void> {
  const { kubernetes, cloud, clock, keys, progress } = context;
  const { name } = boot.machine;
  const workloads = await kubernetes.listNodesAndPods();
  const [vms] = await Promise.all([cloud.listVms(), requireTags(context, workloads.nodes.values())]);
  const live = await observeControlPlane(context, record, vms, workloads);
  const peers = live.masters.filter((master) => master.name !== name && master.health.state === "healthy");
  // An older API server would break the skew policy for a newer kubelet, so the newest control plane node is preferred.
  const peerAddress =
    peers.sort((a, b) => b.createdAt - a.createdAt)[0]?.node?.address ?? addressOfAnyServing(live.masters, name);
  const others = live.masters.filter((master) => !master.stopped && master.node).map((master) => master.name);

  for (const { id } of membersToRemove(live, resumed)) await removeMember(context, { id }, others);
  const lost = live.masters.find((master) => master.stopped && memberOf(live, master.name));
  // The next run's preflight removes that node.
  if (lost)
    throw new Failure(
      "member-away",
      `${lost.name} is powered off, and etcd accepts no new member while a voting member is down.`,
    );

  const token = bootstrapToken(keys, name);
  const secret = tokenSecret(token, name, MASTER_TOKEN_GROUP, clock.now() + TOKEN_LIFETIME);
  await Promise.all([...joinObjects(boot), secret].map((object) => kubernetes.apply(object)));
  progress.event(`joining ${name} to the control plane`);
  try {
    await runBootScript(context, name, "kubeadm", joiningScript(boot, peerAddress, token));
  } finally {
    // The token expires by itself, so a failure to delete it must not hide the result of the join.
    await kubernetes.remove(tokenPath(token)).catch(() => undefined);
  }
}

// This is the fallback for a cluster whose only control plane node is being replaced because it is unhealthy.
function addressOfAnyServing(masters: readonly Master[], joiner: string): string {
  const address = masters.find((master) => master.name !== joiner && !master.stopped && master.node?.ready === "yes")
    ?.node?.address;
  if (address) return address;
  throw new Failure(
    "no-peer",
    `No control plane node is Ready for ${joiner} to join through.`,
    "Start or repair a control plane node",
  );
}
