// A private cluster in another team's subnet, run by a limited principal. Each test starts where the last one ended.
import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, before, describe, it } from "node:test";
import { PIPELINE, TENANT_ID } from "../../sandbox/azure/tenant";
import { callAzure, foundationWritesSince, hubPeeringStates } from "../../sandbox/harness/hub-vnet";
import { startTraffic } from "../../sandbox/harness/traffic";
import { deployWeb, NAMESPACE } from "../../sandbox/harness/workload";
import { EXISTING, prepareLandingZone } from "../support/landing-zone";
import { leaksIn, placesOf, secretsOf, watchCommandLines } from "../support/leaks";
import { untilItPasses, NEW, OLD, Scenario } from "../support/scenario";

const [APP, ADMINS, PERSON] = [randomUUID(), randomUUID(), randomUUID()];
const PASSWORD = `planted-${randomUUID()}`;
const COMPUTE_API = "2024-11-01";

const config = {
  "azure-native:clientId": PIPELINE.clientId,
  "baton:resourceGroupId": EXISTING.group,
  "baton:deletionProtection": true,
  "baton:network": { subnetId: EXISTING.subnet, outboundType: "userDefinedRouting" },
  "baton:apiServer": { access: "private", privateIpAddress: "10.8.0.100", extraNames: ["api.example.com"] },
  "baton:identity": { controlPlaneIdentityId: EXISTING.masters, kubeletIdentityId: EXISTING.workers },
  "baton:entraId": { tenantId: TENANT_ID, clientId: APP, adminGroupObjectIds: [ADMINS] },
  "baton:etcdBackup": { containerId: EXISTING.container, intervalInMinutes: 1 },
  "baton:nodePools": { apps: { vmSize: "Standard_D4ds_v5", minCount: 1, maxCount: 5, availabilityZones: [1, 2] } },
  "baton:addons": { ledger: { chart: "./ledger", namespace: "tools" }, azureDisk: {}, metricsServer: {} },
};
const files = {
  "ledger/Chart.yaml": "apiVersion: v2\nname: ledger\nversion: 1.0.0\n",
  "ledger/templates/secret.yaml":
    "apiVersion: v1\nkind: Secret\nmetadata: { name: ledger }\nstringData:\n  password: {{ .Values.password }}\n",
};

