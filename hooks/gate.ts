import { WORKER_BINDINGS } from "../model/boot/cluster-objects";
import { controlPlaneDrift, masterSlotDrift } from "../model/drift";
import { poolOfSlot } from "../model/names";
import type { ControlPlaneObservation } from "../model/observation";
import { keepingTickets, withStage } from "../model/record";
import { MINUTE } from "../model/time";
import type { PlanContext } from "./context";
import { Failure } from "./failure";
import { observeControlPlane } from "./observe";
import { changeRecord, readRecord } from "./records";
import { retireMaster } from "./retire-master";
import { waitWhile, watching } from "./wait";

/** Lets addons and pools go on only once each slot holds one healthy master at the target, and nothing else serves. */
export async function gate(context: PlanContext): Promise<void> {
  const { cloud, kubernetes, plan, progress } = context;
  const { controlPlane } = plan.spec;
  const record = await readRecord(context);
  await watching(context, async (live) => {
    const require = async (drift: (observed: ControlPlaneObservation) => string[]): Promise<void> => {
      const vms = await cloud.listVms();
      // Waiting cannot help a slot whose handover was skipped.
      const hopeful = masterSlotDrift(plan.spec, record, vms).length === 0;
      const within = hopeful ? controlPlane.upgradeSettings.readyTimeoutInMinutes * MINUTE : 0;
      const amiss = await waitWhile(
        context,
        live,
        within,
        async () => drift(await observeControlPlane(context, record, vms, live)).join("; ") || undefined,
      );
      if (amiss) throw new Failure("control-plane-not-ready", `The control plane is not as declared: ${amiss}.`);
    };
    const holders = Object.keys(plan.tickets).map((slot) => record.tickets[slot]?.machine);
    const surplus = (await cloud.listVms()).filter(({ name }) => !holders.includes(name));
    if (surplus.length > 0) {
      const holdersOnly = ({ masters }: ControlPlaneObservation): ControlPlaneObservation => ({
        masters: masters.filter(({ name }) => holders.includes(name)),
        members: [],
      });
      await require((observed) => controlPlaneDrift(plan.spec, record, holdersOnly(observed)));
    }
    for (const { name } of surplus.toReversed()) await retireMaster(context, live, name);
    await require((observed) => controlPlaneDrift(plan.spec, record, observed));
  });
  await Promise.all(WORKER_BINDINGS.map((binding) => kubernetes.apply(binding)));
  await changeRecord(context, (current) => ({
    ...withStage(
      keepingTickets(current, (slot) => slot in plan.tickets || poolOfSlot(slot) !== undefined),
      "gated",
    ),
    masterCount: controlPlane.count,
  }));
  progress.event(`every API server answers with ${controlPlane.kubernetesVersion}`);
}
