import assert from "node:assert/strict";
import { test } from "node:test";
import { withEvictions } from "../../../hooks/drain/undo";
import { removeMaster } from "../../../hooks/control-plane/remove-master";
import { controlPlaneReady } from "../../../hooks/steps/control-plane-ready";
import { tokenPath } from "../../../model/boot/cluster-objects";
import { bootstrapToken } from "../../../model/stored/keys";
import { MINUTE } from "../../../model/util/time";
import { Case, OLD, QUICK } from "../../simulation/case";

const [PREDECESSOR, SUCCESSOR] = ["master-0-bbbbb", "master-0-ccccc"];
const FIRST_MASTERS = [PREDECESSOR, "master-1-bbbbb", "master-2-bbbbb"];
const memberIds = (world) => world.members.map(({ id }) => id).sort();

async function duringPatchBump(keys = {}) {
  const world = new Case({ ...OLD, ...keys });
  await world.begin({ ...QUICK, ...keys });
  return world;
}

for (const count of [1, 3]) {
  test(`one of ${count} control plane nodes is drained, stopped, and taken out of etcd before it is deleted`, async () => {
    const world = await duringPatchBump({ controlPlane: { count } });
    world.addPod(PREDECESSOR);
    await world.fill("master-0");
    world.assertOrder(
      `ran kubeadm ${SUCCESSOR}`,
      `lead ${SUCCESSOR}`,
      "evict web-1",
      `ran stop ${PREDECESSOR}`,
      `remove member ${PREDECESSOR}`,
      `delete machine ${PREDECESSOR}`,
      `delete node ${PREDECESSOR}`,
    );
    assert.equal(world.members.length, count);
  });
}

test("a new node's boot commands are deleted once it is healthy, and before the old node goes", async () => {
  const world = await duringPatchBump();
  await world.fill("master-0");
  world.assertOrder(`ran kubeadm ${SUCCESSOR}`, `clear commands ${SUCCESSOR}`, `delete machine ${PREDECESSOR}`);
  await world.fill("master-0");
  assert.equal(world.did("run kubeadm").length, 1);
});

test("a patch bump writes kubeadm's binding and settings before the join", async () => {
  const world = await duringPatchBump();
  await world.fill("master-0");
  for (const name of ["kubeadm:apiserver-kubelet-client", "kubeadm-config", "kubelet-config", "bootstrap-token"])
    world.assertOrder(`apply ${name}`, "run kubeadm");
  const { data } = world.objects.get("/api/v1/namespaces/kube-system/configmaps/kubeadm-config");
  assert.match(data.ClusterConfiguration, /^kubernetesVersion: v1\.35\.9$/m);
});

test("each join gets the keys as protected parameters, and its token is removed", async () => {
  const world = new Case(OLD);
  await world.upToPools();
  const { keys } = world.context;
  for (const name of [SUCCESSOR, "master-1-ccccc", "master-2-ccccc"]) {
    const { text, secrets } = world.scripts.get(`kubeadm ${name}`);
    const files = Object.values(secrets).map((value) => Buffer.from(String(value), "base64").toString());
    for (const { key } of [...keys.clusterCas, ...keys.etcdCas, ...keys.serviceAccountKeys])
      assert.ok(files.includes(key));
    assert.match(text, /kubeadm join/);
    assert.doesNotMatch(text, /PRIVATE|kubeadm init/);
    assert.equal(world.objects.has(tokenPath(bootstrapToken(keys, name))), false);
  }
  assert.equal(world.did("apply bootstrap-token").length, 3);
});

for (const [what, faults, kind, log] of [
  ["install", { failingScript: "install" }, "boot-failed", /no space left/],
  ["join", { failingScript: "kubeadm" }, "boot-failed", /no space left/],
  ["run its scheduler", { crashingPod: "kube-scheduler" }, "unhealthy-successor", /log of master-0-ccccc/],
  ["run kube-proxy", { crashingPod: "kube-proxy" }, "unhealthy-successor", /log of master-0-ccccc/],
]) {
  test(`a successor that cannot ${what} is deleted, its log kept, and its predecessor untouched`, async () => {
    const world = await duringPatchBump();
    Object.assign(world.faults, faults);
    await assert.rejects(world.fill("master-0"), { kind, undone: [`${SUCCESSOR} was deleted, and its log kept.`] });
    assert.match(world.savedLogs.get(SUCCESSOR), log);
    assert.deepEqual([[...world.vms.keys()], memberIds(world)], [FIRST_MASTERS, FIRST_MASTERS]);
    assert.doesNotMatch(world.log.join("\n"), new RegExp(PREDECESSOR));
    assert.doesNotMatch([...world.objects.keys()].join(), /bootstrap-token/);
  });
}

test("a blocked drain keeps the control plane node, uncordoned, and reruns add no other successor", async () => {
  const world = await duringPatchBump();
  world.addPod(PREDECESSOR);
  world.budgets.push({ controller: "web", minAvailable: 1 });
  for (const generation of ["ccccc", "ddddd"]) {
    await assert.rejects(world.fill("master-0", generation), { kind: "drain-blocked" });
    assert.deepEqual([world.did("run stop"), world.markedNodes(), world.members.length], [[], [], 4]);
    await world.begin(QUICK);
  }
  world.budgets.pop();
  await world.fill("master-0", "fffff");
  assert.deepEqual(world.did("run kubeadm"), [`run kubeadm ${SUCCESSOR}`]);
  assert.deepEqual(memberIds(world), [SUCCESSOR, ...FIRST_MASTERS.slice(1)]);
});

