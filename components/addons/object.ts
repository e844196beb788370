import * as pulumi from "@pulumi/pulumi";
import { isSame, stepsOf, valueAt } from "../../model/impact/managed-fields";
import { type DeclaredObject, FORCE_ANNOTATIONS, type KubernetesObject } from "../../model/stored/declared-addons";
import { isMap } from "../../model/util/text";
import { valueOf } from "../outputs";
import type { AddonObject } from "./parts";
import { type AddonReview, idOf } from "./review";

/** The resource waits for the review, because its options follow from that, and an option cannot be an output. */
export async function declareObject(
  name: string,
  object: AddonObject,
  review: Promise<AddonReview>,
  opts: pulumi.CustomResourceOptions,
): Promise<pulumi.Resource> {
  const { manifest, aliases } = object;
  const { reviewed, ignore = [], forceOver, replicas } = (await review).get(idOf(object)) ?? {};
  const { apiVersion, kind, metadata, ...body } = manifest;
  const ignoreChanges = await ignoredIn(object, reviewed, ignore);

  // Dropping the annotations again would be one more change.
  const [force, forcedOver] = FORCE_ANNOTATIONS;
  const version = forceOver ?? valueAt(reviewed?.inputs, [...stepsOf("metadata.annotations"), `f:${forcedOver}`]);
  const own = "annotations" in metadata && isMap(metadata.annotations) ? metadata.annotations : {};
  const annotated = version
    ? { ...metadata, annotations: { ...own, [force]: "true", [forcedOver]: version } }
    : metadata;

  const counted = replicas !== undefined && isMap(body.spec) ? { spec: { ...body.spec, replicas } } : {};
  const inputs = { apiVersion, kind, metadata: annotated, ...body, ...counted };
  return new KubernetesResource(name, inputs, { ...opts, aliases, ignoreChanges });
}

async function ignoredIn(
  { manifest, ignoreChanges = [] }: AddonObject,
  reviewed: DeclaredObject | undefined,
  ignore: readonly string[],
): Promise<string[]> {
  const paths = [...ignoreChanges, ...ignore];
  if (!reviewed || paths.length === 0) return paths;
  // The rules saw the network and the identities as the state has them, and this update may have changed those.
  const actual = (await valueOf(pulumi.output(manifest))) as KubernetesObject | undefined;
  // A ConfigMap under a new name takes nothing from the old one.
  if (actual && actual.metadata.name !== reviewed.inputs.metadata.name) return [];
  return paths.includes("*") && isSame(actual, reviewed.declared)
    ? Object.keys(manifest).filter((key) => key !== "apiVersion" && key !== "kind")
    : paths.filter((path) => path !== "*");
}

function typeOf({ apiVersion, kind }: AddonObject["manifest"]): string {
  return `kubernetes:${apiVersion.includes("/") ? "" : "core/"}${apiVersion}:${kind}`;
}

class KubernetesResource extends pulumi.CustomResource {
  constructor(name: string, manifest: AddonObject["manifest"], opts: pulumi.CustomResourceOptions) {
    const hidden = manifest.kind === "Secret" ? ["data", "stringData"] : [];
    const inputs = Object.entries(manifest).map(([key, value]) => [
      key,
      hidden.includes(key) ? pulumi.secret(value) : value,
    ]);
    super(typeOf(manifest), name, Object.fromEntries(inputs), { ...opts, additionalSecretOutputs: hidden });
  }
}
