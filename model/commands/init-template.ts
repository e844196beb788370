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

const stackFile = (clusterName: string): string => `# yaml-language-server: $schema=node_modules/baton/stack.schema.json
config:
  azure-native:location: westeurope
  # It cannot change. A copy of this file needs another.
  baton:clusterName: "${clusterName}"
  baton:kubernetesVersion: "${FIRST_VERSION}"
  baton:nodeProfile: "${NEWEST_PROFILE}"
  # The endpoint is open to everyone until you say who may reach it.
  # baton:apiServer:
  #   authorizedIpRanges: [203.0.113.0/24]
  baton:nodePools:
    general:
      vmSize: Standard_D4ds_v5
      count: 2
      availabilityZones: ["1", "2", "3"]
`;

/** By path. Both names hold only letters, digits and hyphens. */
export function projectTemplate(project: string, stack: string): Record<string, string> {
  const asJson = (value: object): string => `${JSON.stringify(value, undefined, 2)}\n`;
  return {
    "Pulumi.yaml": `name: "${project}"\nruntime: nodejs\nmain: index.ts\n`,
    [`Pulumi.${stack}.yaml`]: stackFile(stack),
    "index.ts": PROGRAM,
    "tsconfig.json": asJson(COMPILER_SETTINGS),
    "policies/PulumiPolicy.yaml": "runtime:\n  name: nodejs\n  options:\n    typescript: false\n",
    "policies/package.json": asJson({ name: "policies", version: "1.0.0", private: true, main: "index.js" }),
    "policies/index.js": 'require("baton/policy-pack");\n',
  };
}
