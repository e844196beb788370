import assert from "node:assert/strict";
import { test } from "node:test";
import { errorsIn } from "../../model/finding";
import { judgeMaster, judgeWorker, STATIC_PODS } from "../../model/health";
import { workersToRemove } from "../../model/repair";
import { applyRules } from "../../model/rules";
import { versionOfImage } from "../../model/versions";
import { aDaemonPod, aMachine, aMember, aNode, aPod, aSpec, aWorker, NOW, withPool } from "../support/model";

const addons = ["kube-proxy", "cloud-node-manager", "cloud-controller-manager"].map((name) => aDaemonPod(name));
test("an old master whose mirror pod is being recreated is not broken", () => {
  const pods = STATIC_PODS.slice(0, 3).map((name) =>
    aPod({ namespace: "kube-system", name: `${name}-node`, isMirror: true }),
  );
  const evidence = {
    machine: aMachine(),
    node: aNode(),
    pods: [...pods, ...addons],
    members: [aMember("node")],
    apiServer: { version: "1.35.9", ready: true },
  };
  assert.equal(judgeMaster(evidence, true, NOW).state, "unhealthy");
});
test("workers that fail a minute apart are all spared", () => {
  const down = (name, minutes) => {
    const node = aNode({ ready: "unknown", readyChangedAt: NOW - minutes * 60_000 });
    return aWorker(name, { node, health: judgeWorker({ machine: aMachine(), node, pods: addons }, NOW) });
  };
  assert.deepEqual(
    workersToRemove([down("a", 5), down("b", 4), down("c", 4)]).map(({ name }) => name),
    [],
  );
});
test("a pod range too small for the machines is refused", () => {
  assert.notDeepEqual(errorsIn(applyRules({ spec: aSpec({ network: { podCidr: "100.64.0.0/22" } }), now: NOW })), []);
});
test("a vnet too small for the machines is refused", () => {
  assert.notDeepEqual(
    errorsIn(
      applyRules({ spec: aSpec({ network: { addressPrefix: "10.20.0.0/26" }, ...withPool({ count: 40 }) }), now: NOW }),
    ),
    [],
  );
});
test("a failed pod beside its ready replacement leaves a worker healthy", () => {
  const pods = [aDaemonPod("kube-proxy", { ready: false, finished: true }), ...addons];
  assert.equal(judgeWorker({ machine: aMachine(), node: aNode(), pods }, NOW).state, "healthy");
});
test("an image named only by digest has no version", () =>
  assert.equal(versionOfImage("registry.k8s.io/etcd@sha256:12ab"), undefined));
test("a pool's tag overrides the cluster's in any letter case", () => {
  assert.equal(
    Object.keys(aSpec({ tags: { Team: "a" }, ...withPool({ tags: { team: "b" } }) }).nodePools.apps.tags).length,
    1,
  );
});
