import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { describe, test } from "node:test";
import fc from "fast-check";
import { localShell } from "../../../hooks/clients/shell";
import { readControlPlane } from "../../../hooks/common/observe";
import { makeKeys } from "../../../hooks/common/pki";
import { checked, takeSnapshot, verifySnapshot } from "../../../hooks/control-plane/etcd-snapshot";
import { MINUTE } from "../../../model/util/time";
import { Case, OLD, QUICK } from "../../simulation/case";
import { withPool } from "../../support/model";

const CHECKED = { upgradeSettings: { healthCheckCommand: "./smoke.sh" } };

describe("a snapshot", () => {
  test("is kept before the control plane nodes roll, and not for a change of pools alone", async () => {
    const world = new Case(OLD);
    await world.begin({ ...OLD, ...withPool({ count: 5 }) });
    assert.equal(world.snapshots.size, 0);
    await world.begin();
    assert.deepEqual(
      [...world.snapshots.values()].map(({ snapshot }) => snapshot.kubernetesVersion),
      ["1.35.8"],
    );
  });

  test("that reads back damaged stops the update before any change", async () => {
    const world = new Case(OLD);
    world.faults.damagesSnapshots = true;
    await assert.rejects(world.begin(), { kind: "snapshot-failed", message: /checksum does not match/ });
    assert.deepEqual([world.record.run.stage, world.log], ["started", []]);
  });

  test("is told from that of a cluster with other keys, however it is cut into chunks", async () => {
    const { context, snapshots } = new Case();
    const [own, other] = await Promise.all([makeKeys(0), makeKeys(0)]);
    const data = Buffer.from(`objects ${own.clusterCas[0].certificate} objects`);
    const whole = Buffer.concat([data, createHash("sha256").update(data).digest()]);
    snapshots.set("kept", { chunks: [...whole].map((byte) => Buffer.of(byte)) });
    await verifySnapshot({ ...context, keys: { keyring: own } }, "kept");
    await assert.rejects(verifySnapshot({ ...context, keys: { keyring: other } }, "kept"), {
      kind: "foreign-snapshot",
    });
  });

  test("passes its check however it is cut into chunks, and fails it when a byte is lost", async () => {
    const read = async (chunks) => {
      const passed = [];
      for await (const chunk of checked(chunks)) passed.push(chunk);
      return Buffer.concat(passed);
    };
    const property = fc.asyncProperty(
      fc.uint8Array({ minLength: 1, maxLength: 200 }),
      fc.integer({ min: 1, max: 70 }),
      async (data, size) => {
        const whole = Buffer.concat([data, createHash("sha256").update(data).digest()]);
        const chunks = Array.from({ length: Math.ceil(whole.length / size) }, (_, index) =>
          whole.subarray(index * size, (index + 1) * size),
        );
        assert.deepEqual(await read(chunks), whole);
        await assert.rejects(read([whole.subarray(0, -1)]));
      },
    );
    await fc.assert(property, { seed: Number(process.env.SEED ?? 1) });
  });
});

describe("a restore", () => {
  const restoring = async (world) => {
    const snapshot = await takeSnapshot(world.context, await readControlPlane(world.context, world.record));
    await world.begin({}, snapshot);
  };

  for (const [script, until] of [
    ["install", "its successor is installed"],
    ["snapshot", "its snapshot has run on the successor"],
  ]) {
    test(`deletes no control plane node until ${until}`, async () => {
      const world = new Case();
      await restoring(world);
      world.faults.failingScript = script;
      await assert.rejects(world.fill("master-0"), { kind: "boot-failed" });
      assert.deepEqual(world.did("delete machine"), ["delete machine master-0-ccccc"]);
      assert.equal(world.record.restore.hasRemovedMasters, undefined);
    });
  }

  test("that was interrupted is never continued by an ordinary update", async () => {
    const world = new Case();
    await restoring(world);
    world.interruptAt("ran snapshot");
    await assert.rejects(world.fill("master-0"), /interrupted/);
    await assert.rejects(world.begin(), { kind: "restore-unfinished", remedy: /baton restore --cancel/ });
    assert.deepEqual(world.did("delete"), []);
  });

  test("that is cancelled while it runs deletes nothing, and the next update keeps the old nodes", async () => {
    const world = new Case();
    await restoring(world);
    world.before("ran snapshot", () => (world.record = { ...world.record, restore: undefined }));
    await assert.rejects(world.fill("master-0"), { kind: "restore-cancelled" });
    assert.deepEqual((await world.begin()).replacements, {});
    assert.deepEqual(world.did("delete machine"), ["delete machine master-0-ccccc"]);
  });

  test("rebuilds every control plane node and keeps the pools", async () => {
    const world = new Case();
    await restoring(world);
    assert.deepEqual(Object.keys(world.context.plan.replacements), ["master-0", "master-1", "master-2"]);
  });

  test("keeps the snapshot's SAS URL out of the script's text", async () => {
    const world = new Case();
    await restoring(world);
    await world.fill("master-0");
    const { text, secrets } = world.scripts.get("snapshot master-0-ccccc");
    assert.match(text, /--bump-revision \d+ --mark-compacted/);
    assert.doesNotMatch(text, /sig=secret/);
    assert.ok(Object.values(secrets).some((value) => Buffer.from(value, "base64").includes("sig=secret")));
    assert.deepEqual([[...world.vms.keys()], world.record.restore.isServing], [["master-0-ccccc"], true]);
  });
});

