// Compares an addon's object in the cluster with what Baton wrote, and with what it is about to write.
import {
  type DeclaredObject,
  type DeclaredRelease,
  FORCE_ANNOTATIONS,
  type KubernetesObject,
  type UnstoredWorkload,
} from "../stored/declared-addons";
import { isMap } from "../util/text";
import {
  describeSteps,
  isSame,
  keyOf,
  type ManagedField,
  managedFieldsOf,
  outermostMissing,
  type Steps,
  stepsOf,
  valueAt,
  without,
} from "./managed-fields";

export interface Edit {
  readonly path: string;
  /** Absent for a removal, which leaves no trace in `managedFields`. */
  readonly manager?: string;
  /** The value in the cluster. It is given only for a built-in addon, since any other may hold a secret. */
  readonly value?: unknown;
}

/** An object that someone else has written to. */
export interface TouchedObject extends Pick<DeclaredObject, "id" | "addon" | "isBuiltIn"> {
  readonly kind: string;
  /** As namespace/name, or as name. */
  readonly name: string;
  /** What a write would lose. A controller's own fields are not among them. */
  readonly edits: readonly Edit[];
  /**
   * Whether the engine writes it. It is "only-to-undo" where the state differs from the declared object in nothing but
   * others' fields, as after a refresh. With "no", `pulumi up --refresh` would still write it.
   */
  readonly isWritten: "yes" | "only-to-undo" | "no";
  /** Its `resourceVersion`, if a write would meet a field conflict. */
  readonly conflictsAt?: string;
  /** It already has the declared values, but someone else wrote some of them. */
  readonly isToAdopt?: boolean;
  /** An autoscaler sets its count of replicas. */
  readonly isAutoscaled?: boolean;
  /** The program cannot keep the engine from writing it. */
  readonly isOfChart?: boolean;
}

export interface AddonInventory {
  readonly items: readonly TouchedObject[];
  /** What could not be read, and is about to be written. */
  readonly gaps: readonly string[];
  /** The ids of the other objects that could not be read. */
  readonly unread: readonly string[];
  /** By its id, the count of each workload that the state lacks and that others scale. */
  readonly counts?: Readonly<Record<string, number>>;
}

export const RELEASE = "Release";

const PULUMI = /^pulumi-(resource-)?kubernetes/;
/** The provider draws such a name for each resource, and never takes over the fields of another. */
export const PULUMIS_MANAGER = /^pulumi-kubernetes-[0-9a-f]+$/;
const HELM = /^helm$/i;

/** A manager is named after its program, unless that chooses another name. The last is the default of operator toolkits. */
const CONTROLLER = /controller|operator|autoscaler|injector|(^|-)manager$/i;

/** Before each write, the provider takes over these managers' fields. The write then removes those that it lacks. */
const TAKEN_OVER = /^(kubectl|before-first-apply)/;

/** What kubectl and the API server note on an object that is restarted, applied or rolled. */
const NOTES = [
  "kubectl.kubernetes.io/restartedAt",
  "kubectl.kubernetes.io/last-applied-configuration",
  "kubernetes.io/change-cause",
  "deployment.kubernetes.io/revision",
  "deprecated.daemonset.template.generation",
].map((name) => `f:${name}`);

const REPLICAS = "spec.replicas";
const CONTENT = ["data", "binaryData", "stringData"].map(stepsOf);
const NOT_COMPARED = [
  stepsOf("metadata.namespace"),
  ...FORCE_ANNOTATIONS.map((name) => [...stepsOf("metadata.annotations"), `f:${name}`]),
];

