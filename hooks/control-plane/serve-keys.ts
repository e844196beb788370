// What must follow once every API server has other keys, before anything may depend on that.
import { clusterInfo, extensionAuthentication } from "../../model/boot/cluster-objects";
import { daemonSetOf } from "../../model/cluster/health";
import { isLive, isReplica, podName, type PodFacts, workloadKeyOf, workloadOf } from "../../model/cluster/pod";
import { DEFAULT_WORKLOAD_TIMEOUT_IN_MINUTES, masterSlotsOf } from "../../model/spec/cluster-spec";
import { isBeingRetired, type KeyKind, kindsChanged, kindsOn } from "../../model/spec/key-rotation";
import { holdsOutdatedSlot } from "../../model/spec/revision";
import { bundleOf } from "../../model/stored/keys";
import type { ClusterRecord } from "../../model/stored/record";
import { counted, groupBy, someOf } from "../../model/util/text";
import { describeDuration, MINUTE, SECOND } from "../../model/util/time";
import { tokensReplacedAt } from "../../model/workloads/tokens";
import type { LiveWorkloads } from "../clients/kubernetes/informer";
import type { PlanContext } from "../common/context";
import { changeHeldRecord } from "../common/record";
import { waitWhile, watching } from "../common/wait";
import { Departures } from "../drain/departures";
import { enterStep } from "../journal/step";
import { Failure } from "../support/failure";

const FOR_NEW_CAS = "it must restart to read the cluster's new CAs";

/** This covers the token that every pod gets by default. */
const LONGEST_WAIT_FOR_TOKENS = 60 * MINUTE;
const TIME_BETWEEN_LOOKS = 15 * SECOND;

/** Runs once for each step of a rotation, when its last old API server has gone. */
export async function serveKeys(context: PlanContext, { keysServed }: ClusterRecord): Promise<void> {
  const { spec } = context.plan;
  const changed = kindsChanged(keysServed?.keys, spec.keys).filter((kind) => kindsOn(false).includes(kind));
  if (changed.length === 0 || holdsOutdatedSlot(spec, masterSlotsOf(spec))) return;
  const since = await context.credentials.now();
  const retires = (kind: KeyKind): boolean => changed.includes(kind) && isBeingRetired(spec.keys, kind);
  if (retires("serviceAccountKey")) await reissueTokens(context);
  if (retires("encryptionKey")) await rewriteSecrets(context);
  if (changed.includes("certificateAuthority"))
    await watching(context, async (live) => {
      await publishCas(context, live);
      await restartEach(context, live, restartablePodsOnMasters(live));
    });
  await changeHeldRecord(context, (record) => ({ ...record, keysServed: { keys: spec.keys, since } }));
}

/** Brings a restored snapshot up to the keys in use. No pod on the new node serves yet, so those are simply deleted. */
export async function serveKeysToSnapshot(context: PlanContext): Promise<void> {
  await rewriteSecrets(context);
  await reissueTokens(context);
  await watching(context, async (live) => {
    await publishCas(context, live);
    await Promise.all(restartablePodsOnMasters(live).map((pod) => new Departures(context).delete(pod, FOR_NEW_CAS)));
  });
}

/** Ends once no pod can hold a token from the service account key that the next stage drops. */
export async function awaitNewTokens(context: PlanContext, { keysServed }: ClusterRecord): Promise<void> {
  const { clock, credentials, plan, progress } = context;
  if (!keysServed || !isBeingRetired(plan.spec.keys, "serviceAccountKey") || holdsOutdatedSlot(plan.spec)) return;
  enterStep(context, ["tokens"]);
  const ahead = (await credentials.now()) - clock.now();
  await watching(context, async (live) => {
    for (;;) {
      const waits = [...live.allPods()]
        .map((pod) => ({ pod, wait: (tokensReplacedAt(pod, keysServed.since) ?? 0) - clock.now() - ahead }))
        .filter(({ wait }) => wait > 0)
        .sort((a, b) => b.wait - a.wait);
      const [longest] = waits;
      if (!longest) return;
      const tooLong = waits.filter(({ wait }) => wait > LONGEST_WAIT_FOR_TOKENS);
      const names = someOf([...new Set((tooLong.length > 0 ? tooLong : waits).map(({ pod }) => workloadOf(pod)))]);
      const holding = `${names} may hold tokens from the old service account key for ${describeDuration(longest.wait)}`;
      if (tooLong.length > 0)
        throw new Failure("old-tokens", `The pods of ${holding}.`, "Restart those pods, or wait that long");
      progress.waiting(`waiting: the pods of ${holding}, unless you restart them`);
      await context.safePoint();
      await clock.sleep(Math.min(longest.wait, TIME_BETWEEN_LOOKS));
    }
  });
}

