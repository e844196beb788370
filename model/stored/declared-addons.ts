// What the program tells observe about the addons. It may hold secrets, so it goes on standard input.

export interface KubernetesObject {
  readonly apiVersion: string;
  readonly kind: string;
  readonly metadata: { readonly name: string; readonly namespace?: string };
  readonly [field: string]: unknown;
}

export interface DeclaredAddons {
  readonly objects: readonly DeclaredObject[];
  readonly releases: readonly DeclaredRelease[];
  readonly unstored?: readonly UnstoredWorkload[];
}

/** The state lacks it, but the cluster may have it, as after a lost state. The engine ignores no field when it creates. */
export interface UnstoredWorkload extends Pick<DeclaredObject, "id" | "ignored"> {
  readonly names: KubernetesObject;
}

export interface DeclaredObject {
  /** Names its resource to the program. */
  readonly id: string;
  /** The name of a built-in addon's workload, or a key of `baton:addons`. */
  readonly addon: string;
  readonly isBuiltIn: boolean;
  readonly declared: KubernetesObject;
  /** The paths of `declared` in which the engine ignores changes. */
  readonly ignored: readonly string[];
  /**
   * The inputs in the state. A refresh overwrites them with the cluster's values. Their name is another where `declared`
   * is a ConfigMap that takes the place of this one.
   */
  readonly inputs: KubernetesObject;
  /** The object as Pulumi last saw it, with its `managedFields`. */
  readonly outputs: KubernetesObject;
  /** Its last write failed, so the engine repeats it. */
  readonly isUnfinished: boolean;
}

export interface DeclaredRelease {
  readonly addon: string;
  readonly name: string;
  readonly namespace: string;
  /** Absent while they are not known. */
  readonly values: unknown;
  /** Whether the engine upgrades the release whatever its values are. */
  readonly isChanged: boolean;
}

/** How the program declares an object that others have written to. */
export interface Handling {
  /** The paths in which the engine must ignore changes. "*" stands for the whole object. */
  readonly ignore: readonly string[];
  /** The object's `resourceVersion`, if the engine must write it and take fields back from other managers. */
  readonly forceOver?: string;
  /** The count in the cluster, if the engine must apply the object over one that others scale. */
  readonly replicas?: number;
}

/** By the `id` of each object that needs any. */
export type Handlings = Readonly<Record<string, Handling>>;

/** The provider applies an object that has the first with force. A new value of the second makes it write. */
export const FORCE_ANNOTATIONS = ["pulumi.com/patchForce", "baton/forced-over"] as const;