/** Returns undefined if nobody else has changed the object. */
export function compareObject(object: DeclaredObject, live: KubernetesObject): TouchedObject | undefined {
  const { id, addon, isBuiltIn, inputs, outputs } = object;
  const declared = withEncodedData(object.declared);
  const [fields, formerFields] = [managedFieldsOf(live), managedFieldsOf(outputs)];
  // After a restore, the object may be from before its resource was last made, and so have an earlier manager.
  const isKnown = fields.some(({ manager }) => manager === outputs.__fieldManager);
  const isOwn = ({ manager }: ManagedField): boolean =>
    isKnown ? manager === outputs.__fieldManager : PULUMI.test(manager);
  const keysOf = (some: ManagedField[]): Set<string> => new Set(some.map(({ steps }) => keyOf(steps)));
  const [own, formerlyOwn] = [keysOf(fields.filter(isOwn)), keysOf(formerFields.filter(isOwn))];
  const formerlyManaged = keysOf(formerFields);
  const isAsWritten = ({ steps }: ManagedField): boolean =>
    own.has(keyOf(steps)) ||
    ((formerlyOwn.has(keyOf(steps)) || !formerlyManaged.has(keyOf(steps))) &&
      isSame(valueAt(outputs, steps), valueAt(live, steps), steps));

  const isAutoscaled = !isBuiltIn && hasAutoscaler(fields);
  const ignored = [...object.ignored, ...(isAutoscaled ? [REPLICAS] : [])];
  const differing = fields.filter(
    (field) =>
      !isOwn(field) && differs(field, declared, live) && !(ignored.includes(REPLICAS) && isReplicas(field.steps)),
  );
  const removed = formerFields
    .filter(isOwn)
    .filter(({ steps }) => !own.has(keyOf(steps)) && valueAt(live, steps) === undefined)
    .filter(({ steps }) => valueAt(declared, steps) && !isSame(valueAt(declared, steps), undefined))
    .map(({ steps }) => outermostMissing(live, steps));
  const isDeclared = ({ steps }: ManagedField): boolean => valueAt(declared, steps) !== undefined;
  const isSuperseded = declared.metadata.name !== inputs.metadata.name;

  // The state holds a Secret's data encrypted, so the cluster's stands in for it.
  const before = declared.kind === "Secret" ? withDataOf(live, inputs, declared, own) : inputs;
  const isSameBut = (paths: readonly Steps[]): boolean =>
    isUnchanged({ ...object, declared, inputs: before, ignored }, paths);
  const touched = [...differing.filter((field) => !isAsWritten(field)).map(({ steps }) => steps), ...removed];
  const isWritten = isSameBut([]) ? "no" : isSameBut(touched) ? "only-to-undo" : "yes";
  // The provider puts a definition whole, and replaces a ConfigMap or a Secret whose content changes.
  const keepsNothing =
    isSuperseded ||
    declared.kind === "CustomResourceDefinition" ||
    (["ConfigMap", "Secret"].includes(declared.kind) &&
      CONTENT.some((steps) => !isSame(valueAt(before, steps), valueAt(declared, steps))));
  const lost = differing
    .filter((field) => !isAsWritten(field) && !CONTROLLER.test(field.manager))
    .filter((field) => isDeclared(field) || keepsNothing || (TAKEN_OVER.test(field.manager) && !field.subresource));
  const edits = [
    ...lost.map(({ steps, manager }) => editAt(outermostMissing(declared, steps), manager, isBuiltIn && live)),
    ...removed.map((steps) => editAt(steps)),
  ];
  // A value that the file has taken over stays another's until Pulumi writes it, and its next change would count as an edit.
  const isToAdopt =
    isWritten === "no" &&
    fields.some(
      (field) =>
        isDeclared(field) &&
        !isAsWritten(field) &&
        !CONTROLLER.test(field.manager) &&
        !differs(field, declared, live) &&
        !ignored.includes(describeSteps(field.steps)) &&
        !NOTES.includes(field.steps.at(-1) ?? ""),
    );
  const meetsEarlierManager =
    !isKnown && isWritten !== "no" && fields.some(({ manager }) => PULUMIS_MANAGER.test(manager));
  const conflicts =
    !isSuperseded && !ignored.includes("data") && (isToAdopt || meetsEarlierManager || differing.some(isDeclared));
  if (edits.length === 0 && !conflicts && !isAutoscaled) return undefined;
  const conflictsAt = conflicts ? String(valueAt(live, stepsOf("metadata.resourceVersion"))) : undefined;
  return {
    id,
    addon,
    isBuiltIn,
    ...namesOf(live),
    edits: distinct(edits),
    isWritten,
    conflictsAt,
    isToAdopt,
    isAutoscaled,
  };
}

/** Whether the state already holds the declared object, apart from these paths. */
export function isUnchanged(
  { declared, inputs, ignored, isUnfinished }: DeclaredObject,
  but: readonly Steps[] = [],
): boolean {
  const left = [...NOT_COMPARED, ...ignored.map(stepsOf), ...but];
  return !isUnfinished && isSame(without(inputs, left), without(declared, left));
}