for (const count of [1, 3]) {
  for (const step of ["ran install", "ran kubeadm", "run stop", "delete machine", "delete node"]) {
    test(`of ${count} control plane nodes, a replacement interrupted at "${step}" resumes on the same new node`, async () => {
      const keys = { ...QUICK, controlPlane: { count } };
      const world = await duringPatchBump(keys);
      world.interruptAt(step);
      await assert.rejects(world.fill("master-0"), /interrupted/);
      await world.begin(keys);
      await world.fill("master-0", "ddddd");
      assert.deepEqual(world.did("run kubeadm"), [`run kubeadm ${SUCCESSOR}`]);
      const expected = [SUCCESSOR, ...FIRST_MASTERS.slice(1, count)];
      assert.deepEqual([[...world.vms.keys()].sort(), memberIds(world)], [expected, expected]);
      assert.equal(world.nodes.has(PREDECESSOR), false);
    });
  }
}

test("a control plane node whose API server will not stop keeps its etcd member", async () => {
  const world = await duringPatchBump();
  world.faults.failingScript = "stop";
  await assert.rejects(world.fill("master-0"), { kind: "stop-failed" });
  assert.deepEqual([world.did("remove member"), world.did("delete")], [[], []]);
});

test("a learner that never started is cleared before the join", async () => {
  const world = await duringPatchBump();
  world.members.push({ id: "learner", name: "", isLearner: true });
  await world.fill("master-0");
  world.assertOrder("remove member learner", "run kubeadm");
});

test("preflight removes the member and Node of a control plane node that was deleted by hand", async () => {
  const world = new Case();
  world.destroy(PREDECESSOR);
  const { replacements } = await world.begin();
  assert.deepEqual(Object.keys(replacements), ["master-0"]);
  assert.deepEqual(memberIds(world), FIRST_MASTERS.slice(1));
  assert.equal(world.nodes.has(PREDECESSOR), false);
});

test("preflight removes a powered-off control plane node without waiting on it", async () => {
  const world = new Case();
  world.powerOff(PREDECESSOR);
  await world.begin();
  assert.deepEqual(
    world.log,
    ["remove member", "delete machine", "delete node"].map((action) => `${action} ${PREDECESSOR}`),
  );
});

test("preflight removes the VM and NIC that a killed run half made", async () => {
  const world = new Case(OLD);
  world.addVm("master-0-zzzzz", "master-0");
  world.nics.set("master-1-zzzzz", world.tagsFor("master-1", ""));
  await world.begin();
  assert.deepEqual([[...world.vms.keys()], [...world.nics.keys()]], [FIRST_MASTERS, []]);
});

test("no member is removed when those that stay would be no majority", async () => {
  const world = new Case();
  world.powerOff("master-2-bbbbb");
  await assert.rejects(
    withEvictions(world.context, (evictions) => removeMaster(world.context, evictions, PREDECESSOR)),
    {
      kind: "quorum",
      message: /would leave 1\/2 etcd voters/,
    },
  );
  assert.deepEqual(world.log, []);
});

test("the old node stays when etcd loses its majority during the replacement", async () => {
  const world = await duringPatchBump();
  world.before("run stop", () => FIRST_MASTERS.slice(1).forEach((name) => world.powerOff(name)));
  await assert.rejects(world.fill("master-0"), { kind: "unreachable" });
  assert.deepEqual([world.did("remove member"), world.did("delete")], [[], []]);
});

test("the control plane check refuses at once when a replacement was skipped", async () => {
  const world = await duringPatchBump();
  await world.fill("master-0");
  const [start, actions] = [world.clock.now(), world.log.length];
  await assert.rejects(controlPlaneReady(world.context), {
    kind: "control-plane-not-ready",
    message: /master-1-bbbbb was built from other settings/,
  });
  assert.ok(world.clock.now() - start < MINUTE);
  assert.deepEqual([world.record.run.stage, world.log.length], ["prepared", actions]);
});

test("the control plane check removes the nodes that a smaller count leaves over", async () => {
  const world = new Case({ controlPlane: { count: 5 } });
  await world.upToPools();
  assert.deepEqual([[...world.vms.keys()], memberIds(world)], [FIRST_MASTERS, FIRST_MASTERS]);
  assert.equal(world.record.masterCount, 3);
});

test("a lone control plane node's replacement, killed after the API server stopped, resumes", async () => {
  const keys = { ...QUICK, controlPlane: { count: 1 } };
  const world = await duringPatchBump(keys);
  const { etcd } = world.context;
  world.context.etcd = { ...etcd, removeMember: () => Promise.reject(new Error("interrupted")) };
  await assert.rejects(world.fill("master-0"), /interrupted/);
  world.context.etcd = etcd;
  await world.begin(keys);
  await world.fill("master-0");
  assert.deepEqual([...world.vms.keys()], [SUCCESSOR]);
});

test("a new node that dies after its health checks is removed, and the old one kept", async () => {
  const world = await duringPatchBump();
  world.interruptAt("run stop");
  await assert.rejects(world.fill("master-0"));
  world.powerOff(SUCCESSOR);
  await world.begin(QUICK);
  assert.deepEqual(world.did("delete machine"), [`delete machine ${SUCCESSOR}`]);
});
