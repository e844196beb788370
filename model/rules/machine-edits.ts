// Hand edits that an update would undo. Each kind has a rule that refuses, and one that warns: a refusal must not hold up
// a repair or a scale-out, nor rest on a guess.
import { STATIC_PODS } from "../kubernetes/static-pods";
import { editsOfConfigMap } from "../impact/edits/config-maps";
import { type Edit, knownSpecsOf, type Replaced, replacedIn, replacesWorkingMaster } from "../impact/edits/edit";
import { editsOfNode } from "../impact/edits/nodes";
import { editsOfPod } from "../impact/edits/static-pods";
import type { ControlPlaneInventory, WorkloadInventory } from "../impact/inventory";
import { type Change, groupsOf } from "../update/machine-changes";
import { groupBy, someOf } from "../util/text";
import { type LiveRule, type Verdict, violationBy } from "./rule";

const isWorking = ({ isRepair }: Replaced): boolean => !isRepair;
const mastersOf = (change: Change): Replaced[] => replacedIn(change, [change.controlPlane]);
const machinesOf = (change: Change): Replaced[] => replacedIn(change, groupsOf(change));

export const controlPlaneEdited: LiveRule<"controlPlane"> = {
  name: "control-plane-edited",
  description:
    "No control plane node that is replaced has a hand edit of its static pods that its successor would lack.",
  severity: "error",
  needs: ["controlPlane"],
  applies: replacesWorkingMaster,
  guardsIrreversibleStep: () => true,
  check: (change, { controlPlane }) => {
    const masters = mastersOf(change).filter(isWorking);
    const edits = [...podEdits(change, masters, controlPlane), ...configMapEdits(change, controlPlane)];
    return { summary: "no hand edit is lost", violations: violationsOf(edits, UNDO_OR_WAIVE) };
  },
};

export const controlPlaneEditLost: LiveRule<"controlPlane"> = {
  name: "control-plane-edit-lost",
  description: "No hand edit of the control plane is lost in a repair, or in an update that leaves its nodes alone.",
  severity: "warning",
  needs: ["controlPlane"],
  applies: ({ observation, isUpToDate }) => observation !== undefined && !isUpToDate,
  check: (change, { controlPlane }) => {
    const masters = mastersOf(change);
    const edits = [
      ...podEdits(
        change,
        masters.filter(({ isRepair }) => isRepair),
        controlPlane,
      ),
      ...(masters.some(isWorking) ? [] : configMapEdits(change, controlPlane)),
    ];
    // An update that was killed may have stopped these pods, so their absence refuses nothing.
    const unseen = masters.filter(isWorking).flatMap(({ name }) => {
      const seen = controlPlane.mirrorPods.filter(({ node }) => node === name).map(({ program }) => program);
      const missing = STATIC_PODS.filter((program) => !seen.includes(program));
      return missing.length > 0 ? `${name} has no mirror pod of ${missing.join(", ")}` : [];
    });
    const gaps = [...unseen, ...unknownBuilds(masters, "flags and volumes")];
    return { summary: "no hand edit is lost", violations: violationsOf(edits, ""), gaps };
  },
};

export const nodeEdited: LiveRule<"workloads"> = {
  name: "node-edited",
  description: "No Node that is replaced has a hand edit of its labels or taints that its successor would lack.",
  severity: "error",
  needs: ["workloads"],
  applies: (change) => machinesOf(change).some(isWorking),
  guardsIrreversibleStep: () => true,
  check: (change, { workloads }) => {
    const edits = nodeEdits(change, machinesOf(change).filter(isWorking), workloads).filter(({ doubt }) => !doubt);
    return { summary: "no hand edit is lost", violations: violationsOf(edits, UNDO_OR_WAIVE) };
  },
};

