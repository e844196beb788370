import { kubeadmConfigMaps, kubeconfigBinding, WORKER_BINDINGS } from "../../model/boot/cluster-objects";
import { issuerDocuments } from "../../model/boot/issuer-documents";
import { readerObjects } from "../../model/reader/role";
import { attached } from "../../model/spec/attachments";
import { describeVersion, masterSlotsOf } from "../../model/spec/cluster-spec";
import { poolOfSlot } from "../../model/spec/names";
import { issuerUrlOf } from "../../model/spec/workload-identity";
import { bindingOf, type ClusterRecord, keepingSlotBindings, withStage } from "../../model/stored/record";
import { controlPlaneDrift, masterSlotDrift } from "../../model/update/drift";
import type { ControlPlaneObservation } from "../../model/update/observation";
import { NOT_SEEN } from "../../model/util/seen";
import { MINUTE } from "../../model/util/time";
import type { LiveWorkloads } from "../clients/kubernetes/informer";
import type { PlanContext } from "../common/context";
import { expectedVms, listVms } from "../common/machines";
import { observeControlPlane, recentVms } from "../common/observe";
import { changeHeldRecord, readRecord } from "../common/record";
import { waitWhile } from "../common/wait";
import { removeMaster } from "../control-plane/remove-master";
import { serveKeys } from "../control-plane/serve-keys";
import { enterStep } from "../journal/step";
import { withEvictions } from "../drain/undo";
import { Failure } from "../support/failure";

/**
 * The `gate` hook. It lets addons and pools continue only once each control plane slot holds one healthy node at the
 * target version, and no other control plane node is left.
 */
export async function controlPlaneReady(context: PlanContext): Promise<void> {
  const { apiAddress, kubernetes, plan, progress, target } = context;
  const { controlPlane } = plan.spec;
  const record = await readRecord(context);
  await withEvictions(context, async (evictions) => {
    const { live } = evictions;
    const holders = masterSlotsOf(plan.spec).map((slot) => bindingOf(record, slot)?.machine);
    const surplus = (await listVms(context, expectedVms(record, live.nodes.values()))).filter(
      ({ name }) => !holders.includes(name),
    );
    if (surplus.length > 0) {
      await requireNoDrift(context, live, record, (observed) => ({
        ...observed,
        masters: observed.masters.filter(({ name }) => holders.includes(name)),
        successors: [],
        members: NOT_SEEN,
      }));
    }
    for (const { name } of surplus.toReversed()) await removeMaster(context, evictions, name);
    // The node addons come next, and may be what mends a node. So this check must not wait for them.
    await requireNoDrift(context, live, { ...record, hasNodeAddons: false }, (observed) => observed);
  });
  // The node addons read kubeadm's ConfigMaps, which an earlier release or an undone edit may have written last.
  const setting = {
    spec: attached(plan.spec, context.attachments),
    apiAddress,
    cloud: target.cloud,
    issuerUrl: issuerUrlOf(target),
  };
  const objects = [
    ...kubeadmConfigMaps(setting),
    ...WORKER_BINDINGS,
    kubeconfigBinding(plan.spec),
    ...readerObjects(plan.spec),
  ];
  await Promise.all(objects.map((object) => kubernetes.apply(object)));
  if (plan.spec.workloadIdentity) await publishIssuer(context);
  await serveKeys(context, record);
  await changeHeldRecord(context, (current) => ({
    ...withStage(
      keepingSlotBindings(current, (slot) => slot in plan.tickets || poolOfSlot(slot) !== undefined),
      "gated",
    ),
    masterCount: controlPlane.count,
    hasShrunkInRestore: undefined,
  }));
  const isMixed = plan.spec.stage?.addonsVersion !== undefined;
  progress.note(`every API server answers${isMixed ? "" : ` with ${describeVersion(controlPlane)}`}`);
  enterStep(context, ["node addons"]);
}

// A key is trusted for one update before it signs, so it is published before any token needs it.
async function publishIssuer({ issuerStore, keys, progress, target }: PlanContext): Promise<void> {
  const url = issuerUrlOf(target);
  if (await issuerStore.publish(issuerDocuments(url, keys.serviceAccountKeys)))
    return progress.note(`published the issuer ${url}`);
  // This must not stop a repair, which cannot create the account.
  progress.warn(
    `the storage account of the issuer ${url} is gone, so pods cannot sign in to Azure. ` +
      "Run pulumi refresh, and then an update that changes something, such as a tag",
  );
}

async function requireNoDrift(
  context: PlanContext,
  live: LiveWorkloads,
  record: ClusterRecord,
  narrow: (observed: ControlPlaneObservation) => ControlPlaneObservation,
): Promise<void> {
  const { spec } = context.plan;
  const vms = recentVms(context, expectedVms(record));
  const failure = (drift: string): Failure =>
    new Failure("control-plane-not-ready", `The control plane is not as declared: ${drift}.`);
  // A machine that was marked for replacement after this plan began is left for the next plan.
  const judged = { ...record, condemned: [] };
  const pendingReason = await waitWhile(
    context,
    live,
    spec.controlPlane.upgradeSettings.readyTimeoutInMinutes * MINUTE,
    async () => {
      const observed = narrow(await observeControlPlane(context, record, await vms(), live));
      const drift = controlPlaneDrift(spec, judged, observed).join("; ");
      // Waiting cannot help a broken node, or a slot whose replacement was skipped.
      const isHopeless =
        masterSlotDrift(spec, record, observed.masters).length > 0 ||
        observed.masters.some(({ health }) => health.state === "broken");
      if (isHopeless) throw failure(drift);
      return drift || undefined;
    },
  );
  if (pendingReason) throw failure(pendingReason);
}
