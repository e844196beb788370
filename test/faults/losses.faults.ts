// The edits and mistakes that could cost a cluster or its data, with a preview and without. Each test starts where the
// last one ended.
import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, before, describe, it } from "node:test";
import { callAzure, hubPeeringStates } from "../../sandbox/harness/hub-vnet";
import { awaitDeployment, deployment, deployWeb, NAMESPACE, writeData } from "../../sandbox/harness/workload";
import { GROUP, OLD, Scenario, untilItPasses, urn } from "../support/scenario";

const MODES = { "with a preview": [], "without a preview": ["--skip-preview"] };
const CLUSTER_URN = "urn:pulumi:sandbox::baton::baton:index:Cluster::sandbox";
const ACCOUNT = "azure-native:storage:StorageAccount";

const namespace = `apiVersion: v1\nkind: Namespace\nmetadata: { name: ${NAMESPACE} }\n`;
const motd = (more = "") => `apiVersion: v1\nkind: ConfigMap\nmetadata: { name: motd${more} }\n`;
const files = {
  "dist/index.js": readFileSync(join(__dirname, "../support/program-with-options.cjs"), "utf8"),
  "shop.yaml": namespace,
  "motd.yaml": motd(),
};
const addonsAs = (name) => ({ [name]: { manifests: "./shop.yaml" }, motd: { manifests: "./motd.yaml" } });

