// Every command of docs/recovery.md, on one cluster with three control plane nodes. Each test starts where the last one
// ended.
import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, before, describe, it } from "node:test";
import { setTimeout } from "node:timers/promises";
import { DAY } from "../../model/util/time";
import { awaitDeployment, deployment, deployWeb, NAMESPACE, writeData } from "../../sandbox/harness/workload";
import { eventually } from "../../sandbox/support/concurrency";
import { NEW, OLD, Scenario } from "../support/scenario";

const reissueCertificates = (lifetime) => `#!/bin/bash
set -e
sed 's/^{/{"certificateValidityPeriod":"${lifetime}",/' /etc/kubernetes/kubeadm-cluster.yaml >/tmp/short.yaml
kubeadm certs renew all --config /tmp/short.yaml
`;

describe("recovery", () => {
  const scenario = new Scenario("recovery");
  let isDataIntact;
  const preview = async () => (await scenario.stack.pulumi("preview")).stdout;
  const takeSnapshot = async () => JSON.parse(await scenario.batonSays("snapshot", "--json")).snapshots[0].name;
  const revision = async () =>
    Number(
      JSON.parse(await scenario.cluster.kubectl(["get", "--raw", "/api/v1/namespaces?limit=1"])).metadata
        .resourceVersion,
    );
  // An API server takes a moment to serve a new certificate, and is not ready while it does.
  const awaitCertificate = async (days) => {
    let status;
    const isReady = await eventually(async () => {
      status = (await scenario.baton("status", "--json")).stdout;
      const isServed = Date.parse(JSON.parse(status).certificatesExpireAt) < Date.now() + (days + 1) * DAY;
      return isServed && (await scenario.countResources()).unfit === 0;
    }, 90_000);
    assert.ok(isReady, status);
  };
  before(async () => {
    await scenario.start({ masters: 3 });
    await scenario.build();
    await deployWeb(scenario.cluster);
    isDataIntact = await writeData(scenario.cluster);
  });
  after(() => scenario.stop());

  it("reports a healthy cluster, and gives an hour's access", async () => {
    assert.match(
      await scenario.batonSays("status"),
      /control plane +1\.33\.4 +3\/3 healthy, 3\/3 etcd voters[^]*No action is needed/,
    );
    const { serving, machines } = JSON.parse(await scenario.batonSays("status", "--json", "-s", "sandbox"));
    assert.deepEqual([serving, machines.length], [true, 5]);
    const file = join(scenario.folder, "admin.kubeconfig");
    writeFileSync(file, await scenario.batonSays("kubeconfig", "--admin"));
    assert.match(await scenario.cluster.kubectl([`--kubeconfig=${file}`, "auth", "whoami"]), /kubeadm:cluster-admins/);
    assert.equal((await scenario.cluster.kubectl([`--kubeconfig=${file}`, "auth", "can-i", "*", "*"])).trim(), "yes");
    assert.match(await scenario.batonSays("logs", machines[0].name), /kubeadm init/);
  });

  it("repairs a control plane node that is powered off and a worker that is gone, and says so beforehand", async () => {
    const [[, master], [worker]] = [await scenario.machineNames("master-"), await scenario.machineNames("apps-")];
    await scenario.fault("power-off", { machine: master });
    await scenario.fault("delete", { machine: worker });
    const status = await scenario.baton("status");
    assert.equal(status.exitCode, 1);
    assert.match(
      status.stdout,
      new RegExp(
        `${master}: it is powered off[^]*To finish the update or repair the cluster, run pulumi up -s sandbox`,
      ),
    );
    assert.match(
      await preview(),
      new RegExp(`rebuilds master-1 \\(${master}: it is powered off\\)[^]*rebuilds 1 machine of pool apps \\(gone\\)`),
    );
    await scenario.stack.up();
    await scenario.assertHealthy(OLD, 3, 2);
  });

  it("stops at the canary when the health check fails, with every old node still there", async () => {
    const old = await scenario.machineNames("apps-");
    writeFileSync(
      join(scenario.folder, "smoke.sh"),
      '#!/bin/sh\ntest -s "$KUBECONFIG" && echo "the shop is down at $BATON_CHECK_STAGE" && exit 1\n',
      { mode: 0o755 },
    );
    scenario.stack.set({
      "nodePools.apps.osDiskSizeGB": 130,
      "nodePools.apps.nodeLabels": { round: "two" },
      "nodePools.apps.upgradeSettings": { healthCheckCommand: "./smoke.sh" },
    });
    assert.match(await scenario.failingUp(), /health-check: pool apps stopped[^]*the shop is down at canary/);
    const workers = (await scenario.cluster.machines()).filter(({ isMaster }) => !isMaster);
    assert.deepEqual(
      [workers.length, workers.filter(({ name, healthy }) => healthy && old.includes(name)).length],
      [3, 2],
    );
  });

  it("rolls the pool back onto its old nodes, which a later update keeps", async () => {
    const { machines } = await scenario.sandbox.control({ kind: "inventory" });
    const old = (await scenario.cluster.list("nodes")).filter(
      ({ metadata }) => metadata.name.startsWith("apps-") && !metadata.labels.round,
    );
    assert.equal(machines.length, 6);
    assert.match(await scenario.batonSays("rollback", "apps"), /Pool apps is back on apps-\w+, at 1\.33\.4/);
    scenario.stack.set({
      "nodePools.apps.osDiskSizeGB": undefined,
      "nodePools.apps.nodeLabels": undefined,
      "nodePools.apps.upgradeSettings": undefined,
    });
    await scenario.stack.up();
    await scenario.assertHealthy(OLD, 3, 2);
    assert.deepEqual(await scenario.machineNames("apps-"), old.map(({ metadata }) => metadata.name).sort());
    assert.deepEqual(await scenario.stack.preview(), []);
  });

  it("stops at the canary when a pod crashes on it during the soak", async () => {
    const { cluster, stack } = scenario;
    const picky = {
      command: ["sh", "-c", "sleep 3; test ! -e /host/poison && exec sleep 9999"],
      volumeMounts: [{ name: "etc", mountPath: "/host" }],
    };
    const apart = [
      {
        maxSkew: 1,
        topologyKey: "kubernetes.io/hostname",
        whenUnsatisfiable: "ScheduleAnyway",
        labelSelector: { matchLabels: { app: "picky" } },
      },
    ];
    const pod = {
      volumes: [{ name: "etc", hostPath: { path: "/etc" } }],
      topologySpreadConstraints: apart,
      terminationGracePeriodSeconds: 1,
    };
    await cluster.apply(deployment("picky", 4, picky, pod));
    await awaitDeployment(cluster, "picky");
    await scenario.fault("sabotage", { machine: "apps-", script: "#!/bin/sh\ntouch /etc/poison" });
    stack.set({
      "nodePools.apps.osDiskSizeGB": 131,
      "nodePools.apps.upgradeSettings": { canarySoakInMinutes: 1 },
    });
    assert.match(await scenario.failingUp(), /canary-failed: pool apps stopped[^]*pod shop\/picky-\S+ is not ready/);
    assert.equal((await scenario.machineNames("apps-")).length, 3);
    await scenario.fault("clear");
    await cluster.kubectl(["delete", "deployment/picky", "-n", NAMESPACE]);
    stack.set({ "nodePools.apps.upgradeSettings": { canarySoakInMinutes: 5 } });
  });

  it("keeps a second run and baton recover away from a running one, which a pause then stops", async () => {
    const { exitCode, output, acted } = await scenario.upAndAt(/watching apps-/, async () => {
      const recover = await scenario.baton("recover");
      await scenario.stack.pulumi("cancel", "--yes");
      const second = await scenario.failingUp();
      await scenario.batonSays("pause");
      return [recover.stderr, second];
    });
    assert.match(acted[0], /Another run holds the lock on this cluster: rollout \(process \d+ on /);
    assert.match(acted[1], /update-running: The cluster is held by an update .* which is still running/);
    assert.notEqual(exitCode, 0);
    assert.match(output, /paused: pool apps stopped[^]*Run baton pause --clear/);
    await assert.rejects(scenario.stack.preview(), /paused: The cluster was paused by/);
    await scenario.batonSays("pause", "--clear");
  });

  it("recovers from a killed run, and finishes", async () => {
    scenario.stack.set({ "nodePools.apps.upgradeSettings": undefined });
    await scenario.upAndAt(/draining apps-/, (child) =>
      setTimeout(1000).then(() => process.kill(-child.pid, "SIGKILL")),
    );
    assert.match(
      await scenario.batonSays("recover"),
      /Cleared 1 pending operation[^]*Removed Baton's cordons and taints from apps-/,
    );
    assert.equal((await scenario.countResources()).unfit, 0);
    await scenario.stack.up();
    await scenario.assertHealthy(OLD, 3, 2);
  });

  it("warns of certificates 90 days ahead, and replaces their control plane node within 30", async () => {
    const [soon, sooner] = await scenario.machineNames("master-");
    await scenario.cluster.runOn(soon, reissueCertificates("1440h"));
    await awaitCertificate(60);
    assert.match(await preview(), /certificate-expiry:? +The control plane's certificates expire on/);
    assert.equal((await scenario.baton("status")).exitCode, 1);
    assert.deepEqual(await scenario.stack.preview(), []);
    await scenario.cluster.runOn(sooner, reissueCertificates("240h"));
    await awaitCertificate(10);
    await scenario.stack.up();
    const masters = await scenario.machineNames("master-");
    assert.deepEqual([masters.includes(soon), masters.includes(sooner)], [true, false]);
  });

  it("renews certificates that have expired", async () => {
    for (const master of await scenario.machineNames("master-"))
      await scenario.cluster.runOn(master, reissueCertificates("20s"));
    await setTimeout(22_000);
    await assert.rejects(scenario.stack.preview(), /certificates-expired: .* Run baton renew/);
    assert.match(await scenario.batonSays("renew"), /The API answers/);
    await scenario.stack.up();
    await scenario.assertHealthy(OLD, 3, 2);
    assert.match(await scenario.batonSays("status"), /No action is needed/);
  });

  it("refuses without quorum, and restores after two of three control plane nodes are lost", async () => {
    const { cluster } = scenario;
    const snapshot = await takeSnapshot();
    await cluster.kubectl(["create", "configmap", "too-late", "-n", NAMESPACE]);
    const [before, workers] = [await revision(), await scenario.machineNames("apps-")];
    for (const machine of (await scenario.machineNames("master-")).slice(1))
      await scenario.fault("delete", { machine });
    assert.match(await scenario.failingUp(), /baton restore/);

    const unasked = await scenario.baton("restore", snapshot);
    assert.equal(unasked.exitCode, 1);
    assert.match(unasked.stdout + unasked.stderr, /Lost +every change[^]*not-confirmed: Nothing was changed/);
    await scenario.batonSays("restore", snapshot, "--yes");
    await scenario.assertHealthy(OLD, 3, 2);
    assert.deepEqual(await scenario.machineNames("apps-"), workers);
    assert.ok(await isDataIntact());
    assert.equal(await cluster.kubectl(["get", "configmap/too-late", "-n", NAMESPACE, "--ignore-not-found"]), "");
    assert.ok((await revision()) > before + 1e8);
  });

  it("goes back from a minor upgrade with the snapshot taken before it, after all three control plane nodes are lost", async () => {
    scenario.stack.set({ kubernetesVersion: NEW });
    const { events } = await scenario.stack.up();
    const [, snapshot] = /saved snapshot (\S+)/.exec(events.join("\n"));
    assert.match(await scenario.batonSays("snapshot", "--list"), new RegExp(`${snapshot} .* 1\\.33\\.4 +3\\.5\\.36`));
    for (const machine of await scenario.machineNames("master-")) await scenario.fault("delete", { machine });

    const tooNew = await scenario.baton("restore", snapshot, "--yes");
    assert.match(tooNew.stdout + tooNew.stderr, /restore-version: .* Set "1\.33\.4"[^]*The restore did not begin/);
    scenario.stack.set({ kubernetesVersion: OLD });
    await scenario.batonSays("restore", snapshot, "--yes");
    assert.deepEqual((await scenario.assertHealthy(OLD, 3, 2)).etcd, ["3.5.36"]);
    assert.ok(await isDataIntact());
    await awaitDeployment(scenario.cluster, "web");
    assert.deepEqual(await scenario.stack.preview(), []);
  });

  // This comes last, since the sandbox cannot start a machine again.
  it("lists machines that are all powered off, and says to start them", async () => {
    const machines = [...(await scenario.machineNames("master-")), ...(await scenario.machineNames("apps-"))];
    for (const machine of machines) await scenario.fault("power-off", { machine });
    const { stdout } = await scenario.baton("status");
    for (const text of [stdout, (await scenario.stack.pulumi("preview")).stdout]) {
      assert.match(text, /control plane +3 powered off[^]*pool apps +2 powered off[^]*az vm start --ids/);
      assert.doesNotMatch(text, /baton restore|authorizedIpRanges/);
    }
  });
});
