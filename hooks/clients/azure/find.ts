import { nameOf } from "../../../model/azure/existing-resources";
import { addressOf, ROLE_ASSIGNMENT_TYPE, type Sought } from "../../../model/azure/resource-ids";
import { type ResourceManager, unlessNotFound } from "./resource-manager";
import { listAssignments } from "./roles";

/** Returns the id of a declared resource, if Azure has it. */
export async function findInAzure(arm: ResourceManager, { type, inputs }: Sought): Promise<string | undefined> {
  if (type === ROLE_ASSIGNMENT_TYPE) return findAssignment(arm, inputs);
  const address = addressOf({ type, inputs: { subscriptionId: arm.address.subscriptionId, ...inputs } });
  return address && (await unlessNotFound(arm.get(address.id, address.apiVersion))) ? address.id : undefined;
}

// An assignment has a random name, and Azure allows only one for each scope, role and principal.
async function findAssignment(
  arm: ResourceManager,
  { scope = "", roleDefinitionId = "", principalId = "" }: Sought["inputs"],
): Promise<string | undefined> {
  const assignments = await listAssignments(arm, scope, principalId);
  const isSame = (a: string, b: string): boolean => a.toLowerCase() === b.toLowerCase();
  return assignments.find(
    ({ properties: own }) => isSame(own.scope, scope) && isSame(nameOf(own.roleDefinitionId), nameOf(roleDefinitionId)),
  )?.id;
}
