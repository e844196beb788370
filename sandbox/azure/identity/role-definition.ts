import { z } from "zod";
import { API_VERSIONS } from "../arm/api-versions";
import { badRequest, conflict } from "../arm/errors";
import { groupIdOf, isWithin, nameOf, parseTarget, sameId } from "../arm/ids";
import { type Kind, Resource, type ResourceStore } from "../arm/resource";
import { childEnvelope, readOnly } from "../arm/schema";
import type { JsonObject } from "../json";
import { type Role, ROLES } from "./roles";

export const GUID = /^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/i;

const actions = z.array(z.string().regex(/^(\*|Microsoft\.\w+\/[\w*/]+|\*\/\w+)$/)).default([]);

const schema = z.strictObject({
  ...childEnvelope,
  properties: z.strictObject({
    roleName: z.string().min(1).max(512),
    description: z.string().max(2048).optional(),
    type: z.literal("CustomRole").default("CustomRole"),
    permissions: z.tuple([
      z.strictObject({ actions, notActions: actions, dataActions: actions, notDataActions: actions.pipe(z.tuple([])) }),
    ]),
    assignableScopes: z.array(z.string().startsWith("/subscriptions/")).min(1),
    createdOn: readOnly,
  }),
});
type DefinitionBody = z.infer<typeof schema>;

/** A custom role. Azure keeps it for the whole tenant, so it outlives every resource group. */
export class RoleDefinition extends Resource<DefinitionBody> {
  readonly kind: Kind = roleDefinitionKind;

  get role(): Role {
    const { roleName, permissions, assignableScopes } = this.body.properties;
    return { name: roleName, ...permissions[0], assignableScopes };
  }

  override admit(): void {
    const { roleName, assignableScopes } = this.body.properties;
    // Azure would answer with an id in the subscription, which the sandbox's provider does not follow.
    if (groupIdOf(this.id)) throw badRequest("InvalidScope", "The sandbox defines a role only at a subscription.");
    if (!assignableScopes.every((scope) => isWithin(scope, parseTarget(this.id).scope)))
      throw badRequest("InvalidScope", "The sandbox defines a role only for the subscription that holds it.");
    const others = this.cloud.store.all(RoleDefinition).filter((other) => other !== this);
    if ([...others.map(({ role }) => role), ...Object.values(ROLES)].some(({ name }) => sameId(name, roleName)))
      throw conflict(
        "RoleDefinitionWithSameNameExists",
        `A role named '${roleName}' already exists in this directory.`,
      );
  }

  protected override computed(): JsonObject {
    return { provisioningState: undefined, createdOn: this.createdAt };
  }
}

export const roleDefinitionKind: Kind<DefinitionBody> = {
  type: "Microsoft.Authorization/roleDefinitions",
  apiVersions: API_VERSIONS.roleDefinitions,
  schema,
  namePattern: GUID,
  inUseCode: "RoleDefinitionHasAssignments",
  create: (cloud, id, body) => new RoleDefinition(cloud, id, body),
};

/** Only the GUID at the end of a role's id counts. */
export function findDefinition(store: ResourceStore, id: string): RoleDefinition | undefined {
  return store.all(RoleDefinition).find(({ name }) => sameId(name, nameOf(id)));
}

export function findRole(store: ResourceStore, id: string): Role | undefined {
  return ROLES[nameOf(id).toLowerCase()] ?? findDefinition(store, id)?.role;
}
