// Turns a new VM into a control plane node. This is the first half of a replacement.
import { cloudConfig } from "../../model/boot/cloud-config";
import { joinObjects, MASTER_TOKEN_GROUP, tokenSecret } from "../../model/boot/cluster-objects";
import { installScript, joiningScript, kubeadmInitScript, type MasterBoot } from "../../model/boot/master";
import type { VmFacts } from "../../model/cluster/facts";
import { attached } from "../../model/spec/attachments";
import { describeVersion } from "../../model/spec/cluster-spec";
import { issuerUrlOf } from "../../model/spec/workload-identity";
import type { CloudSettings } from "../../model/stored/hook-protocol";
import { bootstrapToken } from "../../model/stored/keys";
import { type ClusterRecord, isRestoring } from "../../model/stored/record";
import { type Master, memberOf } from "../../model/update/observation";
import { membersToRemove } from "../../model/update/repair";
import { MINUTE } from "../../model/util/time";
import { runBootScript } from "../common/boot-failure";
import type { PlanContext } from "../common/context";
import { readControlPlane } from "../common/observe";
import { changeHeldRecord } from "../common/record";
import { requireTags } from "../common/tags";
import { awaitListed } from "../common/wait";
import { withEvictions } from "../drain/undo";
import { Failure } from "../support/failure";
import { restoreOn } from "./etcd-restore";
import { removeMaster } from "./remove-master";

const TOKEN_LIFETIME = 15 * MINUTE;

export interface Successor {
  readonly name: string;
  readonly slot: string;
  readonly createdAt: number;
  readonly cloud: CloudSettings;
}

export async function requireVm(
  context: PlanContext,
  vms: readonly VmFacts[],
  slot: string,
  name: string,
): Promise<VmFacts> {
  const vm = vms.find((each) => each.name === name && each.slot === slot);
  if (vm) return vm;
  await requireTags(context);
  throw new Failure("machine-missing", `${name} does not exist in Azure, so it cannot become ${slot}.`);
}

/** Fetches the programs and images. It touches nothing in the cluster, and gives the VM no key. */
export async function install(context: PlanContext, { name, createdAt, cloud }: Successor): Promise<void> {
  const setting = settingOf(context, cloud);
  const version = describeVersion(setting.spec.controlPlane);
  context.progress.machine("booting", name, `installing Kubernetes ${version} on ${name}`, {
    createdAt: new Date(createdAt).toISOString(),
  });
  await runBootScript(context, name, "install", installScript(setting));
}

/** With `resumed`, an earlier hook began with this machine. Its script may still be running, and runs only once. */
export async function bootMaster(
  context: PlanContext,
  record: ClusterRecord,
  { name, slot, cloud }: Successor,
  resumed: boolean,
): Promise<void> {
  const { plan, keys, progress } = context;
  const [address] = await Promise.all([context.cloud.addressOfVm(name), awaitListed(context, "listVms", name)]);
  const boot = { ...settingOf(context, cloud), machine: { name, address }, keys };
  if (plan.restore && isRestoring(plan, record)) return restoreOn(context, boot, slot, plan.restore);
  if (record.founded) return join(context, record, boot, resumed);
  progress.machine("booting", name, `initializing the cluster on ${name} with kubeadm init`);
  await runBootScript(context, name, "kubeadm", kubeadmInitScript(boot));
}

function settingOf(
  { plan, attachments, apiAddress, target }: PlanContext,
  cloud: CloudSettings,
): Omit<MasterBoot, "machine" | "keys"> {
  const spec = attached(plan.spec, attachments);
  return {
    spec,
    apiAddress,
    cloud: target.cloud,
    issuerUrl: issuerUrlOf(target),
    subnetPrefix: cloud.subnetPrefix,
    cloudConfig: cloudConfig(spec, target, cloud),
  };
}

async function join(context: PlanContext, record: ClusterRecord, boot: MasterBoot, resumed: boolean): Promise<void> {
  const { kubernetes, clock, keys, progress } = context;
  const { name } = boot.machine;
  const live = await readControlPlane(context, record);
  await requireTags(context, (await kubernetes.listNodes()).values());
  const peers = live.masters.filter((master) => master.name !== name && master.health.state === "healthy");
  // An older API server would break the skew policy for a newer kubelet, so the newest control plane node is preferred.
  const peerAddress =
    peers.sort((a, b) => b.createdAt - a.createdAt)[0]?.node?.address ?? addressOfAnyServing(live.masters, name);

  for (const member of membersToRemove(live, resumed))
    await withEvictions(context, (evictions) => removeMaster(context, evictions, member, { isGone: true }));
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
  // Once its API server has started, an older minor version may not be able to read etcd.
  const version = boot.spec.controlPlane.kubernetesVersion;
  await changeHeldRecord(context, (current) => ({ ...current, newestApiServer: version }));
  progress.machine("booting", name, `joining ${name} to the control plane`);
  try {
    await runBootScript(context, name, "kubeadm", joiningScript(boot, peerAddress, token));
  } finally {
    // The token expires by itself, so a failure to delete it must not hide the result of the join.
    await context.credentials.deleteBootstrapTokens((holder) => holder === name).catch(() => undefined);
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
