// A cluster loses its state twice, and then its region. It has a secret in each setting that takes one. Each test starts
// where the last one ended.
import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { after, before, describe, it } from "node:test";
import { Owner } from "../../sandbox/harness/existing-resources";
import { hubPeeringStates } from "../../sandbox/harness/hub-vnet";
import { awaitDeployment, deployWeb, NAMESPACE, writeData } from "../../sandbox/harness/workload";
import { assertResolves } from "../support/addons";
import { makeKeyVault } from "../support/key-vault";
import { assertOneEncryptionKey, loseStateAndAdopt, useNewKubeconfig } from "../support/keys";
import { EXISTING } from "../support/landing-zone";
import { leaksIn, placesOf, secretsOf, watchCommandLines } from "../support/leaks";
import { NEW, OLD, Scenario } from "../support/scenario";
import { onRecordBlob, setSecret } from "../support/sequences";

const canary = () => randomBytes(18).toString("hex");
const CANARIES = { cluster: canary(), controlPlane: canary(), pool: canary(), ssh: canary(), chart: canary() };
const SETTINGS = {
  "upgradeSettings.healthCheckCommand": `true ${CANARIES.cluster}`,
  "controlPlane.upgradeSettings.healthCheckCommand": `true ${CANARIES.controlPlane}`,
  "nodePools.apps.upgradeSettings.healthCheckCommand": `true ${CANARIES.pool}`,
  sshPublicKey: `ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAI${CANARIES.ssh}BBBBBBB`,
  "addons.vault.values.password": CANARIES.chart,
};
/** Whoever may read a machine sees its public SSH key. */
const SHOWN_BY_AZURE = "ssh in tags, custom data and scripts";
const config = {
  "baton:etcdBackup": { containerId: EXISTING.container },
  "baton:coreDns": { extraServerBlocks: "corp.example:53 {\n  hosts {\n    192.0.2.7 db.corp.example\n  }\n}\n" },
  "baton:addons": { vault: { chart: "./chart", namespace: "tools" } },
};
const files = {
  "chart/Chart.yaml": "apiVersion: v2\nname: vault\nversion: 1.0.0\n",
  "chart/templates/secret.yaml":
    "apiVersion: v1\nkind: Secret\nmetadata: { name: vault }\nstringData: { password: {{ .Values.password | quote }} }\n",
};

describe("a cluster that loses its state", () => {
  const scenario = new Scenario("lost-state");
  const printed = [];
  let isDataIntact, commandLines, snapshot;
  const assertChartHasItsPassword = async () => {
    const password = await scenario.cluster.kubectl([
      "get",
      "secret/vault",
      "-n",
      "tools",
      "-o",
      "jsonpath={.data.password}",
    ]);
    assert.equal(atob(password), CANARIES.chart);
  };
  const coreDns = (...args) => scenario.cluster.kubectl([...args, "deployment/coredns", "-n", "kube-system"]);
  const assertDnsIsKept = async () => {
    assert.equal(await coreDns("get", "-o", "jsonpath={.spec.replicas}"), "3");
    await assertResolves(scenario.cluster, "db.corp.example", "192.0.2.7");
  };
  const leaks = async () => {
    const places = { ...(await placesOf(scenario)), "a command": printed.join("\n"), "a command line": commandLines() };
    assert.deepEqual(
      Object.keys(places).filter((place) => places[place].length < 1000),
      [],
    );
    return leaksIn(places, await secretsOf(scenario, CANARIES));
  };
  before(async () => {
    await scenario.start({ workers: 1, config, files });
    const owner = new Owner(scenario.sandbox, "westeurope");
    await owner.group(EXISTING.group);
    await owner.container(EXISTING.container);
    for (const [path, value] of Object.entries(SETTINGS)) await setSecret(scenario, path, value);
    commandLines = watchCommandLines();
    printed.push((await scenario.build()).output);
    await coreDns("scale", "--replicas=3");
    await deployWeb(scenario.cluster);
    isDataIntact = await writeData(scenario.cluster);
    [{ name: snapshot }] = JSON.parse(await scenario.batonSays("snapshot", "--json")).snapshots;
  });
  after(() => scenario.stop());

  it("has let no secret reach a log, a report, a blob, a command line or the plain state", async () => {
    assert.deepEqual(await leaks(), [SHOWN_BY_AZURE]);
  });

  it("is adopted with no sealed keyring, as after release 0.1.0, and still finds its snapshots", async () => {
    await onRecordBlob(scenario, "delete", "keyring.json");
    printed.push(await loseStateAndAdopt(scenario));
    assert.match(await scenario.batonSays("snapshot", "--list"), new RegExp(snapshot));
    assert.deepEqual(await hubPeeringStates(scenario.sandbox), ["Connected"]);
    await assertDnsIsKept();
    await assertChartHasItsPassword();
  });

  it("is adopted as it stands while the stack file is ahead, and then upgrades", async () => {
    scenario.stack.set({ kubernetesVersion: NEW });
    printed.push(await loseStateAndAdopt(scenario, { isFileAhead: true }));
    await scenario.assertHealthy(OLD, 1, 1);
    printed.push((await scenario.stack.up()).output);
    await scenario.assertHealthy(NEW, 1, 1);
    assert.ok(await isDataIntact());
    assert.deepEqual(await scenario.stack.preview(), []);
  });

  it("is not destroyed while that would lose the keys to its snapshots", async () => {
    await scenario.batonSays("unprotect", "--yes");
    await scenario.assertRefused(/snapshots-need-keys: .* baton:keyVaultId/, "destroy", "--skip-preview");
    scenario.stack.set({ keyVaultId: await makeKeyVault(scenario.sandbox), deletionProtection: false });
    printed.push((await scenario.stack.up()).output);
  });

  it("has let no other secret out by being adopted and upgraded", async () => {
    // Pulumi stores an imported machine as Azure describes it.
    assert.deepEqual(await leaks(), ["ssh in the state's files and history", SHOWN_BY_AZURE]);
  });

  it("comes up in a new stack after a destroy, from its snapshot and the vault", async () => {
    [{ name: snapshot }] = JSON.parse(await scenario.batonSays("snapshot", "--json")).snapshots;
    await scenario.pulumi("passes", "destroy", "--yes", "--skip-preview");
    await scenario.pulumi("passes", "stack", "rm", "--yes", "--preserve-config");
    await scenario.pulumi("passes", "stack", "init", "sandbox");
    scenario.stack.set({ clusterName: "phoenix", etcdBackup: undefined, "network.podCidr": "100.64.0.0/16" });
    const source = ["--from", EXISTING.container, "--cluster-name", "sandbox"];
    await scenario.batonSays("restore", snapshot, ...source, "--yes");
    await useNewKubeconfig(scenario);
    await scenario.assertHealthy(NEW, 1, 1);
    assert.ok(await isDataIntact());
    await assertChartHasItsPassword();
    await assertOneEncryptionKey(scenario);
    await awaitDeployment(scenario.cluster, "web");
    const answer = await scenario.cluster.kubectl([
      "exec",
      "deployment/web",
      "-n",
      NAMESPACE,
      "--",
      "wget",
      "-qO-",
      "http://web",
    ]);
    assert.equal(answer, "ok\n");
    await assertDnsIsKept();
    assert.match(await scenario.batonSays("snapshot", "--list", ...source), new RegExp(snapshot));
    assert.deepEqual(await scenario.stack.preview(), []);
  });
});