export const nodeEditLost: LiveRule<"workloads"> = {
  name: "node-edit-lost",
  description: "No label or taint is lost in a repair, and none that either a person or a program may have written.",
  severity: "warning",
  needs: ["workloads"],
  applies: (change) => machinesOf(change).length > 0,
  check: (change, { workloads }) => {
    const machines = machinesOf(change);
    const repaired = new Set(machines.filter(({ isRepair }) => isRepair).map(({ name }) => name));
    const edits = nodeEdits(change, machines, workloads).filter(
      ({ doubt, machine = "" }) => doubt ?? repaired.has(machine),
    );
    const workers = replacedIn(change, change.pools);
    return {
      summary: "no hand edit is lost",
      violations: violationsOf(edits, ""),
      gaps: unknownBuilds(workers, "taints"),
    };
  },
};

function podEdits(
  { spec, record }: Change,
  masters: readonly Replaced[],
  { mirrorPods }: ControlPlaneInventory,
): Edit[] {
  return masters.flatMap((master) =>
    mirrorPods
      .filter(({ node }) => node === master.name)
      .flatMap((pod) => editsOfPod(pod, master, spec, record?.apiAddress ?? "")),
  );
}

function configMapEdits(change: Change, { configMaps }: ControlPlaneInventory): Edit[] {
  const { spec, record } = change;
  return configMaps.flatMap((each) => editsOfConfigMap(each, knownSpecsOf(change), spec, record?.apiAddress ?? ""));
}

function nodeEdits({ spec }: Change, machines: readonly Replaced[], { nodes }: WorkloadInventory): Edit[] {
  const byName = new Map(nodes.map((node) => [node.name, node]));
  return machines.flatMap((machine) => {
    const node = byName.get(machine.name);
    return node ? editsOfNode(node, machine, spec) : [];
  });
}

function unknownBuilds(machines: readonly Replaced[], what: string): string[] {
  const names = machines.filter(({ builtFrom }) => !builtFrom).map(({ name }) => name);
  const gap = `the settings that built ${someOf(names)} are no longer recorded, so not all ${what} were compared`;
  return names.length > 0 ? [gap] : [];
}

const UNDO_OR_WAIVE = " To let it go, undo the edit or waive this rule.";

/** One for each target, however many machines have it. */
function violationsOf(edits: readonly Edit[], ending: string): Verdict["violations"] {
  return [...groupBy(edits, ({ target }) => target)].map(([target, same]) => {
    const forms = [...groupBy(same, ({ what }) => what).values()];
    const [{ what, doubt }] = same;
    const machines = (forms[0] ?? []).flatMap(({ machine }) => machine ?? []);
    const elsewhere = same.filter((edit) => edit.what !== what).flatMap(({ machine }) => machine ?? []);
    const where =
      (machines.length > 0 ? ` on ${someOf(machines)}` : "") +
      (elsewhere.length > 0 ? `, and edited in another way on ${someOf(elsewhere)}` : "");
    const found = doubt
      ? `${what}${where}. ${doubt}. If not, this update undoes a hand edit.`
      : `${what} by hand${where}. This update would undo that.`;
    const path = same.map(({ keeping }) => ("path" in keeping ? keeping.path : "")).find(Boolean);
    return violationBy(target, `${found} ${remedyOf(same)}${ending}`, path);
  });
}

function remedyOf(edits: readonly Edit[]): string {
  const offers = edits.flatMap(({ keeping }) => ("path" in keeping ? keeping : []));
  const byKey = [...groupBy(offers, ({ path }) => path).values()];
  const agreed = byKey.filter((same) => same.every(({ step }) => step === same[0].step));
  const reasons = new Set(edits.flatMap(({ keeping }) => ("whyNot" in keeping ? keeping.whyNot : [])));
  if (agreed.length < byKey.length) reasons.add("it differs between machines that share their settings");
  const steps = agreed.map(([{ step }]) => step).join(", and ");
  const reach = agreed.some(([{ path }]) => path.startsWith("baton:nodePools"))
    ? " That holds for the whole pool."
    : "";
  const refusal = `No key of the stack file can keep it${steps && " elsewhere"}: ${[...reasons].join(", and ")}.`;
  return [...(steps ? [`To keep it, ${steps}.${reach}`] : []), ...(reasons.size > 0 ? [refusal] : [])].join(" ");
}
