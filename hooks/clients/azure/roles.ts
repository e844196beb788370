import { nameOf } from "../../../model/azure/existing-resources";
import { type Assignment, type Permission, type Role, roleIdAt, subscriptionScopeOf } from "../../../model/azure/roles";
import { type ResourceManager, statusOf, unlessNotFound } from "./resource-manager";

const AUTHORIZATION_API = "2022-04-01";
const AUTHORIZATION = "providers/Microsoft.Authorization";

/** Reads who may do what. A resource group that does not exist yet is read as its subscription, which it inherits from. */
export interface RoleReader {
  /** The caller's own. */
  permissions(scope: string): Promise<Permission[]>;
  /** At, above and below the scope, and also through the principal's groups. */
  assignments(scope: string, principalId: string): Promise<Assignment[]>;
  role(scope: string, guid: string): Promise<Role | undefined>;
}

export class AzureRoleReader implements RoleReader {
  constructor(private readonly arm: ResourceManager) {}

  async permissions(scope: string): Promise<Permission[]> {
    try {
      return await atOrAbove(scope, (at) => this.arm.list(`${at}/${AUTHORIZATION}/permissions`, AUTHORIZATION_API));
    } catch (thrown) {
      // Any role at the scope would let the caller ask.
      if (statusOf(thrown) === 403) return [];
      throw thrown;
    }
  }

  async assignments(scope: string, principalId: string): Promise<Assignment[]> {
    const listed = await atOrAbove(scope, (at) => listAssignments(this.arm, at, principalId));
    return Promise.all(
      listed.map(async ({ id, properties }) => ({
        id,
        scope: properties.scope,
        role: await this.readRole(scope, nameOf(properties.roleDefinitionId)),
      })),
    );
  }

  role(scope: string, guid: string): Promise<Role | undefined> {
    return unlessNotFound(this.readRole(scope, guid));
  }

  private async readRole(scope: string, guid: string): Promise<Role> {
    type Definition = { properties: { roleName: string; permissions: Permission[] } };
    const { properties } = await atOrAbove(scope, (at) =>
      this.arm.get<Definition>(roleIdAt(at, guid), AUTHORIZATION_API),
    );
    return { guid: guid.toLowerCase(), name: properties.roleName, permissions: properties.permissions };
  }
}

interface ListedAssignment {
  readonly id: string;
  readonly properties: { readonly scope: string; readonly roleDefinitionId: string };
}

export function listAssignments(arm: ResourceManager, scope: string, principalId: string): Promise<ListedAssignment[]> {
  return arm.list(`${scope}/${AUTHORIZATION}/roleAssignments`, AUTHORIZATION_API, {
    $filter: `assignedTo('${principalId}')`,
  });
}

async function atOrAbove<T>(scope: string, read: (scope: string) => Promise<T>): Promise<T> {
  try {
    return await read(scope);
  } catch (thrown) {
    if ((Object(thrown) as { code?: string }).code !== "ResourceGroupNotFound") throw thrown;
    return read(subscriptionScopeOf(scope));
  }
}
