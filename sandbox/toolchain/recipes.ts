import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { run } from "../support/processes";
import type { Recipe } from "./cache";
import { condaEnvironment, condaPrograms } from "./conda";
import { buildGoPrograms, type GoBuild, moduleSources } from "./go";
import { type Release, unpackRelease } from "./releases";

export const PULUMI_VERSION = "3.277.0";
export const PLUGIN_VERSIONS = { "azure-native": "3.28.0", command: "1.2.1", kubernetes: "4.34.2" } as const;
export const ETCD_VERSIONS = ["3.5.36", "3.6.17"];
const AZURITE = "azurite@3.37.0";

function goRecipe(build: GoBuild, compileTime: string, release?: Release): Recipe {
  return {
    name: build.module,
    inputs: { build, release, sources: moduleSources(build) },
    usualTime: `${compileTime} of compiling${release ? ", unless its release can be downloaded" : ""}`,
    async make(output, context) {
      if (release && (await unpackRelease(release, output, context))) return;
      await buildGoPrograms(build, output, context);
    },
  };
}

export function pulumiRecipe(): Recipe {
  const build = {
    module: "pulumi",
    programs: { pulumi: "github.com/pulumi/pulumi/pkg/v3/cmd/pulumi" },
    versionStamp: `github.com/pulumi/pulumi/sdk/v3/go/common/version.Version=v${PULUMI_VERSION}`,
  };
  return goRecipe(build, "3 min", {
    repository: "pulumi/pulumi",
    tag: `v${PULUMI_VERSION}`,
    archive: `pulumi-v${PULUMI_VERSION}-linux-x64.tar.gz`,
    checksums: `pulumi-${PULUMI_VERSION}-checksums.txt`,
    depth: 1,
  });
}

export function kubernetesProviderRecipe(): Recipe {
  // The newest source that the Go module proxy serves is older than the release.
  const build = {
    module: "pulumi-kubernetes",
    programs: { "pulumi-resource-kubernetes": "." },
    versionStamp: "github.com/pulumi/pulumi-kubernetes/provider/v4/pkg/version.Version=4.25.0",
  };
  return goRecipe(build, "6 min", {
    repository: "pulumi/pulumi-kubernetes",
    tag: `v${PLUGIN_VERSIONS.kubernetes}`,
    archive: `pulumi-resource-kubernetes-v${PLUGIN_VERSIONS.kubernetes}-linux-amd64.tar.gz`,
    checksums: `pulumi-kubernetes_${PLUGIN_VERSIONS.kubernetes}_checksums.txt`,
    depth: 0,
  });
}

export function etcdRecipe(version: string): Recipe {
  const build = {
    module: `etcd-${version.replace(/\.\d+$/, "")}`,
    programs: { etcd: "go.etcd.io/etcd/server/v3", etcdutl: "go.etcd.io/etcd/etcdutl/v3" },
    optimise: true,
  };
  return goRecipe(build, "40 s", {
    repository: "etcd-io/etcd",
    tag: `v${version}`,
    archive: `etcd-v${version}-linux-amd64.tar.gz`,
    checksums: "SHA256SUMS",
    depth: 1,
  });
}

export function cloudProviderRecipe(): Recipe {
  const programs = {
    "cloud-controller-manager": "sigs.k8s.io/cloud-provider-azure/cmd/cloud-controller-manager",
    "cloud-node-manager": "sigs.k8s.io/cloud-provider-azure/cmd/cloud-node-manager",
  };
  return goRecipe({ module: "cloud-provider-azure", programs }, "4 min");
}

export function corednsRecipe(): Recipe {
  return condaPrograms("coredns", ["coredns=1.8.4"], ["coredns"]);
}

export function nodeRecipe(): Recipe {
  return condaEnvironment("node", "nodejs=22.22.3");
}

export const azuriteRecipe: Recipe = {
  name: "azurite",
  inputs: AZURITE,
  usualTime: "1 min",
  async make(output, { signal }) {
    await writeFile(join(output, "package.json"), "{}\n");
    // The host's npm may run on an older Node than Azurite will.
    const options = ["--prefix", output, "--ignore-scripts", "--no-audit", "--no-fund", "--no-engine-strict"];
    await run(["npm", "install", ...options, AZURITE], { cwd: output, signal });
  },
};
