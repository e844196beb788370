import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { relative } from "node:path";
import { Release } from "@pulumi/kubernetes/helm/v3/release";
import * as pulumi from "@pulumi/pulumi";
import {
  type Chart,
  chartVersionOf,
  definitionsChartOf,
  isBuiltInChart,
  isLocal,
  releaseNameOf,
} from "../../model/config/addons";
import { valuesOf } from "../../model/config/chart-values";
import { inProject, projectFiles } from "../config";
import { valueOf } from "../outputs";
import type { AddonContext, AddonSettings, Dependency } from "./parts";

export interface ReleaseContext extends AddonContext {
  readonly timeoutInSeconds: number;
  /** The version that the addons go with in this update, which may be a stage on the way. */
  readonly kubernetesVersion: pulumi.Output<string>;
  /** The logical name of one of this cluster's resources. */
  named(name: string): string;
  options(...dependsOn: Dependency[]): pulumi.CustomResourceOptions;
}

/** Uses a Release, because the other chart resources need a reachable cluster even in a preview. */
export function declareChart(context: ReleaseContext, name: string, addon: Chart & { values: unknown }): Dependency[] {
  const { chart, repository, namespace } = addon;
  const staged = context.kubernetesVersion.apply((known) => chartVersionOf(name, addon, known) ?? "");
  const version = isBuiltInChart(name) ? staged : addon.version;
  const first = valueOf(staged).then((known) =>
    definitions(context, name, { ...addon, version: known || addon.version }),
  );
  const release = new Release(
    context.named(name),
    {
      name: releaseNameOf(name),
      ...(isLocal(chart)
        ? localChart(chart)
        : { chart, repositoryOpts: repository ? { repo: repository } : undefined }),
      version,
      namespace,
      createNamespace: true,
      values: allValuesOf(context, name, addon.values),
      timeout: context.timeoutInSeconds,
      maxHistory: 10,
    },
    pulumi.mergeOptions(context.options(), { dependsOn: first }),
  );
  return [release, ...objectsBeside(context, name, [release])];
}

export function allValuesOf(
  { charts }: AddonSettings,
  name: string,
  values: unknown,
): pulumi.OutputInstance<Record<string, unknown>> {
  const own = pulumi.output(values as pulumi.Input<Record<string, unknown>>);
  return isBuiltInChart(name) ? pulumi.all([charts, own]).apply(([known, top]) => valuesOf(name, known, top)) : own;
}

function definitions(context: ReleaseContext, name: string, addon: Chart): Release[] {
  const chart = definitionsChartOf(name, addon);
  if (!chart) return [];
  const args = {
    name: `${releaseNameOf(name)}-crds`,
    chart,
    repositoryOpts: { repo: addon.repository },
    version: addon.version,
    namespace: addon.namespace,
    createNamespace: true,
    // An earlier version of the addon's own chart may have created them.
    takeOwnership: true,
    timeout: context.timeoutInSeconds,
    maxHistory: 2,
  };
  // Deleting a definition deletes every object of its kind.
  return [new Release(context.named(`${name}.crds`), args, { ...context.options(), retainOnDelete: true })];
}

// The provider does not notice an edit to a local chart, but it does notice a new description.
export function localChart(path: string): { chart: string; description: string } {
  const hash = createHash("sha256");
  for (const file of projectFiles.list(path))
    hash.update(
      `${relative(path, file).replaceAll("\\", "/")}\0${readFileSync(inProject(file), "latin1").replaceAll("\r\n", "\n")}\0`,
    );
  // The path is relative to the provider's working folder, so that no absolute path is stored.
  return {
    chart: `./${relative(process.cwd(), inProject(path)).replaceAll("\\", "/")}`,
    description: `Content ${hash.digest("hex").slice(0, 12)}`,
  };
}

/** The objects that Baton adds to a chart's: the disk driver's default storage class. */
export function objectsBeside(context: AddonContext, addon: string, release: Dependency[]): Dependency[] {
  if (addon !== "azureDisk") return [];
  const manifest = {
    apiVersion: "storage.k8s.io/v1",
    kind: "StorageClass",
    metadata: { name: "managed-csi", annotations: { "storageclass.kubernetes.io/is-default-class": "true" } },
    provisioner: "disk.csi.azure.com",
    parameters: { skuName: "StandardSSD_LRS" },
    // This creates each disk in its pod's zone.
    volumeBindingMode: "WaitForFirstConsumer",
    allowVolumeExpansion: true,
  };
  return context.declare({ addon, name: "managed-csi", manifest }, release);
}
