import { API_VERSIONS, requireApiVersion } from "../arm/api-versions";
import { ArmError, invalidParameter } from "../arm/errors";
import { groupIdOf, isWithin, nameOf, parseTarget, sameId, subscriptionOf } from "../arm/ids";
import type { ArmRequest } from "../arm/request";
import type { ResourceStore } from "../arm/resource";
import type { Reply } from "../http";
import { NODE_MANAGER, OWNER, type Principal, SECOND_SUBSCRIPTION_ID, SUBSCRIPTION_ID } from "../tenant";
import { linkedActionsOf } from "./linked-access";
import { RoleAssignment } from "./role-assignment";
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
  [SUBSCRIPTION_ID]: [ROLE_IDS.contributor, ROLE_IDS.accessAdministrator],
  [SECOND_SUBSCRIPTION_ID]: [ROLE_IDS.networkContributor],
};

export function requireAccess(
  store: ResourceStore,
  principal: Principal,
  { method, body }: ArmRequest,
  path: string,
): void {
  const describesProvider = /^\/subscriptions\/[^/]+\/providers\/[^/]+$/i.test(path);
  if (method === "GET" && (principal.objectId === NODE_MANAGER.objectId || describesProvider)) return;
  const demand = (action: string, scope: string, code: string): void => {
    if (rolesAt(store, principal, scope).some((role) => grants(role, action))) return;
    throw new ArmError(403, code, `The client '${principal.clientId}' may not perform '${action}' over '${scope}'.`);
  };
  const { type, tail } = parseTarget(path);
  demand([type, tail, VERBS[method] ?? "action"].filter(Boolean).join("/"), path, "AuthorizationFailed");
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
  if (method !== "GET" || !scope || !groupIdOf(scope)) return undefined;
  requireApiVersion(query, API_VERSIONS.authorization);
  store.addressed(scope);
  return { status: 200, body: { value: rolesAt(store, principal, scope).map(permissionOf) } };
}

/** A role's definition, or one principal's assignments at, above and below a scope. */
export function serveRoleReads(store: ResourceStore, { method, path, query }: ArmRequest): Reply | undefined {
  const { scope, type, tail } = parseTarget(path);
  const role = sameId(type, "Microsoft.Authorization/roleDefinitions") ? ROLES[nameOf(path)] : undefined;
  const filter = sameId(tail, "roleAssignments") ? query.get("$filter") : null;
  if (method !== "GET" || (!role && !filter)) return undefined;
  requireApiVersion(query, API_VERSIONS.authorization);
  if (groupIdOf(scope)) store.addressed(scope);
  if (role) return { status: 200, body: { id: path, properties: { permissions: [permissionOf(role)] } } };
  const principalId = /^assignedTo\('([\w-]+)'\)$/.exec(filter ?? "")?.[1];
  if (!principalId) throw invalidParameter("$filter", "The sandbox filters assignments only by assignedTo.");
  const related = assignmentsOf(store, principalId).filter(
    (each) => isWithin(scope, each.scope) || isWithin(each.scope, scope),
  );
  return { status: 200, body: { value: related.map((each) => each.render()) } };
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
