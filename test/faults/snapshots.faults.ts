// Snapshots that are not fit to restore, or not the cluster's own, in an existing container. Each test starts where the
// last one ended.
import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, before, describe, it } from "node:test";
import { Owner } from "../../sandbox/harness/existing-resources";
import { deployWeb, writeData } from "../../sandbox/harness/workload";
import { raiseAlarm } from "../support/day-two";
import { EXISTING } from "../support/landing-zone";
import { OLD, Scenario, untilItPasses } from "../support/scenario";

const withChecksum = (data) => Buffer.concat([data, createHash("sha256").update(data).digest()]);

describe("a snapshot", () => {
  const scenario = new Scenario("snapshots");
  let isDataIntact, container, signature, folder, lineOfCa;
  const take = async () => JSON.parse(await scenario.batonSays("snapshot", "--json")).snapshots[0].name;
  const list = async () => JSON.parse(await scenario.batonSays("snapshot", "--list", "--json")).snapshots;
  const file = () => join(scenario.folder, "blob");
  const curl = async (path, ...flags) =>
    (await scenario.sandbox.exec(["curl", "-fsS", `${container}/${path}?${signature}`, ...flags])).exitCode === 0;
  const download = async (path) => ((await curl(path, "-o", file())) ? readFileSync(file()) : undefined);
  const upload = async (path, content, taken = "2020-01-01T00:00:00Z") => {
    writeFileSync(file(), content);
    const headers = ["blob-type: BlockBlob", `meta-taken: ${taken}`, `meta-kubernetes: ${OLD}`, "meta-etcd: 3.5.36"];
    assert.ok(await curl(path, "-T", file(), ...headers.flatMap((header) => ["-H", `x-ms-${header}`])));
  };
  const refusalOf = async (name) => {
    const masters = await scenario.machineNames("master-");
    const { exitCode, stdout, stderr } = await scenario.baton("restore", name, "--yes");
    assert.equal(exitCode, 1, stdout + stderr);
    assert.deepEqual(await scenario.machineNames("master-"), masters);
    assert.ok(await isDataIntact());
    return stdout + stderr;
  };

  before(async () => {
    await scenario.start({ workers: 1, config: { "baton:etcdBackup": { containerId: EXISTING.container } } });
    const owner = new Owner(scenario.sandbox, "westeurope");
    await owner.group(EXISTING.group);
    await owner.container(EXISTING.container);
    await scenario.build();
    await deployWeb(scenario.cluster);
    isDataIntact = await writeData(scenario.cluster);
    const read = (object, path) =>
      scenario.cluster.kubectl(["get", object, "-n", "kube-system", "-o", `jsonpath={${path}}`]);
    [container, signature, folder] = atob(await read("secret/baton-backup", ".data.settings")).split(" ");
    lineOfCa = (await read("configmap/kube-root-ca.crt", ".data.ca\\.crt")).trim().split("\n").at(-3);
  });
  after(() => scenario.stop());

  it("of another cluster of the same name is neither deleted nor listed as this one's", async () => {
    const [own, shared, others] = [folder, "sandbox/", "sandbox/0123456789ab/"].map(
      (each, day) => `${each}2020010${day + 1}-000000`,
    );
    await take();
    for (const path of [shared, others, own]) await upload(path, withChecksum(Buffer.alloc(4096)));
    await untilItPasses(async () => assert.equal(await download(own), undefined));
    assert.ok((await download(shared)) && (await download(others)));
    const old = (await list()).filter(({ name }) => name.startsWith("2020"));
    assert.deepEqual(
      old.map(({ name, isOwnerUnknown }) => [name, isOwnerUnknown]),
      [["20200102-000000", true]],
    );
  });

  it("that was made under other keys is refused at once", async () => {
    const since = Date.now();
    assert.match(await refusalOf("20200102-000000"), /foreign-snapshot: .* other keys/);
    assert.deepEqual(await scenario.writesSince(since), []);
  });

  it("that cannot be unpacked costs no control plane node", async () => {
    await upload("sandbox/20200104-000000", withChecksum(Buffer.from(lineOfCa.padEnd(4096))));
    assert.match(await refusalOf("20200104-000000"), /"unpack the snapshot"[^]*The restore was cancelled/);
  });

  it("that only mentions this cluster's CA costs no control plane node, and an ordinary update follows", async () => {
    const database = (await download(folder + (await take()))).subarray(0, -32).toString("latin1");
    const forged = database.replaceAll(lineOfCa, "A".repeat(lineOfCa.length)) + lineOfCa.padEnd(4096);
    await upload("sandbox/20200105-000000", withChecksum(Buffer.from(forged, "latin1")));
    assert.match(await refusalOf("20200105-000000"), /from a cluster with other keys[^]*The restore was cancelled/);
    await scenario.pulumi("passes", "up", "--yes");
    await scenario.assertHealthy(OLD, 1, 1);
    assert.ok(await isDataIntact());
  });

  it("that holds a NOSPACE alarm restores to a cluster that takes writes, also from the folder of release 0.1.0", async () => {
    await raiseAlarm(scenario);
    await upload("sandbox/20200106-000000", await download(folder + (await take())), new Date().toISOString());
    await scenario.batonSays("restore", "20200106-000000", "--yes");
    await scenario.assertHealthy(OLD, 1, 1);
    assert.ok(await isDataIntact());
    isDataIntact = await writeData(scenario.cluster);
  });

  it("is not needed under that alarm: the update's advice fixes it", async () => {
    await raiseAlarm(scenario);
    for (const flags of [[], ["--skip-preview"]])
      assert.match(await scenario.pulumi("fails", "up", "--yes", ...flags), /etcd-alarm: .* Run baton defragment/);
    await scenario.batonSays("defragment");
    await writeData(scenario.cluster);
    await scenario.stack.up();
    await scenario.assertHealthy(OLD, 1, 1);
  });
});
