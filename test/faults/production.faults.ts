// examples/production, built and upgraded. Each test starts where the last one ended.
import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { after, before, describe, it } from "node:test";
import { parse } from "yaml";
import { API_VERSIONS } from "../../sandbox/azure/arm/api-versions";
import { TENANT_ID } from "../../sandbox/azure/tenant";
import { Owner } from "../../sandbox/harness/existing-resources";
import { callAzure } from "../../sandbox/harness/hub-vnet";
import { startTraffic } from "../../sandbox/harness/traffic";
import { awaitDeployment, deployment, deployWeb, NAMESPACE } from "../../sandbox/harness/workload";
import { PRIVATE_REGISTRY } from "../../sandbox/mirror";
import { EXISTING, prepareLandingZone } from "../support/landing-zone";
import { leaksIn, placesOf, secretsOf, watchCommandLines } from "../support/leaks";
import { NEW, OLD, Scenario, untilItPasses } from "../support/scenario";

const EXAMPLE = "examples/production";
const { "Pulumi.prod.yaml": stackFile, ...files } = Object.fromEntries(
  readdirSync(EXAMPLE)
    .filter((name) => name !== "Pulumi.yaml")
    .map((name) => [name, readFileSync(join(EXAMPLE, name), "utf8")]),
);
const { config } = parse(stackFile);
const { system, stateful } = config["baton:nodePools"];
const entraId = config["baton:entraId"];
const [COMPUTE_API] = API_VERSIONS.compute;

// Only the version, the tenant and the size are the sandbox's.
config["baton:kubernetesVersion"] = OLD;
entraId.tenantId = TENANT_ID;
[system.count, stateful.count] = [2, 1];