describe("the health check", () => {
  test("runs after each control plane node, the canary and the pool", async () => {
    const world = new Case(OLD);
    await world.upToPools(CHECKED);
    await world.fill("pool-apps");
    assert.deepEqual(world.did("check"), [
      "check master",
      "check master",
      "check master",
      "check canary",
      "check pool",
    ]);
  });

  test("that fails at the canary leaves every old node, and no mark", async () => {
    const world = new Case(withPool(OLD));
    await world.upToPools(CHECKED);
    world.faults.failingCheck = "canary";
    await assert.rejects(world.fill("pool-apps"), { kind: "health-check", message: /the shop is down/ });
    assert.deepEqual([world.did("delete machine"), world.markedNodes()], [[], []]);
    assert.equal(world.did("capacity").length, 1);
  });

  test("that failed after a pool runs again in a rerun that has nothing left to replace", async () => {
    const world = new Case(withPool(OLD));
    world.faults.failingCheck = "pool";
    for (let run = 0; run < 2; run++) {
      await world.upToPools(CHECKED);
      await assert.rejects(world.fill("pool-apps"), { kind: "health-check" });
    }
  });

  test("gets a kubeconfig and its stage, and is ended at its timeout with all that it started", async () => {
    const call = { kubeconfig: "the config", variables: { BATON_CHECK_STAGE: "pool" }, timeout: MINUTE };
    assert.deepEqual(await localShell({ ...call, command: 'echo "$(cat "$KUBECONFIG") at $BATON_CHECK_STAGE"' }), {
      succeeded: true,
      output: "the config at pool\n",
    });
    const { succeeded, output } = await localShell({ ...call, command: "sleep 600 & wait", timeout: 20 });
    assert.deepEqual([succeeded, /did not end within/.test(output)], [false, true]);
  });
});

describe("a canary's soak", () => {
  const SOAKING = { upgradeSettings: { canarySoakInMinutes: 10 } };

  test("passes before any old node is deleted", async () => {
    const world = new Case(withPool(OLD));
    await world.upToPools(SOAKING);
    const startedAt = world.clock.now();
    world.before("delete machine", () => assert.ok(world.clock.now() - startedAt >= 10 * MINUTE));
    await world.fill("pool-apps");
    assert.deepEqual([...world.scaleSets.keys()], ["apps-ccccc"]);
  });

  test("fails when a pod that was healthy crashes on the canary", async () => {
    const world = new Case(withPool(OLD));
    world.addPod("apps-bbbbb-0");
    await world.upToPools(SOAKING);
    world.clock.after(3 * MINUTE, () => {
      const moved = [...world.pods.values()].find(({ name }) => name.endsWith("+"));
      Object.assign(moved, { ready: false, state: "CrashLoopBackOff" });
    });
    await assert.rejects(world.fill("pool-apps"), { kind: "canary-failed", message: /CrashLoopBackOff/ });
    assert.deepEqual([world.did("delete machine"), world.markedNodes()], [[], ["apps-ccccc-0"]]);
    assert.match(
      [...world.pods.values()].find(({ name, ready }) => name.startsWith("web") && ready).nodeName,
      /^apps-bbbbb/,
    );
  });
});

describe("a pause", () => {
  const pause = (world) => () => (world.record = { ...world.record, pause: "someone" });

  test("stops a pool's roll, and removes its drain markers", async () => {
    const world = new Case(withPool({ ...OLD, count: 6 }));
    await world.upToPools({ ...withPool({ count: 6 }), upgradeSettings: { maxSurge: 1 } });
    world.before("delete machine", pause(world));
    await assert.rejects(world.fill("pool-apps"), { kind: "paused" });
    assert.deepEqual([world.did("delete machine").length, world.markedNodes()], [1, []]);
  });

  test("does not part a stopped API server from the removal of its member", async () => {
    const world = new Case(OLD);
    await world.begin(QUICK);
    world.before("run stop", pause(world));
    await world.fill("master-0");
    assert.equal(world.members.length, 3);
    await assert.rejects(world.begin(QUICK), /paused by someone/);
  });
});
