import { isWithin } from "../arm/ids";
import type { Store } from "../arm/store";
import { NODE_MANAGER, OWNER, type Principal } from "../tenant";
import { RoleAssignment } from "./role-assignment";
import type { Role } from "./roles";

export function mayManage(store: Store, principal: Principal, method: string, path: string): boolean {
  if (principal.objectId === OWNER.objectId) return true;
  const describesProvider = /^\/subscriptions\/[^/]+\/providers\/[^/]+$/i.test(path);
  if (method === "GET" && (principal.objectId === NODE_MANAGER.objectId || describesProvider)) return true;
  return rolesAt(store, principal, path).some((role) => role.manages(method, path));
}

/** Owning a subscription gives no right to the data in it. */
export function mayUseBlobs(store: Store, principal: Principal, method: string, containerId: string): boolean {
  const reads = method === "GET" || method === "HEAD";
  return rolesAt(store, principal, containerId).some(({ blobs }) => blobs === "write" || (blobs === "read" && reads));
}

function rolesAt(store: Store, principal: Principal, path: string): Role[] {
  return store
    .all(RoleAssignment)
    .filter(({ body, scope }) => body.properties.principalId === principal.objectId && isWithin(path, scope))
    .flatMap(({ role }) => role ?? []);
}