/** An upgrade of a release sets back each field of its manifest, and leaves any other alone. */
export function compareChartObject(
  addon: string,
  written: KubernetesObject,
  live: KubernetesObject,
): TouchedObject | undefined {
  const declared = withEncodedData(written);
  const edits = managedFieldsOf(live)
    .filter(({ manager }) => !PULUMI.test(manager) && !CONTROLLER.test(manager) && !HELM.test(manager))
    .filter((field) => valueAt(declared, field.steps) !== undefined && differs(field, declared, live))
    .map(({ steps, manager }) => editAt(steps, manager));
  if (edits.length === 0) return undefined;
  return {
    id: "",
    addon,
    isBuiltIn: false,
    ...namesOf(live),
    edits: distinct(edits),
    isWritten: "yes",
    isOfChart: true,
  };
}

/** Finds the values that someone gave the release with the `helm` command. `manager` wrote its newest revision. */
export function compareValues(declared: DeclaredRelease, config: unknown, manager = ""): TouchedObject | undefined {
  const { addon, namespace, name, values, isChanged } = declared;
  const changedIn = (value: unknown, steps: Steps): Steps[] => {
    if (isMap(value)) return Object.entries(value).flatMap(([key, inner]) => changedIn(inner, [...steps, `f:${key}`]));
    return isSame(value, valueAt({ values }, steps)) ? [] : [steps];
  };
  const edits = HELM.test(manager) ? changedIn(config ?? {}, ["f:values"]).map((steps) => editAt(steps, manager)) : [];
  if (edits.length === 0) return undefined;
  const isWritten = isChanged ? "yes" : "only-to-undo";
  return {
    id: "",
    addon,
    isBuiltIn: false,
    kind: RELEASE,
    name: `${namespace}/${name}`,
    edits,
    isWritten,
    isOfChart: true,
  };
}

function differs({ steps }: ManagedField, declared: KubernetesObject, live: KubernetesObject): boolean {
  const value = valueAt(live, steps);
  return value !== undefined && !NOTES.includes(steps.at(-1) ?? "") && !isSame(value, valueAt(declared, steps), steps);
}

/** Returns undefined if the count is the program's to set. */
export function countToKeep({ ignored }: UnstoredWorkload, live: KubernetesObject): number | undefined {
  const isOthers = ignored.includes(REPLICAS) || hasAutoscaler(managedFieldsOf(live));
  return isOthers ? (valueAt(live, stepsOf(REPLICAS)) as number | undefined) : undefined;
}

function hasAutoscaler(fields: readonly ManagedField[]): boolean {
  return fields.some(({ steps, manager }) => isReplicas(steps) && CONTROLLER.test(manager));
}

function isReplicas(steps: Steps): boolean {
  return describeSteps(steps) === REPLICAS;
}

function editAt(steps: Steps, manager?: string, shown?: KubernetesObject | false): Edit {
  return { path: describeSteps(steps), manager, ...(shown && { value: valueAt(shown, steps) }) };
}

function distinct(edits: readonly Edit[]): Edit[] {
  return [...new Map(edits.map((edit) => [edit.path, edit])).values()];
}

function namesOf({ kind, metadata: { namespace, name } }: KubernetesObject): Pick<TouchedObject, "kind" | "name"> {
  return { kind, name: namespace ? `${namespace}/${name}` : name };
}

function withEncodedData(object: KubernetesObject): KubernetesObject {
  const { stringData, ...rest } = object;
  if (object.kind !== "Secret" || !isMap(stringData)) return object;
  const encoded = Object.entries(stringData).map(([key, text]) => [key, Buffer.from(String(text)).toString("base64")]);
  return { ...rest, data: { ...(object.data as object), ...Object.fromEntries(encoded) } };
}

function withDataOf(
  live: KubernetesObject,
  inputs: KubernetesObject,
  declared: KubernetesObject,
  own: ReadonlySet<string>,
): KubernetesObject {
  const data = Object.entries(live.data ?? {}).filter(([key]) => {
    const steps = ["f:data", `f:${key}`];
    return own.has(keyOf(steps)) || valueAt(declared, steps) !== undefined;
  });
  return { ...without(inputs, CONTENT), data: Object.fromEntries(data) };
}
