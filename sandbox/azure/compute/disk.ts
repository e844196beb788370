import { z } from "zod";
import { API_VERSIONS } from "../arm/api-versions";
import { conflict } from "../arm/errors";
import { withUpperCaseGroup } from "../arm/ids";
import { Resource, type Body, type Kind } from "../arm/resource";
import { envelope, properties, zones } from "../arm/schema";
import type { JsonObject } from "../json";

const schema = z.strictObject({
  ...envelope,
  zones,
  sku: z.strictObject({ name: z.string() }).optional(),
  properties: properties({
    diskSizeGB: z.int().min(1),
    creationData: z.strictObject({ createOption: z.literal("Empty") }),
  }),
});

/** A managed disk. It is only an entry: what matters is whether it is left behind. */
export class Disk extends Resource {
  readonly kind: Kind = diskKind;

  private get holderId(): string | undefined {
    return this.cloud.store.usersOf(this.id)[0]?.id;
  }

  override admitDelete(): void {
    if (this.holderId) throw conflict("OperationNotAllowed", `Disk ${this.name} is attached to VM ${this.holderId}.`);
  }

  protected override computed(): JsonObject {
    return { diskState: this.holderId ? "Attached" : "Unattached", timeCreated: this.createdAt, uniqueId: this.guid };
  }

  override render(): JsonObject {
    return { ...super.render(), managedBy: this.holderId && withUpperCaseGroup(this.holderId) };
  }
}

export const diskKind: Kind = {
  type: "Microsoft.Compute/disks",
  apiVersions: API_VERSIONS.disks,
  schema,
  create: (cloud, id, body: Body) => new Disk(cloud, id, body),
};