describe("the production example", () => {
  const scenario = new Scenario("production");
  const printed = [];
  let commandLines;
  const kubectl = (...args) => scenario.cluster.kubectl(args);
  const nodesOf = async (pool) =>
    (await scenario.cluster.list("nodes")).filter(({ metadata }) => metadata.name.startsWith(`${pool}-`));
  const inAzure = async (pattern) => {
    const ids = (await scenario.resourceIds()).filter((id) => pattern.test(id));
    return Promise.all(ids.map((id) => callAzure(scenario.sandbox, "GET", id, COMPUTE_API)));
  };
  const scaleSetOf = async (pool) => (await inAzure(new RegExp(`virtualmachinescalesets/${pool}-[^/]+$`)))[0];
  const outputsOn = async (prefix, command) => {
    const names = await scenario.machineNames(prefix);
    const outputs = await Promise.all(names.map((name) => scenario.cluster.runOn(name, `#!/bin/sh\n${command}`)));
    return [...new Set(outputs.map((output) => output.trim()))];
  };

  async function assertControlPlane() {
    const on = (command) => outputsOn("master-", command);
    const flags = (program, name) => on(`pgrep -ax ${program} | tr ' ' '\\n' | sed -n 's/^--${name}=//p'`);
    assert.deepEqual(await flags("kube-apiserver", "service-account-issuer"), [
      "https://issuer.example.com\nhttps://kubernetes.default.svc.cluster.local",
    ]);
    assert.deepEqual(await on("curl -s http://127.0.0.1:2381/metrics | grep ^etcd_server_quota_backend_bytes"), [
      "etcd_server_quota_backend_bytes 8.589934592e+09",
    ]);
    assert.deepEqual(await on("sysctl -n net.core.somaxconn"), ["8192"]);
    assert.deepEqual(await on('[ "$(cat /etc/inventory/name)" = "$(hostname)" ] && echo ran'), ["ran"]);
    assert.deepEqual(await on("stat -c %a /etc/kubernetes/extra/admission.yaml"), ["600"]);
    const logs = await on(`cat /var/log/kubernetes/audit.log | grep -o '"resource":"[a-z]*"' | sort -u`);
    assert.match(logs.join(), /"secrets"/);
    assert.doesNotMatch(logs.join(), /"(pods|configmaps|leases)"/);
    const anonymous = await scenario.sandbox.exec(["curl", "-skw", "%{http_code}", "https://10.8.0.100:6443/version"]);
    assert.match(anonymous.stdout, /401$/);
    await assert.rejects(
      kubectl("run", "root", "--image=busybox", "--privileged", "--dry-run=server"),
      /violates PodSecurity "baseline/,
    );
    const token = await kubectl("create", "token", "default");
    assert.equal(JSON.parse(Buffer.from(token.split(".")[1], "base64url")).iss, "https://issuer.example.com");
    const ask = async (groups) => {
      const person = { audience: entraId.clientId, objectId: entraId.clientId, groups };
      const bearer = `Authorization: Bearer ${await scenario.sandbox.control({ kind: "token", ...person })}`;
      const argv = ["curl", "-sko/dev/null", "-w%{http_code}", "-H@-", "https://10.8.0.100:6443/api/v1/secrets"];
      return (await scenario.sandbox.exec(argv, { stdin: bearer })).stdout;
    };
    assert.deepEqual([await ask(entraId.adminGroupObjectIds), await ask([])], ["200", "403"]);
    const vms = await inAzure(/compute\/virtualmachines\/[^/]+$/);
    assert.deepEqual(
      vms.map(({ properties: { securityProfile: own, storageProfile } }) => [
        own.encryptionAtHost,
        own.securityType,
        storageProfile.osDisk.diskSizeGB,
      ]),
      Array(3).fill([true, "TrustedLaunch", 64]),
    );
  }

  async function assertPools(name) {
    const [[data], [spot], systems] = await Promise.all(["stateful", "spot", "system"].map(nodesOf));
    assert.deepEqual(
      systems.map(({ metadata }) => metadata.labels["node-role.kubernetes.io/system"]),
      ["", ""],
    );
    assert.equal(spot.metadata.labels["node-restriction.kubernetes.io/trust"], "low");
    assert.deepEqual(spot.spec.taints, [{ key: "spot", value: "true", effect: "NoSchedule" }]);
    assert.equal(data.metadata.annotations["example.com/owner"], "databases");
    assert.match(data.status.addresses[0].address, /^10\.8\.1\./);
    assert.deepEqual(await outputsOn("stateful-", "sysctl -n vm.max_map_count"), ["262144"]);
    assert.deepEqual(await outputsOn("system-", "sysctl -n vm.max_map_count"), ["65530"]);
    assert.deepEqual(
      await outputsOn("stateful-", "cd /etc/security/limits.d; stat -c %a search.conf; cat search.conf"),
      ["644\n* - memlock unlimited"],
    );
    const configz = await kubectl("get", "--raw", `/api/v1/nodes/${systems[0].metadata.name}/proxy/configz`);
    assert.equal(JSON.parse(configz).kubeletconfig.protectKernelDefaults, true);

    const profileOf = async (pool) => (await scaleSetOf(pool)).properties.virtualMachineProfile;
    const [ofSpot, ofData, ofArm] = await Promise.all(["spot", "stateful", "arm"].map(profileOf));
    const nic = ofData.networkProfile.networkInterfaceConfigurations[0].properties;
    assert.deepEqual([ofSpot.priority, ofSpot.billingProfile], ["Spot", { maxPrice: 0.2 }]);
    assert.deepEqual([nic.enableAcceleratedNetworking, nic.enableIPForwarding], [true, true]);
    assert.equal(ofArm.storageProfile.imageReference.sku, "server-arm64");

    // It runs in the pool's own subnet, from the private registry, and calls a pod in the other subnet.
    const container = {
      image: `${PRIVATE_REGISTRY.host}/library/busybox`,
      imagePullPolicy: "Always",
      command: ["sh", "-c", "trap exit TERM; sleep 86400 & wait"],
      readinessProbe: { exec: { command: ["wget", "-qO-", "http://web"] }, timeoutSeconds: 5 },
    };
    const place = { nodeSelector: { workload: "data" }, tolerations: [{ key: "data", operator: "Exists" }] };
    await scenario.cluster.apply(deployment(name, 1, container, place));
    await awaitDeployment(scenario.cluster, name);
  }

  before(async () => {
    await scenario.start({ config, files });
    await (
      await prepareLandingZone(scenario.sandbox)
    )();
    const owner = new Owner(scenario.sandbox, "westeurope");
    await owner.network(stateful.subnetId, { addressPrefix: "10.8.1.0/24" });
    const path = `baton:downloads.registryCredentials["${PRIVATE_REGISTRY.host}"].password`;
    const setSecret = ["pulumi", "config", "set", "--secret", "--path", path];
    assert.equal((await scenario.sandbox.exec(setSecret, { stdin: PRIVATE_REGISTRY.password })).exitCode, 0);
    commandLines = watchCommandLines();
  });
  after(() => scenario.stop());

  it("refuses a pool's subnet that lacks the cluster's route table", async () => {
    assert.match(
      await scenario.pulumi("fails", "preview"),
      /pool-subnet: .*stateful.subnetId lacks the cluster's route/,
    );
    const properties = { addressPrefix: "10.8.1.0/24", routeTable: { id: EXISTING.routeTable } };
    await new Owner(scenario.sandbox, "westeurope").network(stateful.subnetId, properties);
  });

  it("builds", async () => {
    printed.push((await scenario.build()).output);
    await scenario.assertHealthy(OLD, 3, 4);
    await deployWeb(scenario.cluster);
    assert.deepEqual(await scenario.stack.preview(), []);
  });

  it("has each setting of the control plane in effect", assertControlPlane);

  it("has each setting of the pools in effect", () => assertPools("before"));

  it("upgrades by a minor, with no failed request", async (t) => {
    const { sandbox, cluster, stack } = scenario;
    const old = await scenario.machineNames();
    const stopTraffic = await startTraffic(sandbox, cluster);
    stack.set({ kubernetesVersion: NEW });
    printed.push((await stack.up()).output);
    const { api, services } = await stopTraffic();
    const tallies = Object.entries({ api, ...services });
    t.diagnostic(tallies.map(([name, { sent, failures }]) => `${name}: ${failures.length} of ${sent} failed`).join());
    const { machines } = await scenario.assertHealthy(NEW, 3, 4);
    assert.deepEqual(
      machines.filter(({ name }) => old.includes(name)),
      [],
    );
    for (const [name, { sent, failures }] of tallies) assert.deepEqual([name, sent > 100, failures], [name, true, []]);
  });

  it("still has each setting of the control plane in effect", assertControlPlane);

  it("still has each setting of the pools in effect", () => assertPools("after"));

  it("refuses a taint whose pods have nowhere to go, and moves them when they have", async () => {
    const { stack } = scenario;
    const machines = await scenario.machineNames();
    stack.set({ "nodePools.stateful.nodeTaints": [...stateful.nodeTaints, "retired=true:NoExecute"] });
    await scenario.assertRefused(/nowhere-to-go: .*shop\/(before|after)/, "up");
    // The Spot pool takes over the label that those pods select.
    stack.set({ "nodePools.spot.nodeLabels.workload": "data", "nodePools.spot.nodeTaints": stateful.nodeTaints });
    printed.push((await stack.up()).output);
    const places = await kubectl("get", "pods", "-n", NAMESPACE, "-l", "app in (before,after)", "-o", "wide");
    assert.equal(places.match(/1\/1 +Running .* spot-/g)?.length, 2, places);
    assert.deepEqual((await nodesOf("stateful"))[0].spec.taints.map(({ key, effect }) => `${key}:${effect}`).sort(), [
      "data:NoSchedule",
      "retired:NoExecute",
    ]);
    assert.deepEqual(await scenario.machineNames(), machines);
    assert.deepEqual(await stack.preview(), []);
  });

  it("gives the new settings to a machine that the autoscaler adds", async () => {
    const { id, sku } = await scaleSetOf("spot");
    await callAzure(scenario.sandbox, "PATCH", id, COMPUTE_API, { sku: { ...sku, capacity: 2 } });
    await untilItPasses(async () => {
      const seen = (await nodesOf("spot")).map(({ metadata: { labels }, spec }) => [
        labels.workload,
        labels["node-restriction.kubernetes.io/trust"],
        spec.taints.map(({ key }) => key),
      ]);
      assert.deepEqual(seen, Array(2).fill(["data", "low", ["data"]]));
    });
  });

  it("has let the registry's password reach no log, command line, tag or plain state", async () => {
    const { username, password } = PRIVATE_REGISTRY;
    const planted = { "the password": password.split(" ")[0], "the login": `${username}:${password}` };
    const places = { ...(await placesOf(scenario)), "an update": printed.join("\n"), "a command line": commandLines() };
    const secrets = await secretsOf(scenario, planted);
    assert.deepEqual(leaksIn(places, secrets), []);
    const [own] = await outputsOn("system-", "stat -c %a /etc/containerd/config.toml; cat /etc/containerd/config.toml");
    assert.match(own, /^600/);
    assert.deepEqual(leaksIn({ own }, secrets), ["the password in own", "the login in own"]);
  });
});
