import { API_VERSIONS, requireApiVersion } from "../arm/api-versions";
import { ArmError, invalidParameter } from "../arm/errors";
import { groupIdOf, isWithin, nameOf, parseTarget, sameId, subscriptionOf } from "../arm/ids";
import type { ArmRequest } from "../arm/request";
import type { ResourceStore } from "../arm/resource";
import type { Reply } from "../http";
import { NODE_MANAGER, OWNER, type Principal, SECOND_SUBSCRIPTION_ID, SUBSCRIPTION_ID } from "../tenant";
import { linkedActionsOf } from "./linked-access";
import { RoleAssignment } from "./role-assignment";
import { findRole } from "./role-definition";
import { grants, type Role, ROLE_IDS, ROLES } from "./roles";

const VERBS: Readonly<Record<string, string>> = {
  GET: "read",
  HEAD: "read",
  PUT: "write",
  PATCH: "write",
  DELETE: "delete",
};
/** What docs/azure.md asks for where Baton creates the group, and peers with a vnet in another subscription. */
const OWNERS_ROLES: Readonly<Record<string, readonly string[]>> = {
  [SUBSCRIPTION_ID]: [ROLE_IDS.contributor, ROLE_IDS.userAccessAdministrator],
  [SECOND_SUBSCRIPTION_ID]: [ROLE_IDS.networkContributor],
};

/** `polledId` is the resource whose operation the request polls. Azure looks there for the right to poll. */
export function requireAccess(
  store: ResourceStore,
  principal: Principal,
  { method, path, body }: ArmRequest,
  polledId: string | undefined,
): void {
  const describesProvider = /^\/subscriptions\/[^/]+\/providers\/[^/]+$/i.test(path);
  if (method === "GET" && (principal.objectId === NODE_MANAGER.objectId || describesProvider)) return;
  const demand = (action: string, scope: string, code: string): void => {
    if (rolesAt(store, principal, scope).some((role) => grants(role, action))) return;
    throw new ArmError(403, code, `The client '${principal.clientId}' may not perform '${action}' over '${scope}'.`);
  };
  const { type, tail } = parseTarget(path);
  const action = [type, tail, VERBS[method] ?? "action"].filter(Boolean).join("/");
  // The groups of a subscription are its children, though their ids name no provider.
  demand(
    path.toLowerCase().includes("/providers/") ? action : action.replace("/", "/subscriptions/"),
    polledId ?? path,
    "AuthorizationFailed",
  );
  for (const { action, scope } of linkedActionsOf(type, body)) demand(action, scope, "LinkedAuthorizationFailed");
}

/** Not even a star among a role's actions gives a right to data, so Contributor has none. */
export function mayUseData(store: ResourceStore, principal: Principal, action: string, scope: string): boolean {
  return rolesAt(store, principal, scope).some(({ dataActions = [] }) => grants({ actions: dataActions }, action));
}

export function mayUseBlobs(store: ResourceStore, principal: Principal, method: string, containerId: string): boolean {
  const action = `Microsoft.Storage/storageAccounts/blobServices/containers/blobs/${VERBS[method] ?? "write"}`;
  return mayUseData(store, principal, action, containerId);
}

/** Anyone may ask what they themselves may do. */
export function serveOwnPermissions(
  store: ResourceStore,
  principal: Principal,
  { method, path, query }: ArmRequest,
): Reply | undefined {
  const scope = /^(.*)\/providers\/Microsoft\.Authorization\/permissions$/i.exec(path)?.[1];
  if (method !== "GET" || !scope) return undefined;
  requireApiVersion(query, API_VERSIONS.authorization);
  if (groupIdOf(scope)) store.addressed(scope);
  return { status: 200, body: { value: rolesAt(store, principal, scope).map(permissionOf) } };
}

/** A role's definition, as any scope shows it, or one principal's assignments at, above and below a scope. */
export function serveRoleReads(store: ResourceStore, { method, path, query }: ArmRequest): Reply | undefined {
  const { scope, type, tail } = parseTarget(path);
  const isRole = sameId(type, "Microsoft.Authorization/roleDefinitions");
  const filter = sameId(tail, "roleAssignments") ? query.get("$filter") : null;
  // At its own id, a custom role is an ordinary resource.
  if (method !== "GET" || (!isRole && !filter) || store.get(path)) return undefined;
  requireApiVersion(query, isRole ? API_VERSIONS.roleDefinitions : API_VERSIONS.authorization);
  if (groupIdOf(scope)) store.addressed(scope);
  if (isRole) return { status: 200, body: definitionOf(store, path) };
  const principalId = /^assignedTo\('([\w-]+)'\)$/.exec(filter ?? "")?.[1];
  if (!principalId) throw invalidParameter("$filter", "The sandbox filters assignments only by assignedTo.");
  const related = assignmentsOf(store, principalId).filter(
    (each) => isWithin(scope, each.scope) || isWithin(each.scope, scope),
  );
  return { status: 200, body: { value: related.map((each) => each.render()) } };
}

function definitionOf(store: ResourceStore, id: string): object {
  const role = findRole(store, id);
  if (!role) throw new ArmError(404, "RoleDefinitionDoesNotExist", `The role '${nameOf(id)}' does not exist.`);
  const { name: roleName, assignableScopes = ["/"] } = role;
  return { id, name: nameOf(id), properties: { roleName, assignableScopes, permissions: [permissionOf(role)] } };
}

function permissionOf({ actions, notActions = [], dataActions = [] }: Role): object {
  return { actions, notActions, dataActions, notDataActions: [] };
}

function assignmentsOf(store: ResourceStore, principalId: string): RoleAssignment[] {
  return store.all(RoleAssignment).filter(({ body }) => body.properties.principalId === principalId);
}

function rolesAt(store: ResourceStore, { objectId }: Principal, path: string): Role[] {
  const assigned = assignmentsOf(store, objectId).flatMap(({ scope, role }) =>
    role && isWithin(path, scope) ? [role] : [],
  );
  const standing = objectId === OWNER.objectId ? OWNERS_ROLES[subscriptionOf(path).toLowerCase()] : undefined;
  return [...(standing ?? []).flatMap((id) => ROLES[id] ?? []), ...assigned];
}
