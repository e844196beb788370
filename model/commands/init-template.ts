// The files that `baton init` writes, apart from the pipeline.
import { NEWEST_PROFILE } from "../kubernetes/node-profiles";
import { RELEASES } from "../kubernetes/releases";

const PROGRAM = `import * as pulumi from "@pulumi/pulumi";
import { argsFromConfig, Cluster } from "baton";

const args = argsFromConfig();
// Your own Kubernetes resources take { provider: cluster.provider }.
const cluster = new Cluster(args.clusterName ?? pulumi.getStack(), args);

export const {
  kubeconfig,
  clusterIdentifier,
  endpoint,
  certificateAuthority,
  kubernetesVersion,
  oidcIssuerUrl,
  resourceGroupName,
  virtualNetworkId,
  subnetId,
  networkSecurityGroupId,
  routeTableId,
  outboundIpAddress,
  controlPlaneIdentity,
  kubeletIdentity,
} = cluster;
`;

const COMPILER_SETTINGS = {
  compilerOptions: { strict: true, target: "es2022", module: "nodenext", skipLibCheck: true, types: [] },
  files: ["index.ts"],
};

/** The newest minor but one, so that a new cluster has an upgrade to try. */
const FIRST_VERSION = RELEASES.at(-2)?.suggestedPatch;

const OPEN_ENDPOINT = `  # The endpoint is open to everyone until you say who may reach it.
  # baton:apiServer:
  #   authorizedIpRanges: [203.0.113.0/24]`;

const POOLS = `  baton:nodePools:
    general:
      vmSize: Standard_D4ds_v5
      count: 2
      availabilityZones: ["1", "2", "3"]`;

type Config = Readonly<Record<string, unknown>>;

/**
 * A further stack starts in the region and at the versions of `sibling`. It leaves out the keys that are `shared` in
 * Pulumi.yaml, since its own would replace them.
 */
export function stackTemplate(clusterName: string, sibling: Config = {}, shared: readonly string[] = []): string {
  const like = (key: string, otherwise: string | undefined): [string, string] => {
    const value = typeof sibling[key] === "string" ? sibling[key] : otherwise;
    return [key, `  ${key}: ${/^[a-z]{5,}\d?$/.test(value ?? "") ? value : JSON.stringify(value)}`];
  };
  const sections = [
    like("azure-native:location", "westeurope"),
    ["", `  # It cannot change. A copy of this file needs another.\n  baton:clusterName: "${clusterName}"`],
    like("baton:kubernetesVersion", FIRST_VERSION),
    like("baton:nodeProfile", NEWEST_PROFILE),
    ["baton:apiServer", OPEN_ENDPOINT],
    ["baton:nodePools", POOLS],
  ] as const;
  const own = sections.filter(([key]) => !shared.includes(key)).map(([, text]) => text);
  return ["# yaml-language-server: $schema=node_modules/baton/stack.schema.json", "config:", ...own, ""].join("\n");
}

/** By path. Both names hold only letters, digits and hyphens. */
export function projectTemplate(project: string, stack: string): Record<string, string> {
  const asJson = (value: object): string => `${JSON.stringify(value, undefined, 2)}\n`;
  return {
    "Pulumi.yaml": `name: "${project}"\nruntime: nodejs\nmain: index.ts\n`,
    [`Pulumi.${stack}.yaml`]: stackTemplate(stack),
    "index.ts": PROGRAM,
    "tsconfig.json": asJson(COMPILER_SETTINGS),
    "policies/PulumiPolicy.yaml": "runtime:\n  name: nodejs\n  options:\n    typescript: false\n",
    "policies/package.json": asJson({ name: "policies", version: "1.0.0", private: true, main: "index.js" }),
    "policies/index.js": 'require("baton/policy-pack");\n',
  };
}
