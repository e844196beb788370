// Tells the rules what the addons are about to be, before anything is declared, and passes their answer on.
import { setImmediate } from "node:timers/promises";
import * as pulumi from "@pulumi/pulumi";
import { holdersIn, RELEASE_TYPE } from "../../model/config/addon-moves";
import { isLocal, releaseNameOf } from "../../model/config/addons";
import { identityOf } from "../../model/config/manifests";
import type { Declaration } from "../../model/config/parse";
import { addonImages } from "../../model/kubernetes/images";
import { existingIdsOf } from "../../model/spec/cluster-spec";
import type {
  DeclaredAddons,
  DeclaredObject,
  DeclaredRelease,
  Handling,
  Handlings,
  KubernetesObject,
  UnstoredWorkload,
} from "../../model/stored/declared-addons";
import type { CloudSettings, HookTarget } from "../../model/stored/hook-protocol";
import { nameIn, type StoredCluster, type StoredResource, variableOf } from "../../model/stored/stack-state";
import { isMap } from "../../model/util/text";
import { valueOf } from "../outputs";
import type { Stored } from "../stored";
import { adminGroups, nodeAddons, settingsOf } from "./built-in";
import { allValuesOf, localChart, objectsBeside } from "./chart";
import { coreDns, coreDnsDeploymentOf } from "./coredns";
import { type AddonContext, type AddonObject, timeoutInSecondsOf } from "./parts";

/** By each object's id. One that the state lacks has no `reviewed`. */
export type AddonReview = ReadonlyMap<string, ObjectReview>;

type ObjectReview = Partial<Handling> & { readonly reviewed?: DeclaredObject };

export function idOf({ name, manifest }: Pick<AddonObject, "name" | "manifest">): string {
  return `${manifest.kind} ${name}`;
}

export async function declaredAddonsOf(
  { spec, addons }: Declaration,
  target: pulumi.Output<HookTarget>,
  stored: Stored,
): Promise<DeclaredAddons> {
  const cluster = await stored;
  const holdersOf = holdersIn(cluster?.resources ?? []);
  const manifests = Object.entries(addons).flatMap(([addon, keys]) =>
    ("manifests" in keys ? keys.manifests : []).map((manifest) => ({
      addon,
      name: `${addon}:${identityOf(manifest)}`,
      manifest,
      holder: holdersOf(manifest)[0],
    })),
  );
  const dns = coreDnsDeploymentOf(spec);
  const unstored = [
    ...(cluster && storedFor(dns, cluster).length > 0 ? [] : [dns]),
    ...manifests.filter(({ holder, manifest }) => !holder && isMap(manifest.spec) && "replicas" in manifest.spec),
  ].map(unstoredOf);
  // The foundation waits for the rules, so its values are taken from the state.
  const apiAddress = variableOf(cluster?.teardown, "apiAddress");
  const cloud = cluster?.resources.map((resource) => variableOf(resource, "cloud")).find(Boolean);
  if (!cluster || !apiAddress || !cloud) return { objects: [], releases: [], unstored };
  const settings = JSON.parse(cloud) as CloudSettings;
  // A new identity's client id is not known yet, but it is not the old one.
  const isSameIdentity = keepsIdentity(cluster, existingIdsOf(spec).controlPlaneIdentityId);
  const builtIn: AddonObject[] = [];
  const context: AddonContext = {
    ...settingsOf(spec, target, apiAddress, isSameIdentity ? settings : { ...settings, identityClientId: "" }),
    images: pulumi.output(addonImages(spec.controlPlane.kubernetesVersion, spec.componentVersions)),
    declare: (object) => (builtIn.push(object), []),
  };
  for (const declare of [nodeAddons, adminGroups, coreDns]) void declare(context);
  for (const addon of Object.keys(addons)) void objectsBeside(context, addon, []);

  const byUrn = new Map(cluster.resources.map((resource) => [resource.urn, resource]));
  const ofBuiltIn = builtIn.map(async (object) => {
    const declared = (await valueOf(pulumi.output(object.manifest))) as KubernetesObject | undefined;
    return declared ? storedFor(object, cluster).map((resource) => paired(object, declared, resource, true)) : [];
  });
  const ofManifests = manifests.flatMap((object) => {
    const resource = byUrn.get(object.holder ?? "");
    return resource ? paired(object, object.manifest, resource, false) : [];
  });
  const releases = Object.entries(addons).map(async ([addon, keys]): Promise<DeclaredRelease[]> => {
    const name = releaseNameOf(addon);
    const resource = cluster.resources.find(({ type, inputs }) => type === RELEASE_TYPE && inputs?.name === name);
    if (!resource?.inputs || !("chart" in keys)) return [];
    const wanted = {
      ...(isLocal(keys.chart) ? localChart(keys.chart) : { chart: keys.chart }),
      ...(keys.version && { version: keys.version }),
      namespace: keys.namespace,
      timeout: timeoutInSecondsOf(spec),
    };
    const isChanged =
      Boolean(resource.initErrors?.length) ||
      Object.entries(wanted).some(([key, value]) => resource.inputs?.[key] !== value);
    // A value from another resource is not waited for, because that resource may wait for the cluster.
    const own = await Promise.race([valueOf(pulumi.output(keys.values)).catch(() => undefined), setImmediate()]);
    const values = own && (await valueOf(pulumi.output(allValuesOf(context, addon, own))));
    return [{ addon, name, namespace: String(resource.inputs.namespace), values, isChanged }];
  });
  return {
    objects: [...(await Promise.all(ofBuiltIn)).flat(), ...ofManifests],
    releases: (await Promise.all(releases)).flat(),
    unstored,
  };
}

