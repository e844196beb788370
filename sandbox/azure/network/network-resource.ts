import { createHash } from "node:crypto";
import type { Work } from "../arm/operations";
import { type Body, Resource } from "../arm/resource";
import type { JsonObject } from "../json";

export abstract class NetworkResource<B extends Body = Body> extends Resource<B> {
  override get etag(): string {
    const digest = createHash("sha256").update(`${this.guid} ${this.revision}`).digest("hex");
    return `W/"${digest.replace(/^(.{8})(.{4})(.{4})(.{4})(.{12}).*/, "$1-$2-$3-$4-$5")}"`;
  }

  override provision(): Work | undefined {
    return () => this.cloud.fabric.sync();
  }

  protected renderChildren(list: string): JsonObject[] {
    return this.cloud.store.within(`${this.id}/${list}`).map((child) => child.render());
  }

  /** The items of one of its own lists, each with the id by which others refer to it. */
  protected renderItems<Item extends { name: string; properties?: object }>(
    list: string,
    items: readonly Item[],
    computed?: (id: string) => JsonObject,
  ): JsonObject[] {
    return items.map((item) => {
      const id = `${this.id}/${list}/${item.name}`;
      const properties = { ...item.properties, provisioningState: "Succeeded", ...computed?.(id) };
      return { ...item, id, etag: this.etag, type: `${this.kind.type}/${list}`, properties };
    });
  }

  /** Back-references to the resources of one type that use this one. Azure leaves an empty list out. */
  protected renderUsers(typeSuffix: string): { id: string }[] | undefined {
    const users = this.cloud.store.usersOf(this.id).filter(({ kind }) => kind.type.endsWith(typeSuffix));
    return users.length > 0 ? users.map(({ id }) => ({ id })) : undefined;
  }
}
