import { ArmError, badRequest } from "./errors";
import { groupIdOf, isWithin, nameOf, parentOf, sameId } from "./ids";

type ResourceClass<R> = abstract new (...parameters: never[]) => R;

/** What the store needs to know of a resource. */
interface Storable {
  readonly id: string;
  body: unknown;
  references(): (string | undefined)[];
  parts(): string[];
}

/** Every resource, by its id in any case. */
export class Store<Resource extends Storable> {
  private resources = new Map<string, Resource>();

  add(resource: Resource): void {
    this.resources.set(resource.id.toLowerCase(), resource);
  }

  /** Removes it with all below it, unless a successor has taken its id. */
  remove(resource: Resource): void {
    if (this.get(resource.id) !== resource) return;
    for (const each of this.within(resource.id)) this.resources.delete(each.id.toLowerCase());
  }

  get(id: string): Resource | undefined {
    return this.resources.get(id.toLowerCase());
  }

  /** The resource that a request's path names. */
  addressed(id: string): Resource {
    const groupId = groupIdOf(id);
    if (groupId && !this.get(groupId)) {
      throw new ArmError(404, "ResourceGroupNotFound", `Resource group '${nameOf(groupId)}' could not be found.`);
    }
    const resource = this.get(id);
    if (!resource) throw new ArmError(404, "ResourceNotFound", `The resource '${id}' was not found.`);
    return resource;
  }

  find<R>(type: ResourceClass<R>, id: string | undefined): R | undefined {
    const resource = id === undefined ? undefined : this.get(id);
    return resource instanceof type ? resource : undefined;
  }

  /** The resource that a body refers to. */
  referenced<R>(type: ResourceClass<R>, id: string): R {
    const resource = this.find(type, id);
    if (!resource) throw missingReference(id);
    return resource;
  }

  requireReference(id: string): void {
    const isPart = this.get(parentOf(id))
      ?.parts()
      .some((part) => sameId(part, id));
    if (!this.get(id) && !isPart) throw missingReference(id);
  }

  within(scope: string): Resource[] {
    const [own, found] = [scope.toLowerCase(), [] as Resource[]];
    const below = `${own}/`;
    for (const [id, resource] of this.resources) if (id.startsWith(below) || id === own) found.push(resource);
    return found;
  }

  all<R>(type: ResourceClass<R>, scope = ""): R[] {
    return this.within(scope).filter((resource): resource is Resource & R => resource instanceof type);
  }

  /** Whatever refers to `id`, or to anything below it, from outside. */
  usersOf(id: string): Resource[] {
    return this.within("").filter(
      (resource) => !isWithin(resource.id, id) && resource.references().some((used) => used && isWithin(used, id)),
    );
  }

  /** Runs `change`, and undoes its additions, removals and new bodies if it throws. */
  atomically<T>(change: () => T): T {
    const before = new Map(this.resources);
    const bodies = [...before.values()].map((resource) => [resource, resource.body] as const);
    try {
      return change();
    } catch (error) {
      this.resources = before;
      for (const [resource, body] of bodies) resource.body = body;
      throw error;
    }
  }
}

function missingReference(id: string): ArmError {
  return badRequest("InvalidResourceReference", `The referenced resource ${id} was not found.`);
}