export async function reviewOfAddons(
  declared: Promise<DeclaredAddons>,
  result: pulumi.Output<{ readonly handlings?: Handlings }>,
): Promise<AddonReview> {
  const [{ objects }, known] = await Promise.all([declared, valueOf(result)]);
  // Of several ConfigMaps with one id, the one that stays comes last, and so is kept.
  const stays = ({ declared: wanted, inputs }: DeclaredObject): number =>
    Number(wanted.metadata.name === inputs.metadata.name);
  const handlings = known?.handlings ?? {};
  return new Map<string, ObjectReview>([
    ...Object.entries(handlings),
    ...objects
      .toSorted((a, b) => stays(a) - stays(b))
      .map((reviewed) => [reviewed.id, { reviewed, ...handlings[reviewed.id] }] as const),
  ]);
}

function unstoredOf(object: AddonObject): UnstoredWorkload {
  const { apiVersion, kind, metadata } = object.manifest as KubernetesObject;
  const names = { apiVersion, kind, metadata: { name: metadata.name, namespace: metadata.namespace } };
  return { id: idOf(object), names, ignored: object.ignoreChanges ?? [] };
}

function keepsIdentity({ resources }: StoredCluster, existingId: string | undefined): boolean {
  const wanted = existingId ?? resources.find(({ type }) => type.endsWith(":UserAssignedIdentity"))?.id;
  const inUse = resources.filter(({ type }) => type.endsWith(":VirtualMachine")).map(({ inputs }) => inputs?.identity);
  return inUse.every((identity) =>
    JSON.stringify(identity ?? "")
      .toLowerCase()
      .includes(`"${wanted?.toLowerCase()}"`),
  );
}

/** A ConfigMap's resource may have the digest of its content in its name, and then there may be several. */
function storedFor({ addon, name, manifest: { kind } }: AddonObject, { resources }: StoredCluster): StoredResource[] {
  const ending = new RegExp(kind === "ConfigMap" ? `-${addon}(-[0-9a-f]{10})?$` : `-${name}$`);
  return resources.filter(
    ({ urn, inputs }) =>
      urn.includes("baton:index:Addons$") && inputs?.kind === kind && !nameIn(urn).includes(":") && ending.test(urn),
  );
}

function paired(
  object: AddonObject,
  declared: KubernetesObject,
  resource: StoredResource,
  isBuiltIn: boolean,
): DeclaredObject {
  return {
    id: idOf(object),
    addon: object.addon,
    isBuiltIn,
    declared,
    ignored: object.ignoreChanges ?? [],
    inputs: resource.inputs as KubernetesObject,
    outputs: { ...(resource.outputs as KubernetesObject), __inputs: undefined },
    isUnfinished: Boolean(resource.initErrors?.length),
  };
}
