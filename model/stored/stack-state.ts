// A stack's state as `pulumi stack export` prints it, and the clusters in it.
import { nameOf } from "../azure/existing-resources";
import type { Attachments } from "../spec/attachments";
import { generationName, poolOfSlot } from "../spec/names";
import { groupBy, isMap } from "../util/text";
import { HOOK_VARIABLES, type HookInput, type HookTarget, type InState } from "./hook-protocol";
import type { Keyring } from "./keyring";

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
  /** Why its last create or update did not finish. */
  readonly initErrors?: readonly string[];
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
      const target = variableOf(teardown, "target");
      return {
        component,
        resources,
        teardown,
        // Release 0.1.0 kept it inside the component.
        protection: commandOf({ component, resources }, "protection") ?? follower,
        target: target === undefined ? undefined : (JSON.parse(target) as HookTarget),
      };
    });
}

/** One of the Commands directly below a cluster's component. */
export function commandOf(
  { component, resources }: Pick<StoredCluster, "component" | "resources">,
  purpose: "pki" | "keyring" | "fixed" | "teardown" | "protection" | "preflight" | "rollout" | "settle",
): StoredResource | undefined {
  return resources.find((each) => each.parent === component.urn && isCommand(each, purpose));
}

/** The state must have been exported with its secrets. One from before the keyring Command has only the first keys. */
export function keyringIn(cluster: StoredCluster): Keyring {
  const command = commandOf(cluster, "keyring") ?? commandOf(cluster, "pki");
  return JSON.parse(revealed(command?.outputs?.stdout) as string) as Keyring;
}

/** Those of the last update that began, and of the last that finished. The state must have been exported with its secrets. */
export function attachmentsIn(cluster: StoredCluster): Attachments {
  const inputs = (["settle", "preflight"] as const).map((step) => commandOf(cluster, step)?.inputs?.stdin);
  const parsed = inputs.map((input) => JSON.parse(String(revealed(input) ?? "{}")) as Partial<HookInput>);
  return Object.fromEntries(parsed.flatMap(({ attachments = {} }) => Object.entries(attachments)));
}

export function variableOf(command: StoredResource | undefined, name: keyof typeof HOOK_VARIABLES): string | undefined {
  const environment = revealed(command?.inputs?.environment);
  const value = isMap(environment) ? revealed(environment[HOOK_VARIABLES[name]]) : undefined;
  return typeof value === "string" ? value : undefined;
}

/** The VM and its NIC, or the scale set, that the state holds for each slot, with the name that was last picked. */
export function slotsIn({ resources }: StoredCluster): Map<string, { name: string; parts: StoredResource[] }> {
  const ofAzure = groupBy(
    resources.filter(({ type }) => type.startsWith("azure-native:")),
    ({ parent, urn }) => `${parent} ${nameIn(urn)}-generation`,
  );
  const slots = resources.flatMap((command) => {
    const slot = isCommand(command, "generation") ? variableOf(command, "slot") : undefined;
    const parts = ofAzure.get(`${command.parent} ${nameIn(command.urn)}`) ?? [];
    return slot ? [[slot, { name: generationName(slot, String(command.outputs?.stdout)), parts }] as const] : [];
  });
  return new Map(slots);
}

export function inStateOf(cluster: StoredCluster): InState {
  const whole = [...slotsIn(cluster)].filter(
    ([slot, { name, parts }]) =>
      parts.length === (poolOfSlot(slot) ? 1 : 2) && parts.every(({ id = "" }) => nameOf(id) === name),
  );
  const [planId] = (commandOf(cluster, "settle")?.inputs?.triggers ?? []) as string[];
  // Release 0.1.0 had a rollout for each pool. A Command that is new to the state can run only as part of a new plan.
  const hasEveryStep = commandOf(cluster, "rollout") !== undefined;
  return {
    planId: hasEveryStep ? planId : undefined,
    machines: Object.fromEntries(whole.map(([slot, { name }]) => [slot, name])),
  };
}

function isCommand({ type, urn }: StoredResource, purpose: string): boolean {
  return type === COMMAND_TYPE && urn.endsWith(`-${purpose}`);
}
