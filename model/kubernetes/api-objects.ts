// Kubernetes' own types, adjusted for code that reads the API server's JSON without the client library.
import type { KubernetesObject, V1ObjectMeta } from "@kubernetes/client-node";

/** The client library turns timestamps into dates. In JSON they are strings. */
export type AsJson<T> = T extends Date ? string : T extends object ? { [Key in keyof T]: AsJson<T[Key]> } : T;

/** The API server fills in these fields on every object. */
export type Metadata = AsJson<V1ObjectMeta> & Record<"name" | "uid" | "resourceVersion" | "creationTimestamp", string>;

/** An object as the API server returns it, such as `Served<V1Pod>`. It has a `spec` if its kind has one. */
export type Served<T extends KubernetesObject> = AsJson<Omit<T, "metadata"> & Required<Pick<T, keyof T & "spec">>> & {
  metadata: Metadata;
};
