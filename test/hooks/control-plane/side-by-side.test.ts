// Whole updates on the model engine, which the simulation's checker watches too.
import assert from "node:assert/strict";
import { test } from "node:test";
import { DAY, MINUTE, SECOND } from "../../../model/util/time";
import { Simulation } from "../../simulation/history";
import { ACTIONS } from "../../simulation/operator";

const FILE = {
  kubernetesVersion: "1.35.8",
  controlPlane: { count: 3, vmSize: "Standard_D4ds_v5" },
  nodePools: { apps: { vmSize: "Standard_D4ds_v5", count: 1 } },
  upgradeSettings: { drainTimeoutInMinutes: 1.5, readyTimeoutInMinutes: 1 },
  addons: [],
};

/** `story` begins with three control plane nodes, and an edit that replaces them. */
function scenario(title, story, hasKnownQuota = true) {
  test(title, async () => {
    const { world, operator, checker, stack } = new Simulation({ seed: 1, file: FILE, steps: [], hasKnownQuota });
    const tell = async () => {
      assert.ok((await operator.up()).succeeded);
      const old = [...world.vms.keys()];
      world.log.length = 0;
      world.faults.deletionTimeOf = () => 2 * MINUTE;
      operator.edit((file) => (file.controlPlane.vmSize = "Standard_D8ds_v5"));
      const did = (start) => world.log.filter((line) => line.startsWith(start));
      const at = (start, action) => {
        let isDue = true;
        world.observers.push((line) => void (isDue && line.startsWith(start) && ((isDue = false), action())));
      };
      const up = async () => {
        const { succeeded, output } = await operator.up();
        assert.ok(succeeded, output);
      };
      await story({ world, operator, stack, old, did, at, up });
    };
    assert.equal(await world.clock.finish(tell(), DAY), undefined);
    assert.deepEqual(checker.violations, []);
  });
}

const slotsIn = (lines) => lines.map((line) => /master-(\d)/.exec(line)[1]).join("");

scenario(
  "the VMs are built at once and join in turn, and no join waits for a deletion",
  async ({ world, old, did, at, up }) => {
    const seen = {};
    at("run kubeadm master-0", () => (seen.installed = did("ran install").length));
    at("run kubeadm master-2", () => (seen.old = old.map((name) => world.vms.get(name).state)));
    await up();
    assert.deepEqual(seen, { installed: 3, old: ["Deleting", "Deleting", "Succeeded"] });
    assert.equal(slotsIn(world.log.filter((line) => /^(run kubeadm|remove member)/.test(line))), "001122");
    assert.deepEqual([world.vms.size, did("run install").length], [3, 3]);
  },
);

scenario(
  "where the quota is not known, a VM is built only once the last old one is gone",
  async ({ world, up }) => {
    let most = 0;
    world.observers.push(() => void (most = Math.max(most, world.vms.size)));
    await up();
    assert.equal(most, 4);
  },
  false,
);

scenario(
  "a first node that fails stops the rest, and the next update uses their VMs",
  async ({ world, operator, old, did, up }) => {
    world.faults.failingScript = "kubeadm";
    const { output } = await operator.up();
    assert.match(output, /boot-failed: master-0 stopped[^]*3\/3 healthy, 2 waiting to join/);
    assert.deepEqual([slotsIn(did("run kubeadm")), world.members.map(({ name }) => name)], ["0", old]);
    const waiting = [...world.vms.keys()].filter((name) => !old.includes(name));

    world.faults.failingScript = undefined;
    await world.clock.sleep(60 * MINUTE);
    await up();
    assert.deepEqual([...world.vms.keys()].sort().slice(1), waiting.sort());
    assert.equal(slotsIn(did("create")), "0120");
  },
);

scenario("while the API is down, a VM that waits to join is not called running", async ({ world, operator, old }) => {
  world.faults.failingScript = "kubeadm";
  await operator.up();
  for (const name of old) world.vms.get(name).stopped = true;
  assert.match((await operator.up()).output, /3 powered off \(.*2 waiting to join \(/);
});

scenario("VMs whose downloads fail are deleted, and none joins", async ({ world, operator, old, did }) => {
  world.faults.failingScript = "install";
  assert.match((await operator.up()).output, /boot-failed/);
  assert.deepEqual([[...world.vms.keys()], did("run kubeadm")], [old, []]);
});

scenario(
  "a pause stops before the next join, and leaves no old node half removed",
  async ({ world, operator, did, at, up }) => {
    at("remove member", () => (world.record = { ...world.record, pause: "someone" }));
    assert.match((await operator.up()).output, /paused: master-1 stopped/);
    assert.deepEqual([slotsIn(did("run kubeadm")), world.members.length, world.vms.size], ["0", 3, 5]);
    assert.ok([...world.nodes.values()].every(({ cordoned }) => !cordoned));

    await ACTIONS["clear the pause"](operator, 0);
    await up();
    assert.equal(did("create").length, 3);
  },
);

for (const [what, change] of Object.entries({
  "the edit is undone": ({ stack }) => (stack.file = FILE),
  "the size is changed again": ({ operator }) =>
    operator.edit((file) => (file.controlPlane.vmSize = "Standard_D2ds_v5")),
  "they were powered off": ({ world }, waiting) => waiting.forEach((name) => world.powerOff(name)),
}))
  scenario(`the VMs that wait are deleted if ${what}`, async (story) => {
    const { world, operator, old, up } = story;
    world.faults.failingScript = "kubeadm";
    await operator.up();
    world.faults.failingScript = undefined;
    const waiting = [...world.vms.keys()].filter((name) => !old.includes(name));
    change(story, waiting);
    await up();
    assert.deepEqual([waiting.length, waiting.filter((name) => world.vms.has(name))], [2, []]);
  });

scenario("VMs that wait do not hide that quorum is lost", async ({ world, operator, old }) => {
  world.faults.failingScript = "kubeadm";
  await operator.up();
  for (const name of old.slice(1)) world.destroy(name);
  assert.match((await operator.up()).output, /no-quorum: .*Azure has 1 left/);
});

scenario("a handover that fails leaves the lock to the deletion beside it", async ({ world, operator, old, at }) => {
  const calls = new Set();
  at("remove member", () => (world.record = { ...world.record, pause: "someone" }));
  world.onCall = (_, name) => calls.add(name);
  assert.match((await operator.up()).output, /paused/);
  assert.deepEqual([world.vms.has(old[0]), calls.has("lock"), calls.has("unlock")], [false, true, false]);
});

scenario("a window that closes stops before the next join", async ({ world, operator, did }) => {
  const opensAt = new Date(world.clock.now() - MINUTE).toISOString().slice(11, 16);
  operator.edit((file) => (file.maintenanceWindows = { nightly: { startTime: opensAt, durationInHours: 1 } }));
  world.observers.push((line) => line.startsWith("run stop master-0") && world.clock.sleep(60 * MINUTE - 10 * SECOND));
  assert.match((await operator.up()).output, /window-closed: master-1 stopped/);
  assert.equal(slotsIn(did("run kubeadm")), "0");
});

scenario(
  "a stack that lacks the steps for this gains them in an update that does nothing",
  async ({ world, stack, up }) => {
    stack.file = FILE;
    const added = Object.keys(stack.state.steps).filter((name) => /-(install|retire)$/.test(name));
    for (const name of added) Reflect.deleteProperty(stack.state.steps, name);
    const [record, runs] = [structuredClone(world.record), world.journal.size];
    await up();
    assert.deepEqual([world.log, world.record, world.journal.size], [[], record, runs]);
    assert.equal(added.filter((name) => name in stack.state.steps).length, 5);
  },
);
