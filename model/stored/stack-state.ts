// A stack's state as `pulumi stack export` prints it, and the clusters in it.
import { groupBy, isMap } from "../util/text";
import { HOOK_VARIABLES, type HookTarget } from "./hook-protocol";

export const CLUSTER_TYPE = "baton:index:Cluster";
export const COMMAND_TYPE = "command:local:Command";

export interface StoredResource {
  readonly urn: string;
  readonly type: string;
  readonly id?: string;
  readonly parent?: string;
  /** Its provider's URN and id, joined by `::`. */
  readonly provider?: string;
  readonly dependencies?: readonly string[];
  readonly inputs?: Readonly<Record<string, unknown>>;
  readonly outputs?: Readonly<Record<string, unknown>>;
  readonly protect?: boolean;
  readonly retainOnDelete?: boolean;
  /** The program only reads it. */
  readonly external?: boolean;
  /** It has been replaced, and waits for the end of a successful update. */
  readonly delete?: boolean;
  /** It has been deleted, and its replacement is not made yet. */
  readonly pendingReplacement?: boolean;
}

export interface StackState {
  readonly deployment: {
    readonly resources?: readonly StoredResource[];
    readonly pending_operations?: readonly { readonly type: string; readonly resource: StoredResource }[];
  };
}

export interface StoredCluster {
  readonly component: StoredResource;
  /** Every existing resource below the component. */
  readonly resources: readonly StoredResource[];
  /** Absent until the foundation is complete, and until then there is no machine either. */
  readonly teardown: StoredResource | undefined;
  readonly protection: StoredResource | undefined;
  /** Also absent if it holds a secret and the state was exported without its secrets. */
  readonly target: HookTarget | undefined;
}

export function nameIn(urn: string): string {
  return urn.split("::").slice(3).join("::");
}

/** The value itself, if it is a secret that was exported in the clear. */
export function revealed(value: unknown): unknown {
  return isMap(value) && typeof value.plaintext === "string" ? JSON.parse(value.plaintext) : value;
}

export function clustersIn({ deployment }: StackState): StoredCluster[] {
  const existing = (deployment.resources ?? []).filter((each) => !each.delete && !each.pendingReplacement);
  const children = groupBy(existing, ({ parent }) => parent ?? "");
  const below = ({ urn }: StoredResource): StoredResource[] =>
    (children.get(urn) ?? []).flatMap((child) => [child, ...below(child)]);
  return existing
    .filter(({ type }) => type === CLUSTER_TYPE)
    .map((component) => {
      const resources = below(component);
      const teardown = commandOf({ component, resources }, "teardown");
      const follower = existing.find(
        (each) => isCommand(each, "protection") && teardown && each.dependencies?.includes(teardown.urn),
      );
      const environment = revealed(teardown?.inputs?.environment);
      const target = isMap(environment) ? revealed(environment[HOOK_VARIABLES.target]) : undefined;
      return {
        component,
        resources,
        teardown,
        // Release 0.1.0 kept it inside the component.
        protection: commandOf({ component, resources }, "protection") ?? follower,
        target: typeof target === "string" ? (JSON.parse(target) as HookTarget) : undefined,
      };
    });
}

/** One of the Commands directly below a cluster's component. */
export function commandOf(
  { component, resources }: Pick<StoredCluster, "component" | "resources">,
  purpose: "pki" | "teardown" | "protection",
): StoredResource | undefined {
  return resources.find((each) => each.parent === component.urn && isCommand(each, purpose));
}

function isCommand({ type, urn }: StoredResource, purpose: string): boolean {
  return type === COMMAND_TYPE && urn.endsWith(`-${purpose}`);
}
