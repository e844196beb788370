// Rules on who may do what in Azure.
import { groupOf, keyOfExisting, nameOf, subscriptionOf } from "../azure/existing-resources";
import { allows, type Assignment, isAssignedAt, reaches } from "../azure/roles";
import type { Inventory } from "../impact/inventory";
import { type ClusterSpec, existingIdsOf } from "../spec/cluster-spec";
import { neededActionsOf } from "../spec/control-plane-role";
import { storageAccountNameOf } from "../spec/names";
import { DEFINE, type RequiredRole } from "../spec/required-roles";
import { buildsMachines } from "../update/machine-changes";
import { quote } from "../util/finding";
import { counted, groupBy, someOf } from "../util/text";
import { type LiveRule, type Verdict, violationBy } from "./rule";

const ROLE_KEY = keyOfExisting("controlPlaneRoleId");
const EXAMPLE = "examples/control-plane-role.json in Baton's package";
const CONTRIBUTOR = "b24988ac-6180-42a0-ab88-20f7382dd24c";

export const missingRole: LiveRule<"rights"> = {
  name: "missing-role",
  description:
    "The identity that runs the update, and the control plane's identity, have their roles on your existing " +
    "resources.",
  severity: "error",
  needs: ["rights"],
  // The cloud provider needs its roles all the time, and no update fails for the lack of them.
  applies: (change) =>
    buildsMachines(change)
      ? change.spec.lent !== undefined
      : existingIdsOf(change.spec).controlPlaneIdentityId !== undefined,
  check: (change, { rights }) => {
    const judged = rights.items.filter(({ principalId }) => principalId !== undefined || buildsMachines(change));
    return {
      summary: `checked ${counted(judged.length, "permission")}`,
      gaps: rights.gaps,
      violations: lacksIn(judged),
    };
  },
};

export const controlPlaneRole: LiveRule<"roles" | "rightsToGrant" | "existing"> = {
  name: "control-plane-role",
  description: "The update can give the control plane's identity a role with the actions that the cluster needs.",
  severity: "error",
  needs: ["roles", "rightsToGrant", "existing"],
  // A repair's targets leave the role out.
  applies: ({ spec, purpose }) => !existingIdsOf(spec).controlPlaneIdentityId && purpose !== "repair",
  check: ({ spec }, { roles, rightsToGrant, existing }) => {
    const { controlPlaneRoleId } = existingIdsOf(spec);
    const lacking = neededActionsOf(spec, existing, roles.groupId)
      .map(({ action }) => action)
      .filter((action) => !allows(roles.role?.permissions ?? [], action));
    const fault = roles.role
      ? `that role lacks ${someOf(lacking)}. Add what it lacks of ${EXAMPLE}.`
      : `there is no such role for ${roles.groupId}. Correct the id, or the role's assignable scopes.`;
    const message = `${ROLE_KEY} is ${quote(controlPlaneRoleId)}, but ${fault}`;
    const ofRole = controlPlaneRoleId && lacking.length > 0 ? [violationBy("actions", message, ROLE_KEY)] : [];
    return {
      summary: rightsToGrant.items.length > 0 ? "this update may grant it" : "granted",
      gaps: rightsToGrant.gaps,
      violations: [...ofRole, ...lacksIn(rightsToGrant.items)],
    };
  },
};

function lacksIn(rights: Inventory["rights"]["items"]): Verdict["violations"] {
  const missing = groupBy(
    rights.filter(({ isHeld }) => !isHeld),
    ({ principalId, scope, role }) => `${principalId} ${scope} ${role}`,
  );
  return [...missing.values()].map((needs) => {
    const [{ principalId, scope }] = needs;
    const who = principalId ? `The control plane's identity (${principalId})` : "The identity that runs this update";
    const actions = someOf(needs.map(({ action }) => action));
    return violationBy(scope, `${who} lacks ${actions} on ${scope}. ${remedyFor(needs[0])}`);
  });
}

function remedyFor({ action, role }: RequiredRole): string {
  if (!role) return `Grant it a role with the actions of ${EXAMPLE} there.`;
  if (action !== DEFINE.action) return `Grant it the role ${role} there.`;
  return (
    "It needs that to define a narrow role for the control plane. Have an administrator create the role from " +
    `${EXAMPLE}, and set ${ROLE_KEY}. Or run this update with the role ${role} there.`
  );
}

/** The ways to a machine's keys or to the snapshots, each with the actions that open it. */
const POWERS = [
  { what: "list the storage account's keys", on: "account", actions: ["listKeys/action"] },
  { what: "use Run Command", on: "vm", actions: ["runCommand/action", "runCommands/write"] },
  {
    what: "use Run Command",
    on: "scaleSet",
    actions: ["virtualMachines/runCommand/action", "virtualMachines/runCommands/write"],
  },
  { what: "rewrite the control plane's VMs", on: "vm", actions: ["write", "extensions/write"] },
] as const;

const TYPES = {
  account: "Microsoft.Storage/storageAccounts",
  vm: "Microsoft.Compute/virtualMachines",
  scaleSet: "Microsoft.Compute/virtualMachineScaleSets",
};

export const broadRole: LiveRule<"roles"> = {
  name: "broad-role",
  description: "The control plane's identity can neither list the storage account's keys nor run code on a machine.",
  severity: "warning",
  needs: ["roles"],
  applies: ({ purpose }) => purpose !== "repair",
  check: ({ spec }, { roles: { groupId, assignments, role } }) => {
    // Earlier releases granted Contributor. To delete it before this update has replaced it would leave no role at all.
    const isAboutToGo = (assignment: Assignment): boolean =>
      !existingIdsOf(spec).controlPlaneIdentityId &&
      !isAssignedAt(assignments, role?.guid, groupId) &&
      isAssignedAt([assignment], CONTRIBUTOR, groupId);
    const violations = assignments.flatMap((assignment) => {
      const powers = isAboutToGo(assignment) ? [] : powersOf(assignment, spec, groupId);
      const remedy = isAssignedAt([assignment], role?.guid, groupId)
        ? `Set ${ROLE_KEY} to a role such as ${EXAMPLE}.`
        : `Once it has a role such as ${EXAMPLE}, run az role assignment delete --ids ${assignment.id}`;
      const message =
        `The role ${assignment.role.name} on ${assignment.scope} lets the control plane's identity ` +
        `${powers.join(", and ")}. So can each pod with hostNetwork on a control plane node. ${remedy}`;
      return powers.length > 0 ? [violationBy(nameOf(assignment.id), message)] : [];
    });
    return { summary: `checked ${counted(assignments.length, "role assignment")}`, violations };
  },
};

function powersOf(assignment: Assignment, { clusterName }: ClusterSpec, groupId: string): string[] {
  const address = { subscriptionId: subscriptionOf(groupId), resourceGroupName: groupOf(groupId), clusterName };
  const held = POWERS.filter(({ on, actions }) => {
    // A role on one machine counts, whichever it is. One on another storage account is the user's own affair.
    const name = on === "account" ? storageAccountNameOf(address) : (assignment.scope.split("/")[8] ?? "");
    return (
      reaches(assignment, `${groupId}/providers/${TYPES[on]}/${name}`) &&
      actions.some((action) => allows(assignment.role.permissions, `${TYPES[on]}/${action}`))
    );
  });
  return [...new Set(held.map(({ what }) => what))];
}
