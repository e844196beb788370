// A user's program, run in place of the project's. What a test writes to program.json stands for an edit of it.
/* global require, exports */
/* eslint-disable @typescript-eslint/no-require-imports */
const { existsSync, readFileSync } = require("node:fs");
const { join } = require("node:path");
const { ConfigMap } = require("@pulumi/kubernetes/core/v1");
const pulumi = require("@pulumi/pulumi");
const { argsFromConfig, Cluster } = require("baton");

const file = join(pulumi.runtime.getRootDirectory(), "program.json");
const {
  name = pulumi.getStack(),
  inputs = {},
  ...options
} = existsSync(file) ? JSON.parse(readFileSync(file, "utf8")) : {};
// By type: the inputs that a transformation sets.
const transformations = [({ type, props, opts }) => inputs[type] && { props: { ...props, ...inputs[type] }, opts }];
const cluster = new Cluster(name, argsFromConfig(), { ...options, transformations });
new ConfigMap("mine", { metadata: { name: "mine" } }, { provider: cluster.provider });
exports.kubeconfig = cluster.kubeconfig;
