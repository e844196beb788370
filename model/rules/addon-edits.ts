// An edit that someone made to an addon is kept while Baton has nothing new to write to that object. Otherwise the update
// is refused.
import { Document } from "yaml";
import { type AddonInventory, RELEASE, type TouchedObject } from "../impact/addon-edits";
import { waiverFor } from "../spec/waivers";
import type { Handling, Handlings } from "../stored/declared-addons";
import { buildsMachines, type Change } from "../update/machine-changes";
import { someOf } from "../util/text";
import { type Loss, lossesOf } from "./addon-lines";
import { type LiveRule, type Violation, violationBy } from "./rule";

export const addonEdited: LiveRule<"addons"> = {
  name: "addon-edited",
  description: "The update overwrites no edit that someone made to an addon in the cluster.",
  severity: "error",
  needs: ["addons"],
  // After a refresh the engine writes although the plan is up to date.
  applies: ({ observation }) => observation !== undefined,
  guardsIrreversibleStep: () => true,
  check: (change, { addons }) => ({
    summary: "none overwritten",
    gaps: addons.gaps,
    violations: violationsOf(
      change,
      addons.items.filter((object) => isOverwritten(object, change)),
      "This update would undo that.",
    ),
  }),
};

export const addonEditKept: LiveRule<"addons"> = {
  name: "addon-edit-kept",
  description: "No addon holds an edit that will stop its next change.",
  severity: "warning",
  needs: ["addons"],
  applies: addonEdited.applies,
  check: (change, { addons }) => ({
    summary: "none",
    violations: violationsOf(
      change,
      addons.items.filter((object) => !isOverwritten(object, change)),
      "Baton leaves the object as it is for now, and will refuse the next change to it.",
    ),
  }),
};

/** Makes the engine do what the rules have said. */
export function handlingsOf(change: Change, { items, unread, counts = {} }: AddonInventory): Handlings {
  const handlingOf = (object: TouchedObject): Handling => {
    const hasLosses = lossesOf(object, change).length > 0;
    const isLeftAlone = hasLosses ? !isOverwritten(object, change) : object.isWritten === "no" && !object.isToAdopt;
    if (isLeftAlone) return { ignore: ["*"] };
    return { ignore: object.isAutoscaled ? ["spec.replicas"] : [], forceOver: object.conflictsAt };
  };
  return Object.fromEntries([
    ...unread.map((id): [string, Handling] => [id, { ignore: ["*"] }]),
    ...Object.entries(counts).map(([id, replicas]): [string, Handling] => [id, { ignore: [], replicas }]),
    // A ConfigMap of a built-in addon is never written twice. Its entry may be that of the one that it supersedes.
    ...items
      .filter(({ isOfChart, isBuiltIn, kind }) => !isOfChart && !(isBuiltIn && kind === "ConfigMap"))
      .map((object): [string, Handling] => [object.id, handlingOf(object)]),
  ]);
}

function isOverwritten(object: TouchedObject, change: Change): boolean {
  const { isWritten, isBuiltIn, edits } = object;
  const waiver = waiverFor(addonEdited.name, targetOf(object), change.spec, change.observation?.observedAt ?? 0);
  if (isWritten === "yes" || waiver) return true;
  // An edit must not hold up a repair or a scale-out that has nothing to do with it.
  const [before, version] = [change.plan.running?.apiServerVersions, change.spec.controlPlane.kubernetesVersion];
  if (buildsMachines(change) && before?.every((each) => each === version)) return false;
  // No update succeeds while a built-in addon runs another image.
  return isWritten === "only-to-undo" || (isBuiltIn && edits.some(({ path }) => path.endsWith("].image")));
}

function targetOf({ kind, name }: TouchedObject): string {
  return `${kind}/${name}`;
}

function violationsOf(change: Change, objects: readonly TouchedObject[], effect: string): Required<Violation>[] {
  return objects.flatMap((object) => {
    const losses = lossesOf(object, change);
    if (losses.length === 0) return [];
    const named = losses.map(({ what, manager }) => `${what} (${manager ? `by ${manager}` : "removed"})`);
    const found = `The ${object.kind} ${object.name} was changed in the cluster: ${someOf(named, 6)}.`;
    return violationBy(
      targetOf(object),
      `${found} ${effect} ${remedyFor(object, losses)}To give the edit up, undo it, or waive addon-edited.`,
      object.isBuiltIn ? "" : `baton:addons.${object.addon}`,
    );
  });
}

function remedyFor({ addon, kind, isBuiltIn, isOfChart }: TouchedObject, losses: readonly Loss[]): string {
  if (isOfChart && kind === RELEASE) return `To keep it, set the same in baton:addons.${addon}.values. `;
  if (isOfChart)
    return `To keep it, set it in baton:addons.${addon}.values, and waive addon-edited, as Baton cannot tell what a value sets. `;
  if (!isBuiltIn) return `To keep it, make the same change in the files of baton:addons.${addon}.manifests. `;
  const lines = new Document({}, { compat: "yaml-1.1" });
  for (const { line } of losses) if (line) lines.setIn(line[0], lines.createNode(line[1]));
  const keyless = losses.filter(({ line, advice }) => !line && !advice).map(({ what }) => what);
  const text = lines.toString({ lineWidth: 0 }).replace(/^(?=.)/gm, "  ");
  return [
    keyless.length > 0 ? `The stack file has no key for ${someOf(keyless)}. ` : "",
    ...new Set(losses.map(({ advice }) => (advice ? `${advice} ` : ""))),
    losses.some(({ line }) => line) ? `To keep the edit, add this to the stack file:\n${text}` : "",
  ].join("");
}
