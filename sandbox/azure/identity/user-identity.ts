import { randomUUID } from "node:crypto";
import { z } from "zod";
import { API_VERSIONS } from "../arm/api-versions";
import { Resource, type Kind } from "../arm/resource";
import { envelope, readOnly } from "../arm/schema";
import type { JsonObject } from "../json";
import { TENANT_ID, type Principal } from "../tenant";

const schema = z.strictObject({ ...envelope, properties: readOnly });
type IdentityBody = z.infer<typeof schema>;

export class UserIdentity extends Resource<IdentityBody> {
  readonly kind: Kind = userIdentityKind;
  readonly principal: Principal = { name: `identity:${this.name}`, clientId: randomUUID(), objectId: this.guid };

  protected override computed(): JsonObject {
    const { clientId, objectId } = this.principal;
    return { provisioningState: undefined, tenantId: TENANT_ID, clientId, principalId: objectId };
  }
}

export const userIdentityKind: Kind<IdentityBody> = {
  type: "Microsoft.ManagedIdentity/userAssignedIdentities",
  apiVersions: API_VERSIONS.identity,
  schema,
  namePattern: /^[a-z0-9][-\w]{2,127}$/i,
  create: (cloud, id, body) => new UserIdentity(cloud, id, body),
};
