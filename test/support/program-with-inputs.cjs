// A user's program, whose cluster takes values from resources of the same update. Each `app:round` makes new ones.
/* global require, exports */
/* eslint-disable @typescript-eslint/no-require-imports */
const { UserAssignedIdentity } = require("@pulumi/azure-native/managedidentity");
const { Provider } = require("@pulumi/azure-native/provider");
const { ResourceGroup } = require("@pulumi/azure-native/resources");
const { local } = require("@pulumi/command");
const pulumi = require("@pulumi/pulumi");
const { argsFromConfig, Cluster } = require("baton");

const config = new pulumi.Config("app");
const round = config.require("round");
const provider = new Provider("own", { location: "northeurope", clientSecret: config.requireSecret("clientSecret") });
const parent = new pulumi.ComponentResource("app:index:Platform", "platform", {}, { providers: [provider] });

const group = new ResourceGroup("shared", { resourceGroupName: "shared" }, { parent });
const identity = new UserAssignedIdentity(`workers-${round}`, { resourceGroupName: group.name }, { parent });
const password = new local.Command(
  `password-${round}`,
  { create: "od -An -N12 -tx1 /dev/urandom | tr -cd 0-9a-f", logging: "none" },
  { parent, additionalSecretOutputs: ["stdout"] },
).stdout;

const args = argsFromConfig();
const markGroup = ({ type, props, opts }) =>
  type.endsWith(":ResourceGroup") ? { props: { ...props, tags: { ...props.tags, by: "transform" } }, opts } : undefined;
const cluster = new Cluster(
  "sandbox",
  {
    ...args,
    kubernetesVersion: pulumi.output(args.kubernetesVersion),
    identity: { kubeletIdentityId: identity.id },
    tags: { workers: identity.clientId },
    controlPlane: { ...args.controlPlane, files: { "/etc/own/password": { content: password } } },
    nodePools: { apps: { ...args.nodePools.apps, files: { "/etc/own/password": { content: password } } } },
  },
  { parent, transforms: [markGroup] },
);
new local.Command("after", { create: "true" }, { dependsOn: cluster });

const { kubeconfig, controlPlaneIdentity, kubeletIdentity, certificateAuthority } = cluster;
const { subnetId, networkSecurityGroupId, routeTableId, outboundIpAddress } = cluster;
Object.assign(exports, { password, kubeconfig, controlPlaneIdentity, kubeletIdentity, certificateAuthority });
Object.assign(exports, { subnetId, networkSecurityGroupId, routeTableId, outboundIpAddress });
