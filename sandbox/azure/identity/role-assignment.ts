import { z } from "zod";
import { API_VERSIONS } from "../arm/api-versions";
import { badRequest, conflict } from "../arm/errors";
import { isWithin, nameOf, parseTarget, sameId } from "../arm/ids";
import { Resource, type Kind } from "../arm/resource";
import { childEnvelope, readOnly } from "../arm/schema";
import type { JsonObject } from "../json";
import { OWNER } from "../tenant";
import { findDefinition, findRole, GUID } from "./role-definition";
import type { Role } from "./roles";
import { UserIdentity } from "./user-identity";

/** How long a new identity stays unknown to the directory's other replicas. */
const REPLICATION_MS = 60_000;

const schema = z.strictObject({
  ...childEnvelope,
  properties: z.strictObject({
    roleDefinitionId: z.string().regex(/\/providers\/Microsoft\.Authorization\/roleDefinitions\/[^/]+$/i),
    principalId: z.guid(),
    principalType: z.enum(["User", "Group", "ServicePrincipal"]).optional(),
    description: z.string().optional(),
    scope: readOnly,
    createdOn: readOnly,
  }),
});
type AssignmentBody = z.infer<typeof schema>;

export class RoleAssignment extends Resource<AssignmentBody> {
  readonly kind: Kind = roleAssignmentKind;
  readonly scope = parseTarget(this.id).scope;

  get role(): Role | undefined {
    return findRole(this.cloud.store, this.body.properties.roleDefinitionId);
  }

  override references(): (string | undefined)[] {
    return [findDefinition(this.cloud.store, this.body.properties.roleDefinitionId)?.id];
  }

  override admit(previous: AssignmentBody | undefined): void {
    const { principalId, roleDefinitionId } = this.body.properties;
    const isAssignable = this.role?.assignableScopes?.some((scope) => isWithin(this.scope, scope)) ?? true;
    if (!this.role || !isAssignable)
      throw badRequest("RoleDefinitionDoesNotExist", `The role '${roleDefinitionId}' does not exist.`);
    const before = previous?.properties ?? this.body.properties;
    if (before.principalId !== principalId || !sameId(nameOf(before.roleDefinitionId), nameOf(roleDefinitionId))) {
      throw badRequest("RoleAssignmentUpdateNotPermitted", "The principal and the role cannot be updated.");
    }
    this.requirePrincipal();
    const twin = this.cloud.store
      .all(RoleAssignment, this.scope)
      .filter((other) => other !== this && other.role?.name === this.role?.name && sameId(other.scope, this.scope))
      .some((other) => other.body.properties.principalId === principalId);
    if (twin) throw conflict("RoleAssignmentExists", "The role assignment already exists.");
  }

  protected override computed(): JsonObject {
    return { provisioningState: undefined, scope: this.scope, createdOn: this.createdAt };
  }

  private requirePrincipal(): void {
    const { principalId, principalType } = this.body.properties;
    const identity = this.cloud.store.all(UserIdentity).find(({ principal }) => principal.objectId === principalId);
    if (principalType === "ServicePrincipal") return;
    const replicated = identity && this.cloud.now() - Date.parse(identity.createdAt) > REPLICATION_MS;
    if (principalId !== OWNER.objectId && !replicated) {
      throw badRequest("PrincipalNotFound", `Principal ${principalId} does not exist. If it is new, set its type.`);
    }
    if (principalType) throw badRequest("UnmatchedPrincipalType", `${principalId} is a ServicePrincipal.`);
  }
}

export const roleAssignmentKind: Kind<AssignmentBody> = {
  type: "Microsoft.Authorization/roleAssignments",
  apiVersions: API_VERSIONS.authorization,
  schema,
  namePattern: GUID,
  create: (cloud, id, body) => new RoleAssignment(cloud, id, body),
};
