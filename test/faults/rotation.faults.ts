// Every key is rotated, under traffic, on a cluster that release 0.1.0 built. Each test starts where the last one ended.
import assert from "node:assert/strict";
import { after, before, describe, it } from "node:test";
import { deployUnguarded, deployWeb, writeData } from "../../sandbox/harness/workload";
import { buildWithFirstRelease } from "../support/first-release";
import { addConsumer, assertOneEncryptionKey, issueTokens, statusFor, useNewKubeconfig, userOf } from "../support/keys";
import { OLD, Scenario, untilItPasses } from "../support/scenario";
import { assertNoRequestFails, upgrade } from "../support/upgrades";

const [MASTERS, WORKERS] = [3, 2];

describe("a rotation of every key", () => {
  const scenario = new Scenario("rotation");
  let services, isDataIntact, tokens, snapshot, assertConsumerKeepsItsObjects;
  /** Each worked before the rotation. */
  const old = {};
  const statusOfEach = async (users) => {
    const statuses = {};
    for (const [name, user] of Object.entries(users)) statuses[name] = await statusFor(scenario, user);
    return statuses;
  };
  const assertOnlyNewKeysWork = async () => {
    await scenario.assertHealthy(OLD, MASTERS, WORKERS);
    assert.deepEqual(await statusOfEach(old), { ofFirstRelease: 401, kubeconfig: 401, bound: 401, stored: 401 });
    assert.equal(await statusFor(scenario, await tokens.stored()), 200);
    assert.ok(await isDataIntact());
    assert.notEqual(await assertOneEncryptionKey(scenario), "key1");
    const configMaps = await scenario.cluster.list("configmaps");
    const bundles = configMaps.flatMap(({ data = {} }) =>
      Object.values(data).filter((text) => text.includes("BEGIN CERT")),
    );
    assert.deepEqual([...new Set(bundles.map((text) => text.match(/BEGIN CERT/g).length))], [1]);
    assert.equal(new Set(bundles).size, 2);
    const secrets = await scenario.cluster.list("secrets");
    assert.equal(secrets.filter(({ data }) => data?.description && atob(data.description).includes("Baton")).length, 1);
  };
  before(() => scenario.start({ masters: MASTERS, workers: WORKERS }));
  after(() => scenario.stop());

  it("begins with a cluster that release 0.1.0 built", async () => {
    await buildWithFirstRelease(scenario);
    await deployWeb(scenario.cluster);
    [services, isDataIntact] = [
      ["web", ...(await deployUnguarded(scenario.cluster))],
      await writeData(scenario.cluster),
    ];
    old.ofFirstRelease = userOf(scenario.cluster);
    tokens = await issueTokens(scenario);
    [{ name: snapshot }] = JSON.parse(await scenario.batonSays("snapshot", "--json")).snapshots;
  });

  it("gets a kubeconfig of its own from today's release, which replaces no machine", async () => {
    const machines = await scenario.machineNames();
    await scenario.pulumi("passes", "up", "--yes");
    await useNewKubeconfig(scenario);
    assert.deepEqual(await scenario.machineNames(), machines);
    Object.assign(old, { kubeconfig: userOf(scenario.cluster), bound: tokens.bound, stored: await tokens.stored() });
    assert.notDeepEqual(old.kubeconfig, old.ofFirstRelease);
    assert.deepEqual(await statusOfEach(old), { ofFirstRelease: 200, kubeconfig: 200, bound: 200, stored: 200 });
    assert.equal(await assertOneEncryptionKey(scenario), "key1");
  });

  it("is read by the manual's consumer", async () => {
    assertConsumerKeepsItsObjects = await addConsumer(scenario);
  });

  it("is previewed whole, and refused by a plain pulumi up", async () => {
    const text = "2027-01";
    scenario.stack.set({ keyRotation: { certificateAuthority: text, serviceAccountKey: text, encryptionKey: text } });
    const preview = await scenario.pulumi("passes", "preview", "--policy-pack", "policies");
    assert.match(preview, /Replaces 15 machines[^]*trust new CAs[^]*use new CAs[^]*drop old CAs/);
    assert.match(await scenario.failingUp(), /several-stages: .* 3 updates away/);
  });

  it("fails no request while the new keys come to be trusted", async (t) => {
    const stage = () => upgrade(scenario, 3, { flags: ["--one-stage"] });
    await assertNoRequestFails(scenario, services, stage, (line) => t.diagnostic(line));
    await useNewKubeconfig(scenario);
    await assertConsumerKeepsItsObjects();
  });

  it("fails no request while they are used and the old ones dropped, though it is killed in both stages", async (t) => {
    const stages = async () => {
      for (const killAt of [/encrypting every Secret/, /draining apps-/, /joining master-1/]) {
        await upgrade(scenario, "killed", { killAt });
        await untilItPasses(() => scenario.batonSays("recover"), 30);
      }
      assert.match(await upgrade(scenario, 0), /The stack file is reached/);
    };
    await assertNoRequestFails(scenario, services, stages, (line) => t.diagnostic(line));
    await useNewKubeconfig(scenario);
  });

  it("then refuses every old certificate and token, and reads each Secret", async () => {
    await assertOnlyNewKeysWork();
    await assertConsumerKeepsItsObjects();
    assert.deepEqual(await scenario.stack.preview(), []);
  });

  it("revokes the kubeconfig, and replaces no machine for it", async () => {
    const [machines, user] = [await scenario.machineNames(), userOf(scenario.cluster)];
    scenario.stack.set({ "keyRotation.kubeconfig": "2027-01" });
    await scenario.stack.up();
    await useNewKubeconfig(scenario);
    assert.deepEqual(await statusOfEach({ user, next: userOf(scenario.cluster) }), { user: 403, next: 200 });
    assert.deepEqual(await scenario.machineNames(), machines);
  });

  it("restores the snapshot from before, with today's keys alone", async () => {
    await scenario.batonSays("restore", snapshot, "--yes");
    await assertOnlyNewKeysWork();
  });
});
