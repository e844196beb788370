// Azure's roles: what one allows, and where an assignment of it holds.

export interface Permission {
  readonly actions?: readonly string[];
  readonly notActions?: readonly string[];
}

export interface Role {
  /** The GUID at the end of its id, in lower case. What comes before depends on where it was read. */
  readonly guid: string;
  readonly name: string;
  readonly permissions: readonly Permission[];
}

export interface Assignment {
  readonly id: string;
  readonly scope: string;
  readonly role: Role;
}

export function roleIdAt(scope: string, guid: string): string {
  return `${scope}/providers/Microsoft.Authorization/roleDefinitions/${guid}`;
}

export function subscriptionScopeOf(id: string): string {
  return id.split("/").slice(0, 3).join("/");
}

/** A management group's id is no prefix of a resource's. But Azure lists only assignments on those that are above it. */
export function reaches({ scope }: Pick<Assignment, "scope">, id: string): boolean {
  return !scope.startsWith("/subscriptions/") || `${id}/`.toLowerCase().startsWith(`${scope}/`.toLowerCase());
}

export function isAssignedAt(assignments: readonly Assignment[], guid: string | undefined, scope: string): boolean {
  return assignments.some((each) => each.role.guid === guid && each.scope.toLowerCase() === scope.toLowerCase());
}

export function permissionsAt(assignments: readonly Assignment[], id: string): Permission[] {
  return assignments.filter((each) => reaches(each, id)).flatMap(({ role }) => role.permissions);
}

export function allows(permissions: readonly Permission[], action: string): boolean {
  // Built-in roles also put a star between two slashes where it stands for nothing.
  const covers = (pattern: string): boolean =>
    new RegExp(
      `^${pattern.replace(/[^\w*/]/g, "\\$&").replace(/\/\*\/|\*/g, (star) => (star === "*" ? ".*" : "/(.*/)?"))}$`,
      "i",
    ).test(action);
  return permissions.some(({ actions = [], notActions = [] }) => actions.some(covers) && !notActions.some(covers));
}