describe("a cluster is not lost", () => {
  const scenario = new Scenario("losses");
  let isDataIntact;
  const edit = (path, text) => writeFileSync(join(scenario.folder, path), text);
  const program = (options) => edit("program.json", JSON.stringify(options));
  const up = (...flags) => scenario.pulumi("passes", "up", "--yes", ...flags);
  const uidOf = (object) => scenario.cluster.kubectl(["get", object, "-o", "jsonpath={.metadata.uid}"]);
  const inBothModes = (name, test) => {
    for (const [mode, flags] of Object.entries(MODES)) it(`${name}, ${mode}`, () => test(flags));
  };
  before(() => scenario.start({ files, config: { "baton:addons": addonsAs("shop") } }));
  after(() => scenario.stop());

  it("but a first build that failed can be destroyed", async () => {
    await scenario.fault("fail-boot", { machine: "apps-" });
    assert.match(await scenario.failingUp(), /boot-failed: pool apps stopped/);
    await scenario.fault("clear");
    await scenario.pulumi("passes", "destroy", "--yes");
    await scenario.assertOnlyLeft();
  });

  it("once it is built", async () => {
    await scenario.build();
    await deployWeb(scenario.cluster);
    isDataIntact = await writeData(scenario.cluster);
    assert.deepEqual(await scenario.stack.preview(), []);
  });

  inBothModes("to a destroy, nor is what the user declared on its provider", async (flags) => {
    await scenario.assertRefused(/protect/, "destroy", ...flags);
    assert.ok(await uidOf("configmap/mine"));
  });

  inBothModes("to a renamed component", async (flags) => {
    program({ name: "prod" });
    await scenario.assertRefused(/cluster-renamed: .*"sandbox".*"prod"/, "up", ...flags);
    program({});
  });

  inBothModes("to a renamed stack", async (flags) => {
    await scenario.pulumi("passes", "stack", "rename", "prod");
    try {
      await scenario.assertRefused(/cluster-renamed: .*"sandbox".*"prod"/, "up", ...flags);
    } finally {
      await scenario.pulumi("passes", "stack", "rename", "sandbox");
    }
  });

  it("to a rename that follows the refusal's remedy", async () => {
    const [machines, mine] = [await scenario.machineNames(), await uidOf("configmap/mine")];
    scenario.stack.set({ clusterName: "sandbox" });
    program({ name: "prod", aliases: [CLUSTER_URN] });
    await up();
    program({ aliases: [CLUSTER_URN.replace(/sandbox$/, "prod")] });
    await up("--skip-preview");
    program({});
    assert.deepEqual([await scenario.machineNames(), await uidOf("configmap/mine")], [machines, mine]);
    assert.ok(await isDataIntact());
  });

  inBothModes("to a renamed addon, or an object that is spelt in another way", async (flags) => {
    const uids = () => Promise.all([`namespace/${NAMESPACE}`, "configmap/motd"].map(uidOf));
    const before = await uids();
    scenario.stack.set({ addons: addonsAs(flags.length > 0 ? "shop" : "store") });
    edit("motd.yaml", motd(flags.length > 0 ? "" : ", namespace: default"));
    await up(...flags);
    assert.deepEqual(await uids(), before);
    assert.ok(await isDataIntact());
  });

  inBothModes("to a transform that renames its storage account", async (flags) => {
    program({ inputs: { [ACCOUNT]: { accountName: "renamedbypolicy" } } });
    await scenario.assertRefused(/foundation-replaced: .* storage account/, "up", ...flags);
    program({});
  });

  inBothModes("to --replace of anything that it stands on", async (flags) => {
    for (const [cause, part] of [
      [/foundation-replaced: .* keys/, urn("", "command:local:Command", "pki")],
      [/foundation-replaced: .* teardown/, urn("", "command:local:Command", "teardown")],
      [/foundation-replaced: .* vnet/, urn("Network", "azure-native:network:VirtualNetwork", "")],
      [
        /foundation-replaced: .* identity/,
        urn("Identities", "azure-native:managedidentity:UserAssignedIdentity", "masters"),
      ],
      [/foundation-replaced: .* container/, urn("Storage", "azure-native:storage:BlobContainer", "snapshots")],
      [/peering-replaced: .* hub/, urn("Peering", "azure-native:network:VirtualNetworkPeering", "hub")],
    ])
      await scenario.assertRefused(cause, "up", "--replace", part, ...flags);
  });

  it("to new tags, which change its foundation in place and are not refused", async () => {
    const ids = (await scenario.resourceIds()).filter((id) => !id.includes("roleassignments"));
    scenario.stack.set({ tags: { team: "shop" } });
    await up();
    assert.deepEqual(
      (await scenario.resourceIds()).filter((id) => ids.includes(id)),
      ids,
    );
  });

  it("to a peering that someone deleted, which an update with a refresh makes again", async () => {
    const peerings = (await scenario.sandbox.control({ kind: "inventory" })).resources.filter(({ type }) =>
      /virtualNetworkPeerings$/i.test(type),
    );
    assert.equal(peerings.length, 2);
    for (const { id } of peerings) await callAzure(scenario.sandbox, "DELETE", id, "2024-05-01");
    await up("--refresh");
    assert.deepEqual(await hubPeeringStates(scenario.sandbox), ["Connected"]);
  });

  inBothModes("to a key that lost its indent, or a tag that lost its digits", async (flags) => {
    const text = readFileSync(join(scenario.folder, "Pulumi.sandbox.yaml"), "utf8");
    edit("Pulumi.sandbox.yaml", `${text.replace("team: shop", "team: 0300")}baton:poolOrder: [apps]\n`);
    await scenario.assertRefused(
      /poolOrder is outside config[^]*written 0300, but YAML reads that as 192/,
      "up",
      ...flags,
    );
    edit("Pulumi.sandbox.yaml", text);
  });

  it("to a transform that adds to a scale set, whose capacity Pulumi does not know", async () => {
    const since = Date.now();
    program({ inputs: { "azure-native:compute:VirtualMachineScaleSet": { scaleInPolicy: { rules: ["Default"] } } } });
    await up();
    program({});
    assert.deepEqual(
      (await scenario.writesSince(since)).filter(({ caller }) => caller === "pulumi"),
      [],
    );
    await scenario.assertHealthy(OLD, 1, 2);
  });

  inBothModes("to a scale-in after the oldest node was drained", async (flags) => {
    const [drained, ...others] = await scenario.machineNames("apps-");
    await scenario.cluster.kubectl(["drain", drained, "--ignore-daemonsets", "--delete-emptydir-data"]);
    scenario.stack.set({ "nodePools.apps.count": 1 });
    await up(...flags);
    assert.deepEqual(await scenario.machineNames("apps-"), others);
    await awaitDeployment(scenario.cluster, "web");

    // Under the option `protect`, which the hooks must not inherit.
    program({ protect: true });
    scenario.stack.set({ "nodePools.apps.count": 2 });
    await up(...flags);
    program({});
    await scenario.assertHealthy(OLD, 1, 2);
  });

  inBothModes("to a DaemonSet that turns unready on nodes that serve", async (flags) => {
    const { cluster } = scenario;
    const [kept, replaced] = await scenario.machineNames("apps-");
    const container = {
      command: ["sleep", "9999"],
      env: [{ name: "NODE", valueFrom: { fieldRef: { fieldPath: "spec.nodeName" } } }],
      readinessProbe: { exec: { command: ["sh", "-c", `test "$NODE" != ${kept}`] }, periodSeconds: 1 },
    };
    const agent = deployment("agent", undefined, container, { terminationGracePeriodSeconds: 1 });
    await cluster.apply({ ...agent, kind: "DaemonSet" });
    await cluster.kubectl(["wait", "daemonset/agent", "-n", NAMESPACE, "--for=jsonpath={.status.numberReady}=1"]);
    await scenario.batonSays("replace", replaced);
    scenario.stack.set({ upgradeSettings: { readyTimeoutInMinutes: 0.75 } });
    assert.match(await scenario.pulumi("fails", "up", "--yes", ...flags), new RegExp(`unhealthy-node[^]*${kept}`));
    assert.ok((await scenario.machineNames("apps-")).includes(kept));

    await cluster.kubectl(["delete", "daemonset/agent", "-n", NAMESPACE]);
    scenario.stack.set({ upgradeSettings: undefined });
    await up(...flags);
    const workers = await scenario.machineNames("apps-");
    assert.deepEqual([workers.length, workers.includes(kept), workers.includes(replaced)], [2, true, false]);
  });

  it("to a scale set that lost its tag", async () => {
    const workers = await scenario.machineNames("apps-");
    const set = `${GROUP}/providers/Microsoft.Compute/virtualMachineScaleSets/${workers[0].replace(/-\w+$/, "")}`;
    const { tags } = await callAzure(scenario.sandbox, "GET", set, "2024-11-01");
    const change = (operation) =>
      callAzure(scenario.sandbox, "PATCH", `${set}/providers/Microsoft.Resources/tags/default`, "2021-04-01", {
        operation,
        properties: { tags: { "baton-cluster": tags["baton-cluster"] } },
      });
    await change("Delete");
    assert.match(await scenario.failingUp(), /missing-tag[^]*az tag update/);
    await change("Merge");
    await up("--skip-preview");
    assert.deepEqual(await scenario.machineNames("apps-"), workers);
    await untilItPasses(() => scenario.assertHealthy(OLD, 1, 2));
  });

  it("to pulumi state move", async () => {
    const machines = await scenario.machineNames();
    const moved = (await scenario.urns()).filter((each) =>
      /::(baton:index:Cluster|kubernetes:[^$]*|command:local:Command)::/.test(each),
    );
    await scenario.pulumi("passes", "stack", "init", "other", "--no-select");
    await scenario.pulumi("passes", "state", "move", "--yes", "--dest", "other", ...moved);
    const there = moved.map((each) => each.replace("urn:pulumi:sandbox", "urn:pulumi:other"));
    await scenario.pulumi("passes", "state", "move", "--yes", "--source", "other", "--dest", "sandbox", ...there);
    await up();
    assert.deepEqual(await scenario.machineNames(), machines);
    assert.ok(await isDataIntact());
  });

  it("to a destroy of its group while that holds a volume's disk, with a preview or without", async () => {
    const disk = `${GROUP}/providers/Microsoft.Compute/disks/pvc-1`;
    const tags = { "kubernetes.io-created-for-pvc-namespace": "shop", "kubernetes.io-created-for-pvc-name": "ledger" };
    const properties = { diskSizeGB: 8, creationData: { createOption: "Empty" } };
    await callAzure(scenario.sandbox, "PUT", disk, "2024-03-02", { location: "westeurope", tags, properties });
    scenario.stack.set({ deletionProtection: false });
    await up();
    for (const flags of Object.values(MODES))
      await scenario.assertRefused(
        /group-not-empty[^]*pvc-1 \(the data of the claim shop\/ledger\)[^]*az resource move/,
        "destroy",
        ...flags,
      );
    assert.ok(await uidOf("configmap/mine"));
    await callAzure(scenario.sandbox, "DELETE", disk, "2024-03-02");
    scenario.stack.set({ deletionProtection: undefined });
    await up();
  });

  it("but can be destroyed after baton unprotect, though no update can reach it", async () => {
    const [master] = await scenario.machineNames("master-");
    await scenario.fault("power-off", { machine: master });
    assert.match((await scenario.baton("unprotect")).stderr, /not-confirmed/);
    await scenario.assertRefused(/protect/, "destroy", "--skip-preview");
    await scenario.batonSays("unprotect", "--yes");
    // For the user's own object, which Pulumi cannot delete from a cluster that does not answer.
    const env = { PULUMI_K8S_DELETE_UNREACHABLE: "true" };
    const { exitCode, stdout } = await scenario.sandbox.exec(["pulumi", "destroy", "--yes"], { env });
    assert.equal(exitCode, 0, stdout);
    await scenario.assertOnlyLeft();
    assert.deepEqual(await hubPeeringStates(scenario.sandbox), []);
  });
});
