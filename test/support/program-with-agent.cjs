// A user's program, run in place of the project's. Its DaemonSet gains a field that a 1.33 API server would silently drop.
/* global require, exports */
/* eslint-disable @typescript-eslint/no-require-imports */
const { DaemonSet } = require("@pulumi/kubernetes/apps/v1");
const { argsFromConfig, Cluster } = require("baton");

const args = argsFromConfig();
const cluster = new Cluster("sandbox", args);
const labels = { app: "agent" };
const pod = {
  // No node has this label: only the object matters.
  nodeSelector: { "example.com/agent": "true" },
  containers: [{ name: "agent", image: "busybox" }],
  ...(args.kubernetesVersion.startsWith("1.34") && { resources: { limits: { memory: "64Mi" } } }),
};
new DaemonSet(
  "agent",
  {
    metadata: { name: "agent", namespace: "kube-system", annotations: { "pulumi.com/skipAwait": "true" } },
    spec: { selector: { matchLabels: labels }, template: { metadata: { labels }, spec: pod } },
  },
  { provider: cluster.provider },
);
exports.kubeconfig = cluster.kubeconfig;