async function rewriteSecrets({ credentials, progress }: PlanContext): Promise<void> {
  progress.note("encrypting every Secret with the key in use");
  progress.note(`rewrote ${counted(await credentials.rewriteSecrets(), "Secret")}`);
}

async function reissueTokens({ credentials, keys, progress }: PlanContext): Promise<void> {
  const names = await credentials.reissueTokens(keys.serviceAccountKeys[0]);
  if (names.length > 0)
    progress.warn(`these Secrets get a new token, and copies of their old one end with its key: ${someOf(names, 10)}`);
}

async function publishCas(context: PlanContext, live: LiveWorkloads): Promise<void> {
  const { apiAddress, credentials, keys, kubernetes, plan } = context;
  await kubernetes.apply(clusterInfo(apiAddress, keys));
  await kubernetes.apply(extensionAuthentication(keys));
  const within = plan.spec.controlPlane.upgradeSettings.readyTimeoutInMinutes * MINUTE;
  const reason = await waitWhile(context, live, within, async () => {
    const behind = await credentials.namespacesWithout(bundleOf(keys.clusterCas));
    return behind.length > 0 ? `the ConfigMap kube-root-ca.crt has other CAs in ${someOf(behind)}` : undefined;
  });
  if (reason)
    throw new Failure(
      "ca-not-published",
      `New pods would not trust the cluster: ${reason}.`,
      "Let kube-controller-manager update it",
    );
}

// Most clients read the CAs once. Pods on workers are restarted by their pool's roll, which comes later.
function restartablePodsOnMasters(live: LiveWorkloads): PodFacts[] {
  return [...live.nodes.values()]
    .flatMap(({ name, isMaster }) => (isMaster ? live.podsOn(name) : []))
    .filter((pod) => isLive(pod) && (isReplica(pod) || daemonSetOf(pod) !== undefined));
}

/** One pod of a workload at a time. */
async function restartEach(context: PlanContext, live: LiveWorkloads, pods: readonly PodFacts[]): Promise<void> {
  if (pods.length > 0) context.progress.note(`restarting ${counted(pods.length, "pod")} on the control plane nodes`);
  await Promise.all(
    [...groupBy(pods, workloadKeyOf).values()].map(async (own) => {
      for (const pod of own) await restart(context, live, pod);
    }),
  );
}

async function restart(context: PlanContext, live: LiveWorkloads, pod: PodFacts): Promise<void> {
  const { workloadTimeoutInMinutes = DEFAULT_WORKLOAD_TIMEOUT_IN_MINUTES } =
    context.plan.spec.controlPlane.upgradeSettings;
  const siblings = (): readonly PodFacts[] => live.podsOf(workloadKeyOf(pod));
  const countReady = (): number => siblings().filter(({ ready }) => ready).length;
  const [before, departures] = [countReady(), new Departures(context)];
  const reason = await waitWhile(context, live, workloadTimeoutInMinutes * MINUTE, async () => {
    await context.safePoint();
    if (!siblings().some((each) => each.uid === pod.uid && isLive(each)))
      return countReady() < before ? `${workloadOf(pod)} has not come back` : undefined;
    const answer = await departures.evict(pod, { reason: FOR_NEW_CAS });
    return `pod ${podName(pod)} ${answer.accepted ? "is stopping" : `may not leave (${answer.reason})`}`;
  });
  if (reason)
    throw new Failure(
      "pod-not-restarted",
      `A pod must restart to read the new CAs, but ${reason}.`,
      `Fix ${workloadOf(pod)}`,
    );
}
