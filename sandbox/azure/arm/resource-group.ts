import { z } from "zod";
import { API_VERSIONS } from "./api-versions";
import { badRequest } from "./errors";
import { isWithin, RESOURCE_GROUP_TYPE } from "./ids";
import { Resource, type Kind } from "./resource";
import { envelope, readOnly } from "./schema";

const schema = z.strictObject({ ...envelope, managedBy: z.string().optional(), properties: readOnly });
type GroupBody = z.infer<typeof schema>;

export class ResourceGroup extends Resource<GroupBody> {
  readonly kind: Kind = resourceGroupKind;

  override async release(): Promise<void> {
    const members = this.cloud.store.within(this.id).filter((member) => member !== this);
    for (const { id, kind } of members) {
      const outsider = kind.inUseCode && this.cloud.store.usersOf(id).find((user) => !isWithin(user.id, this.id));
      if (outsider) throw badRequest("ResourceGroupDeletionBlocked", `${id} is in use by ${outsider.id}.`);
    }
    await Promise.all(members.map((member) => member.release?.() ?? Promise.resolve()));
  }
}

export const resourceGroupKind: Kind<GroupBody> = {
  type: RESOURCE_GROUP_TYPE,
  apiVersions: API_VERSIONS.resources,
  schema,
  namePattern: /^[-\w.()]{0,89}[-\w()]$/,
  create: (cloud, id, body) => new ResourceGroup(cloud, id, body),
};
