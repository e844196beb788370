import * as pulumi from "@pulumi/pulumi";
import { identityOf, type Manifest } from "../../model/config/manifests";
import { aliasTo } from "../stored";
import type { AddonContext } from "./parts";

/** These kinds are created first, one row after the other. */
const FIRST = [
  ["Namespace", "CustomResourceDefinition", "PriorityClass"],
  ["ServiceAccount", "ClusterRole", "Role", "ConfigMap", "Secret"],
];

/** One resource for each object, so that a preview shows what an edit replaces, and a failure names its object. */
export function declareManifests(
  context: AddonContext,
  name: string,
  manifests: readonly Manifest[],
  holders: Promise<(object: Manifest) => string[]>,
): pulumi.Resource[] {
  const waveOf = ({ kind }: Manifest): number =>
    (FIRST.findIndex((kinds) => kinds.includes(kind)) + FIRST.length + 1) % (FIRST.length + 1);
  const declared: pulumi.Resource[] = [];
  for (let wave = 0; wave <= FIRST.length; wave++) {
    const options = context.options(...declared);
    const objects = manifests.filter((manifest) => waveOf(manifest) === wave);
    declared.push(
      ...objects.map((object) => {
        // An object keeps its resource when it moves to another addon, or is spelt in another way.
        const aliases = aliasTo(holders.then((holdersOf) => holdersOf(object)[0]));
        return new KubernetesObject(context.named(`${name}:${identityOf(object)}`), object, { ...options, aliases });
      }),
    );
  }
  return declared;
}

class KubernetesObject extends pulumi.CustomResource {
  constructor(name: string, object: Manifest, opts: pulumi.CustomResourceOptions) {
    const { apiVersion, kind } = object;
    const hidden = kind === "Secret" ? ["data", "stringData"] : [];
    const inputs = Object.entries(object).map(([key, value]) => [
      key,
      hidden.includes(key) ? pulumi.secret(value) : value,
    ]);
    const type = `kubernetes:${apiVersion.includes("/") ? "" : "core/"}${apiVersion}:${kind}`;
    super(type, name, Object.fromEntries(inputs), { ...opts, additionalSecretOutputs: hidden });
  }
}
