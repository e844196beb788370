// What the program tells the rules about the addons of a stack from the first release.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import * as pulumi from "@pulumi/pulumi";
import { declaredAddonsOf } from "../../components/addons/review";
import { SMALL_POD_CIDR } from "../../model/spec/pod-range";
import { parseStack } from "../../model/config/parse";
import { isUnchanged } from "../../model/impact/addon-edits";
import { clustersIn } from "../../model/stored/stack-state";
import { filesOf, stackKeys } from "../support/model";

const [cluster] = clustersIn(JSON.parse(readFileSync("test/releases/0.1.0/state.json", "utf8")));

async function objectsOf(keys, addon) {
  const network = { podCidr: SMALL_POD_CIDR, ...keys.network };
  const parsed = parseStack(stackKeys({ ...keys, network }), filesOf());
  const { objects } = await declaredAddonsOf(parsed, pulumi.output(cluster.target), Promise.resolve(cluster));
  return Object.fromEntries(objects.filter((each) => each.addon === addon).map((each) => [each.declared.kind, each]));
}

// The engine ignores changes to the data, so other data under this name would never reach a cluster.
test("kube-proxy's ConfigMap holds under its plain name exactly what the first release wrote", async () => {
  const { ConfigMap } = await objectsOf({}, "kube-proxy");
  assert.deepEqual(ConfigMap.declared, ConfigMap.inputs);
});

for (const [addon, kind, keys, other] of [
  [
    "kube-proxy",
    "DaemonSet",
    { kubeProxy: { config: { mode: "nftables" } } },
    { kubeProxy: { config: { mode: "ipvs" } } },
  ],
  ["coredns", "Deployment", { coreDns: { forwardZones: { a: ["10.0.0.4"] } } }, {}],
]) {
  test(`each configuration of ${addon} is a resource of its own, which its pods prove before the roll goes on`, async () => {
    const [first, second] = [await objectsOf(keys, addon), await objectsOf(other, addon)];
    assert.notEqual(first.ConfigMap.id, second.ConfigMap.id);
    assert.notEqual(first.ConfigMap.declared.metadata.name, second.ConfigMap.declared.metadata.name);
    const { minReadySeconds, template } = first[kind].declared.spec;
    assert.equal(template.spec.volumes[0].configMap.name, first.ConfigMap.declared.metadata.name);
    assert.ok(minReadySeconds > 0);
    assert.deepEqual(first.ConfigMap.ignored, ["data"]);
  });
}

test("CoreDNS's count is Baton's only if the stack file sets it", async () => {
  const [unset, set] = [await objectsOf({}, "coredns"), await objectsOf({ coreDns: { replicas: 4 } }, "coredns")];
  assert.deepEqual([unset.Deployment.ignored, set.Deployment.ignored], [["spec.replicas"], []]);
  assert.equal(set.Deployment.declared.spec.replicas, 4);
  assert.deepEqual(
    Object.keys(unset).filter((kind) => isUnchanged(unset[kind])),
    ["ClusterRole", "ServiceAccount", "ClusterRoleBinding", "PodDisruptionBudget"],
  );
});

test("a cluster without kube-proxy declares none of its objects", async () => {
  const keys = { network: { networkPlugin: "cilium" }, kubeProxy: { enabled: false } };
  assert.deepEqual(await objectsOf(keys, "kube-proxy"), {});
});