describe("a cluster in a landing zone", () => {
  const scenario = new Scenario("enterprise");
  const printed = [];
  let [finishLandingZone, existingIds, stopWatchingCommands] = [];
  const scaleSet = async () => {
    const id = (await scenario.resourceIds()).find((each) => /virtualmachinescalesets\/[^/]+$/.test(each));
    return callAzure(scenario.sandbox, "GET", id, COMPUTE_API);
  };
  const askAs = async (person, ...args) => {
    const token = await scenario.sandbox.control({ kind: "token", audience: APP, objectId: PERSON, ...person });
    const kubeconfig = JSON.parse(await scenario.batonSays("kubeconfig"));
    assert.equal(kubeconfig.users[0].user.exec.command, "kubelogin");
    kubeconfig.users[0].user = { token };
    const file = join(scenario.folder, "person.kubeconfig");
    writeFileSync(file, JSON.stringify(kubeconfig));
    return scenario.cluster.kubectl([`--kubeconfig=${file}`, "--tls-server-name=api.example.com", ...args]);
  };

  before(async () => {
    await scenario.start({ masters: 3, config, files });
    finishLandingZone = await prepareLandingZone(scenario.sandbox);
    const setSecret = ["pulumi", "config", "set", "--secret", "--path", "baton:addons.ledger.values.password"];
    assert.equal((await scenario.sandbox.exec(setSecret, { stdin: PASSWORD })).exitCode, 0);
    stopWatchingCommands = watchCommandLines();
  });
  after(() => scenario.stop());

  it("reports a missing route table, roles and route before anything exists", async () => {
    const before = await scenario.resourceIds();
    const output = await scenario.failingUp();
    assert.match(output, /subnet-setup: The subnet of baton:network\.subnetId has no route table/);
    assert.match(output, /missing-role: The control plane's identity .* on \S+\/team\. Grant it a role with/);
    assert.match(output, /endpoint-route +This computer/);
    assert.deepEqual(await scenario.resourceIds(), before);
    await finishLandingZone();
    existingIds = await scenario.resourceIds();
  });

  it("builds, and gives the autoscaler its pool", async () => {
    printed.push((await scenario.build()).output);
    await scenario.assertHealthy(OLD, 3, 1);
    const { id, tags, sku } = await scaleSet();
    assert.deepEqual([tags["cluster-autoscaler-name"], tags.min, tags.max], ["sandbox", "1", "5"]);
    // As the autoscaler would.
    await callAzure(scenario.sandbox, "PATCH", id, COMPUTE_API, { sku: { ...sku, capacity: 3 } });
    await untilItPasses(() => scenario.assertHealthy(OLD, 3, 3));
    assert.deepEqual(await scenario.stack.preview(), []);
    await deployWeb(scenario.cluster, "LoadBalancer", {
      "service.beta.kubernetes.io/azure-load-balancer-internal": "true",
    });
    await scenario.awaitLoadBalancer();
  });

  it("upgrades by a minor on 20-second tokens, with no failed request and no write to existing resources", async (t) => {
    const { sandbox, cluster, stack } = scenario;
    const old = await scenario.machineNames();
    const stopTraffic = await startTraffic(sandbox, cluster);
    const since = Date.now();
    await scenario.fault("short-tokens", { seconds: 20 });
    stack.set({ kubernetesVersion: NEW });
    printed.push((await stack.up()).output);
    await scenario.fault("clear");
    const { services, ...others } = await stopTraffic();
    const tallies = Object.entries({ ...others, ...services });
    t.diagnostic(
      tallies.map(([name, { sent, failures }]) => `${name}: ${failures.length} of ${sent} failed`).join(", "),
    );

    const { machines } = await scenario.assertHealthy(NEW, 3, 3);
    assert.deepEqual(
      machines.filter(({ name }) => old.includes(name)),
      [],
    );
    for (const [name, { sent, failures }] of tallies) assert.deepEqual([name, sent > 100, failures], [name, true, []]);
    assert.deepEqual(await foundationWritesSince(sandbox, since), []);
    assert.deepEqual(await hubPeeringStates(sandbox), ["Connected"]);
    assert.equal((await scaleSet()).tags["cluster-autoscaler-enabled"], "true");
    assert.deepEqual(await stack.preview(), []);
  });

  it("admits an admin group's member with a token from Entra ID, and nobody else", async () => {
    assert.match(await askAs({ groups: [ADMINS] }, "get", "secrets", "-n", "tools"), /^ledger /m);
    await assert.rejects(askAs({ groups: [] }, "get", "secrets"), /Forbidden/);
    await assert.rejects(askAs({ groups: [ADMINS], audience: randomUUID() }, "get", "secrets"), /logged in/);
  });

  it("checks every kubelet's certificate, encrypts Secrets, and keeps etcd on its own disk", async () => {
    const { cluster } = scenario;
    for (const name of await scenario.machineNames())
      assert.equal(await cluster.kubectl(["get", "--raw", `/api/v1/nodes/${name}/proxy/healthz`]), "ok");
    const [master] = await scenario.machineNames("master-");
    const on = (command) => cluster.runOn(master, `#!/bin/sh\n${command}`);
    assert.match(await on("cat /etc/kubernetes/manifests/kube-apiserver.yaml"), /--kubelet-certificate-authority=/);
    assert.match(await on("findmnt -no SOURCE /var/lib/etcd"), /lun0/);
    assert.match(await on("iptables -w -t raw -S PREROUTING"), /-d 169\.254\.169\.254\/32 -j DROP/);
    const data = await on("cat /var/lib/etcd/member/snap/db /var/lib/etcd/member/wal/*.wal | tr -cd '[:print:]'");
    assert.deepEqual([data.includes("/registry/secrets/tools/ledger"), data.includes(PASSWORD)], [true, false]);
    assert.match(await cluster.kubectl(["get", "storageclass"]), /managed-csi \(default\)/);
  });

  it("takes snapshots by itself, into the existing container", () =>
    untilItPasses(async () => {
      const { snapshots } = JSON.parse(await scenario.batonSays("snapshot", "--list", "--json"));
      assert.equal(snapshots.at(-1).kubernetesVersion, NEW);
    }));

  it("has let no secret reach a log, a command line, a tag or the state", async () => {
    const secrets = await secretsOf(scenario, { "the chart's password": PASSWORD });
    const places = {
      ...(await placesOf(scenario)),
      "an update": printed.join("\n"),
      "a command line": stopWatchingCommands(),
    };
    assert.deepEqual(
      Object.keys(places).filter((place) => places[place].length < 1000),
      [],
    );
    assert.deepEqual(leaksIn(places, secrets), []);
    const stored = await scenario.cluster.kubectl(["get", "secret/ledger", "-n", "tools", "-o", "json"]);
    assert.deepEqual(leaksIn({ "its Secret": stored }, secrets), ["the chart's password in its Secret"]);
  });

  it("is protected from a destroy, which afterwards leaves just the existing resources", async () => {
    const { stack, sandbox, cluster } = scenario;
    const env = { BATON_DISCARD_KEYS: "sandbox" };
    const destroy = () => sandbox.exec(["pulumi", "destroy", "--yes", "--skip-preview", "--non-interactive"], { env });
    const before = await scenario.resourceIds();
    assert.notEqual((await destroy()).exitCode, 0);
    assert.deepEqual(await scenario.resourceIds(), before);
    assert.match(await cluster.kubectl(["get", "service/web", "-n", NAMESPACE]), /LoadBalancer/);
    assert.deepEqual(await stack.preview(), []);
    stack.set({ deletionProtection: false });
    await stack.up();
    const { exitCode, stdout } = await destroy();
    assert.equal(exitCode, 0, stdout);
    assert.deepEqual(await scenario.resourceIds(), existingIds);
    assert.deepEqual(await hubPeeringStates(sandbox), ["Connected"]);
  });
});
