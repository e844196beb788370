// One private cluster, from its first update to its destroy. Building a cluster is slow, so all short scenarios share
// this one, and each test starts where the last one ended. Their long forms are in test/faults.
import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, before, describe, it } from "node:test";
import { callAzure, foundationWritesSince, HUB_ID, hubPeeringStates } from "../../sandbox/harness/hub-vnet";
import { startTraffic } from "../../sandbox/harness/traffic";
import { deployWeb, writeData } from "../../sandbox/harness/workload";
import { isOfFoundation } from "../../sandbox/runs/demo/preview";
import { PACKAGE_ROOT } from "../../sandbox/support/paths";
import { assertCalicoFindsThePodRange, assertDnsOnBothPorts, assertTopShowsEveryNode } from "../support/addons";
import {
  assertFleetHasARowForEach,
  assertKubernetesEventsSayWhy,
  assertMachineCanBeExamined,
  assertMergedKubeconfigRenews,
  noteEvents,
  raiseAlarm,
  runsOf,
  watchFromElsewhere,
} from "../support/day-two";
import { commit, git } from "../support/git";
import {
  addLinesOf,
  addPolicies,
  assertCoreDnsIsAsEdited,
  assertEachIsNamed,
  assertEditsAreKept,
  editApiServer,
  editCoreDns,
} from "../support/hand-edits";
import { assertOnlyProbesAreAnonymous, assertPassesBenchmark, assertReservesMemory } from "../support/hardening";
import { loseStateAndAdopt, statusFor, useNewKubeconfig, userOf } from "../support/keys";
import { assertNarrowRoles, assertNothingRefused } from "../support/narrow-roles";
import { plantObstacles, REMOVED_API } from "../support/obstacles";
import {
  assertAddonsFollowedApiServers,
  assertRetryAfterIsHonoured,
  AUDIT_POLICY,
  blockADrain,
  failADownload,
} from "../support/other-tools";
import { assertReaderFindsObstacles, assertReaderIsRevoked, assertReaderOnlyReads, newReader } from "../support/reader";
import { GROUP, NEW, OLD, Scenario, urn } from "../support/scenario";
import { addAnAddonAfterASnapshot, assertUpdateAdopts, onRecordBlob, setSecret } from "../support/sequences";
import { setWindow, upgrade } from "../support/upgrades";
import { assertPublishesKids, assertTokenVerifies } from "../support/workload-identity";

const SMALL_VNET = "10.20.0.0/26";
const AWKWARD = `a "b" 'c' $(POD_NAME) $$ \`d\``;
const config = {
  "baton:network": { addressPrefix: SMALL_VNET, peerings: { hub: { remoteVirtualNetworkId: HUB_ID } } },
  "baton:apiServer": { access: "private" },
  "baton:workloadIdentity": { enabled: true },
  "baton:controlPlane": {
    count: 1,
    auditPolicyFile: "./audit-policy.yaml",
    apiServerArgs: { "runtime-config": `${REMOVED_API}=true` },
    controllerManagerArgs: { "cluster-name": AWKWARD },
    kubeletConfig: { maxPods: 50 },
  },
};

describe("the life of a cluster", () => {
  const scenario = new Scenario("lifecycle");
  let isDataIntact, reader, watched, assertEventsWereNoted;
  const failingPreview = async (...flags) => {
    const { exitCode, stdout, stderr } = await scenario.stack.pulumi("preview", ...flags);
    assert.notEqual(exitCode, 0, stdout);
    return stdout + stderr;
  };
  before(() => scenario.start({ config, files: { "audit-policy.yaml": AUDIT_POLICY } }));
  after(() => scenario.stop());

  it("lists every problem of a wrong file, with no stack trace, and makes nothing", async () => {
    const before = await scenario.resourceIds();
    scenario.stack.set({ kubernetesVersion: 1.3, "nodePools.apps.cuont": 2, "controlPlane.count": 2 });
    const output = await scenario.failingUp();
    assert.match(output, /baton:kubernetesVersion is "1\.3", but a version has three parts/);
    assert.match(output, /baton:nodePools\.apps\.cuont is not a key that Baton knows\. Did you mean count\?/);
    assert.match(output, /baton:controlPlane\.count is 2, but etcd needs an odd count/);
    assert.doesNotMatch(output, /^\s+at /m);
    assert.deepEqual(await scenario.resourceIds(), before);
    scenario.stack.set({ kubernetesVersion: OLD, "nodePools.apps.cuont": undefined, "controlPlane.count": 1 });
  });

  it("builds", async () => {
    await scenario.build();
    await scenario.assertHealthy(OLD, 1, 2);
    await deployWeb(scenario.cluster);
    isDataIntact = await writeData(scenario.cluster);
    const [master] = await scenario.machineNames("master-");
    const commands = await scenario.cluster.runOn(
      master,
      "#!/bin/sh\ncat /proc/[0-9]*/cmdline 2>/dev/null | tr '\\0' '\\n'",
    );
    assert.ok(commands.split("\n").includes(`--cluster-name=${AWKWARD}`), commands);
    assert.equal(
      await scenario.cluster.kubectl(["get", "node", master, "-o", "jsonpath={.status.capacity.pods}"]),
      "50",
    );
    assert.match(scenario.cluster.kubeconfig, /https:\/\/10\.20\.0\.4:6443/);
    await assertDnsOnBothPorts(scenario.cluster);
  });

  it("serves load balancers with its narrow role, which reaches no key", () => assertNarrowRoles(scenario));

  it("refuses a skipped minor and a changed range, without the policy pack and without a preview", async () => {
    const since = Date.now();
    scenario.stack.set({ kubernetesVersion: "1.35.9" });
    assert.match(await scenario.failingUp(), /version-skew: .* the oldest API server runs 1\.33\.4/);
    scenario.stack.set({ kubernetesVersion: OLD, "network.addressPrefix": "10.30.0.0/16" });
    assert.match(await scenario.failingUp(), /fixed-key: baton:network\.addressPrefix is "10\.30\.0\.0\/16"/);
    scenario.stack.set({ "network.addressPrefix": SMALL_VNET });
    assert.deepEqual(await scenario.writesSince(since), []);
  });

  it("refuses to replace its keys, storage or peering, with a preview or without", async () => {
    const replacing = (cause, part, ...flags) => scenario.assertRefused(cause, "up", "--replace", part, ...flags);
    await replacing(/foundation-replaced: .* keys/, urn("", "command:local:Command", "pki"));
    await replacing(
      /foundation-replaced: .* storage/,
      urn("Storage", "azure-native:storage:StorageAccount", ""),
      "--skip-preview",
    );
    await replacing(/peering-replaced: .* hub/, urn("Peering", "azure-native:network:VirtualNetworkPeering", "hub"));
  });

  it("refuses to build a second cluster for a renamed stack", async () => {
    await scenario.pulumi("passes", "stack", "rename", "prod");
    await scenario.assertRefused(/cluster-renamed: .*"sandbox".*"prod"/, "up", "--skip-preview");
    await scenario.pulumi("passes", "stack", "rename", "sandbox");
  });

  it("is stopped by another project's policy pack, with a platform team's levels and limits", async () => {
    const limits = {
      "end-of-life": "mandatory",
      "patch-bumps-only": "mandatory",
      "private-endpoint": "mandatory",
      "allowed-versions": { versions: "<1.34" },
      "minimum-masters": { count: 3, enforcementLevel: "advisory" },
      "largest-surge": { maxSurge: "10%" },
    };
    writeFileSync(join(scenario.folder, "limits.json"), JSON.stringify(limits));
    scenario.stack.set({
      kubernetesVersion: NEW,
      nodeImage: "Canonical:ubuntu-24_04-lts:server:latest",
      upgradeSettings: { maxSurge: 2 },
    });
    const output = await failingPreview(
      "--policy-pack",
      join(PACKAGE_ROOT, "policies"),
      "--policy-pack-config",
      "limits.json",
    );
    for (const rule of ["floating-image", "end-of-life", "patch-bumps-only", "allowed-versions", "largest-surge"])
      assert.match(output, new RegExp(`\\[mandatory\\] +${rule}`));
    assert.match(output, /\[advisory\] +minimum-masters/);
    assert.doesNotMatch(output, /private-endpoint/);
    scenario.stack.set({ nodeImage: undefined, upgradeSettings: undefined });
  });

  it("stops at a failed download with the old node serving", async () => {
    const old = await scenario.machineNames();
    await failADownload(scenario);
    await scenario.assertHealthy(OLD, 1, 2);
    assert.deepEqual(await scenario.machineNames(), old);
    scenario.stack.set({ componentVersions: { etcd: "3.6.17" }, waivers: undefined });
  });

  it("lists a budget, a removed API, the quota and a full subnet in one preview, and makes nothing", async () => {
    const remedy = await plantObstacles(scenario);
    const since = Date.now();
    const output = await failingPreview("--policy-pack", "policies");
    const problems = [
      /disruption-budget: Budget shop\/ledger .* can never leave apps-.* Add a replica/,
      /removed-api: A client has asked for validatingadmissionpolicies .* upgrade it/,
      /removed-api: kubectl wrote the ValidatingAdmissionPolicy guard .* Upgrade that client/,
      /removed-api: Helm release shop\/guard .* Upgrade its chart/,
      /quota: This update needs 4 more DDSv5 cores .* 0 are free .* raise the quota/,
      /subnet-addresses: This update needs 1 more .* has 0 free\. Move other resources/,
      /\[mandatory\] +disruption-budget/,
    ];
    for (const problem of problems) assert.match(output, problem);
    assert.match(await scenario.failingUp(), /Nothing was changed/);
    assert.deepEqual(await scenario.writesSince(since), []);
    reader = await newReader(scenario);
    await assertReaderFindsObstacles(scenario, reader);
    await assertReaderOnlyReads(scenario, reader);
    await remedy();
  });

  it("refuses to lose hand edits, names the policies in the way, and gives the lines that keep the edits", async () => {
    const { cluster, stack } = scenario;
    await editCoreDns(cluster);
    await editApiServer(cluster, (await scenario.machineNames("master-"))[0]);
    const [since, removePolicies] = [Date.now(), await addPolicies(cluster)];
    const output = await scenario.failingUp();
    await removePolicies();
    assertEachIsNamed(output);
    assert.deepEqual(await scenario.writesSince(since), []);
    addLinesOf(stack, output);
  });

  it("upgrades by a minor as its report said, with no failed request, and touches only machines and addons", async () => {
    const { stack, sandbox, cluster } = scenario;
    await scenario.batonSays("bump", "profile", "--stack", "sandbox");
    stack.set({ "componentVersions.coreDns": "1.12.4" });
    assertEventsWereNoted = noteEvents(scenario);
    const [old, pods] = [await scenario.machineNames(), await cluster.movablePods()];
    const [report] = JSON.parse(await scenario.batonSays("plan", "--json")).clusters;
    assert.deepEqual(
      report.checks.filter(({ status }) => status === "unknown"),
      [],
    );
    const stopTraffic = await startTraffic(sandbox, cluster);
    const since = Date.now();
    const { steps, exitCode, output, acted } = await scenario.upAndAt(/step 1 of/, () => watchFromElsewhere(scenario));
    assert.equal(exitCode, 0, output);
    watched = acted;
    const {
      api,
      services: { web: service },
    } = await stopTraffic();

    const reading = await scenario.assertHealthy(NEW, 1, 2);
    assert.deepEqual(reading.etcd, ["3.6.17"]);
    assert.match(
      await cluster.kubectl(["get", "deployment/coredns", "-n", "kube-system", "-o", "wide"]),
      /:v1\.12\.4 /,
    );
    assert.match(await scenario.batonSays("bump", "image", "--stack", "sandbox"), /already has the newest image/);
    assert.deepEqual(
      reading.machines.filter(({ name }) => old.includes(name)),
      [],
    );
    assert.deepEqual([api.failures, service.failures], [[], []]);
    assert.ok(api.sent > 100 && service.sent > 100, `Only ${api.sent} and ${service.sent} requests were sent.`);
    assert.ok(await isDataIntact());
    await assertEditsAreKept(cluster);
    assert.deepEqual(steps.filter(isOfFoundation), []);
    assert.deepEqual(await foundationWritesSince(sandbox, since), []);
    assert.deepEqual(await hubPeeringStates(sandbox), ["Connected"]);
    assert.deepEqual(await stack.preview(), []);
    await assertAddonsFollowedApiServers(
      scenario,
      old.filter((name) => name.startsWith("master-")),
      since,
      { coredns: 2 },
    );

    const deleted = (await scenario.journalSince(since)).filter(({ event }) => event === "deleted");
    const now = await cluster.movablePods();
    assert.deepEqual(report.machines, { replaced: deleted.length, added: 0, removed: 0 });
    assert.equal(report.podsMoved, pods.filter((uid) => !now.includes(uid)).length);
  });

  it("has told of that upgrade to another computer, the journal, Kubernetes and the team's own commands", async () => {
    assert.match(
      watched.stdout,
      /1\.33\.4 -> 1\.34\.3[^]*Step 2 of 5 +control plane[^]*In flight[^]*Outcome +succeeded/,
      watched.stderr,
    );
    const [run, failed] = await runsOf(scenario);
    assert.deepEqual([run.outcome, failed.outcome, failed.errors[0].kind], ["succeeded", "failed", "boot-failed"]);
    await assertEventsWereNoted(run);
    await assertKubernetesEventsSayWhy(scenario, run, /goes to Kubernetes 1\.34\.3/);
    assert.match(await scenario.batonSays("snapshot", "--list"), /before update \w+, from 1\.33\.4 to 1\.34\.3/);
    scenario.stack.set({ upgradeSettings: undefined });
  });

  it("lets an operator examine a worker, keep a kubeconfig, see the fleet and free etcd", async () => {
    await assertMachineCanBeExamined(scenario, (await scenario.machineNames("apps-"))[0]);
    await assertMergedKubeconfigRenews(scenario);
    await assertFleetHasARowForEach(scenario, NEW);
    await raiseAlarm(scenario);
    assert.match((await scenario.baton("status")).stdout, /alarm NOSPACE.*baton defragment/);
    await scenario.batonSays("defragment");
    assert.ok(await isDataIntact());
    isDataIntact = await writeData(scenario.cluster);
  });

  it("is hardened by the newest profile, and publishes the key of its tokens", async () => {
    // This cluster has an audit policy of its own, so the profile's is left to the long suite.
    await assertOnlyProbesAreAnonymous(scenario);
    await assertReservesMemory(scenario);
    await assertPassesBenchmark(scenario);
    await assertPublishesKids(scenario, [await assertTokenVerifies(scenario)]);
  });

  it("sends no PUT after a refresh, which sees the scale set's live capacity", async () => {
    const since = Date.now();
    const { output } = await scenario.stack.up(["--refresh"]);
    assert.match(
      output,
      /^Kubernetes 1\.34\.3\. No machine changes\.\sRunning now: 1\/1 control plane nodes, 1\/1 etcd voters, 2\/2 workers Ready\.$/m,
    );
    const puts = (await scenario.journalSince(since)).filter(
      ({ method, caller }) => method === "PUT" && caller === "pulumi",
    );
    assert.deepEqual(puts, []);
    await scenario.assertHealthy(NEW, 1, 2);
  });

  it("refuses to delete a user's Deployment from an old commit, and names its deletion from a new one", async () => {
    const [file, { stack }] = [join(scenario.folder, "dist/index.js"), scenario];
    const program = readFileSync(file, "utf8");
    const labels = { app: "search" };
    const template = { metadata: { labels }, spec: { containers: [{ name: "search", image: "busybox" }] } };
    const args = {
      metadata: { name: "search", namespace: "default", annotations: { "pulumi.com/skipAwait": "true" } },
      spec: { replicas: 0, selector: { matchLabels: labels }, template },
    };
    writeFileSync(
      file,
      `const { argsFromConfig, Cluster } = require("baton");
      const { Deployment } = require("@pulumi/kubernetes/apps/v1");
      const { provider } = new Cluster("sandbox", argsFromConfig());
      new Deployment("search", ${JSON.stringify(args)}, { provider });`,
    );
    git(scenario.folder, "init", "--initial-branch=main");
    commit(scenario.folder, "Start");
    commit(scenario.folder, "Add the search");
    await stack.up();
    writeFileSync(file, program);
    git(scenario.folder, "checkout", "HEAD~");
    await scenario.assertRefused(/stale-checkout: This checkout is at commit/, "up", "--skip-preview");
    git(scenario.folder, "checkout", "main");
    commit(scenario.folder, "Take the search away");
    stack.set({ "etcdBackup.intervalInMinutes": 0 });
    const plan = await scenario.batonSays("plan");
    stack.set({ etcdBackup: undefined });
    assert.match(
      plan,
      /Deletes\*\* Deployment default\/search\n[^]*warning \| safeguard-removed[^]*intervalInMinutes \| 60 -> 0/,
    );
    assert.doesNotMatch(plan, /as declared|Not compared/);
    await stack.up();
    assert.match(await scenario.batonSays("plan"), /Kubernetes 1\.34\.3, as declared/);
  });

  it("repeats a request that Azure refused no sooner than Retry-After says", () =>
    assertRetryAfterIsHonoured(scenario));

  it("replaces only the pool whose size and image changed, and resumes after a blocked drain", async () => {
    const [master, worker] = [await scenario.machineNames("master-"), await scenario.machineNames("apps-")];
    scenario.stack.set({
      "nodePools.apps.vmSize": "Standard_D8ds_v5",
      "nodePools.apps.nodeImage": "Canonical:ubuntu-24_04-lts:server:24.04.202607010",
    });
    assert.match(
      await scenario.batonSays("plan"),
      /Replaces 2 machines[^]*```mermaid[^]*apps\.nodeImage, baton:nodePools\.apps\.vmSize[^]*measured in the last roll of pool apps/,
    );
    await blockADrain(scenario);
    await scenario.stack.up();
    await scenario.assertHealthy(NEW, 1, 2);
    assert.deepEqual(await scenario.machineNames("master-"), master);
    assert.notDeepEqual(await scenario.machineNames("apps-"), worker);
    const node = (await scenario.cluster.list("nodes")).find(({ metadata }) => metadata.name.startsWith("apps-"));
    assert.equal(node.metadata.labels["node.kubernetes.io/instance-type"], "Standard_D8ds_v5");
  });

  it("rolls a pool back by itself, adopts it when the edit is undone, and keeps secret settings secret", async () => {
    const [machines, { stack }] = [await scenario.machineNames(), scenario];
    await setSecret(
      scenario,
      "nodePools.apps.upgradeSettings.healthCheckCommand",
      'test "$BATON_CHECK_STAGE" = pool # HUSH-1',
    );
    stack.set({ "nodePools.apps.vmSize": "Standard_D2ds_v5", "nodePools.apps.upgradeSettings.onFailure": "rollBack" });
    const output = await scenario.failingUp();
    assert.match(output, /health-check: pool apps stopped[^]*Pool apps is back on/);
    assert.deepEqual(await scenario.machineNames(), machines);
    stack.set({ "nodePools.apps.vmSize": "Standard_D8ds_v5" });
    await assertUpdateAdopts(scenario, machines);

    await scenario.pulumi("passes", "refresh", "--yes", "--skip-preview");
    const state = await scenario.pulumi("passes", "stack", "export");
    for (const text of [output, state, await onRecordBlob(scenario, "downloadToBuffer")])
      assert.equal(/[^]{0,300}HUSH/.exec(text)?.[0], undefined);
    stack.set({ "nodePools.apps.upgradeSettings": undefined });
  });

  it("rotates the kubeconfig, restores a snapshot from before, and ends with an addon that was added after it", async () => {
    const [workers, user] = [await scenario.machineNames("apps-"), userOf(scenario.cluster)];
    const { name, assertAddonIsThere } = await addAnAddonAfterASnapshot(scenario);
    scenario.stack.set({ keyRotation: { kubeconfig: "new" } });
    await upgrade(scenario, 0);
    await useNewKubeconfig(scenario);
    await scenario.batonSays("restore", name, "--yes");
    await scenario.assertHealthy(NEW, 1, 2);
    await assertAddonIsThere();
    assert.deepEqual(await scenario.machineNames("apps-"), workers);
    assert.ok(await isDataIntact());
    assert.equal(await statusFor(scenario, user), 403);
    await assertReaderIsRevoked(scenario, reader);
  });

  it("is adopted after its state is deleted", async () => {
    await loseStateAndAdopt(scenario);
    await assertCoreDnsIsAsEdited(scenario.cluster);
  });

  it("scales out, adds a pool and metrics-server, and tags machines, while a roll waits for its window", async () => {
    const old = await scenario.machineNames();
    const batch = {
      vmSize: "Standard_D2ds_v5",
      count: 1,
      kubernetesVersion: OLD,
      availabilityZones: [2],
      nodeLabels: { "example.com/tier": "batch" },
      nodeTaints: ["batch=true:NoSchedule"],
    };
    scenario.stack.set({
      "nodePools.apps.count": 3,
      "nodePools.batch": batch,
      "controlPlane.tags": { costCenter: 4711 },
      "addons.metricsServer": { enabled: true },
      "nodePools.apps.osDiskSizeGB": 64,
    });
    setWindow(scenario, -60);
    assert.match(await upgrade(scenario, 3), /The maintenance window nightly opens on/);
    scenario.stack.set({ "nodePools.apps.osDiskSizeGB": undefined, maintenanceWindows: undefined });
    await assertTopShowsEveryNode(scenario.cluster);

    const machines = await scenario.cluster.machines();
    assert.equal(machines.filter(({ healthy }) => healthy).length, 5);
    assert.deepEqual(
      old.filter((name) => !machines.some((machine) => machine.name === name)),
      [],
    );
    const node = (await scenario.cluster.list("nodes")).find(({ metadata }) => metadata.name.startsWith("batch-"));
    assert.equal(node.status.nodeInfo.kubeletVersion, `v${OLD}`);
    assert.equal(node.metadata.labels["example.com/tier"], "batch");
    assert.equal(node.metadata.labels["topology.kubernetes.io/zone"], "westeurope-2");
    assert.deepEqual(node.spec.taints, [{ key: "batch", value: "true", effect: "NoSchedule" }]);
    const [master] = await scenario.machineNames("master-");
    const vm = await callAzure(
      scenario.sandbox,
      "GET",
      `${GROUP}/providers/Microsoft.Compute/virtualMachines/${master}`,
      "2024-11-01",
    );
    assert.equal(vm.tags.costCenter, "4711");
  });

  it("loses nothing, not even its peering, to a destroy without a preview", () =>
    scenario.assertRefused(/protect/, "destroy", "--skip-preview"));

  it("scales in by the cordoned node and the marked one, and removes a pool, leaving nothing of it", async () => {
    const [oldest, middle, newest] = await scenario.machineNames("apps-");
    await scenario.cluster.kubectl(["cordon", newest]);
    await scenario.batonSays("remove", oldest);
    scenario.stack.set({ "nodePools.apps.count": 1, "nodePools.batch": undefined, "addons.metricsServer": undefined });
    await scenario.stack.up();
    await scenario.assertHealthy(NEW, 1, 1);
    assert.deepEqual(await scenario.machineNames("apps-"), [middle]);
    assert.deepEqual(
      (await scenario.resourceIds()).filter((id) => id.includes("batch-")),
      [],
    );
  });

  it("repairs the worker that baton replace names, and only then goes from one control plane node to three", async () => {
    const [worker, first] = await scenario.machineNames();
    await scenario.batonSays("replace", worker);
    scenario.stack.set({ "controlPlane.count": 3 });
    assert.match(await scenario.batonSays("repair"), /The repair is done/);
    assert.deepEqual(await scenario.machineNames("master-"), [first]);
    assert.notDeepEqual(await scenario.machineNames("apps-"), [worker]);
    await scenario.stack.up();
    await scenario.assertHealthy(NEW, 3, 1);
    await assertCalicoFindsThePodRange(scenario.cluster);
    const machines = await scenario.machineNames();
    assert.deepEqual([machines.includes(first), machines.includes(worker)], [true, false]);
    assert.match(await scenario.batonSays("status"), /No action is needed/);
    await assertNothingRefused(scenario);
  });

  it("takes one more worker while it is paused, and nothing else", async () => {
    await scenario.batonSays("pause", "--reason", "a freeze");
    const old = await scenario.machineNames();
    scenario.stack.set({ "nodePools.apps.count": 2, "nodePools.apps.vmSize": "Standard_D2ds_v5" });
    assert.match(await upgrade(scenario, 3), /has its further workers/);
    const now = await scenario.machineNames();
    assert.deepEqual([now.length, old.filter((name) => !now.includes(name))], [old.length + 1, []]);
  });

  it("destroys with the API server down after baton unprotect, and leaves nothing but the hub", async () => {
    for (const machine of await scenario.machineNames("master-")) await scenario.fault("power-off", { machine });
    await scenario.batonSays("unprotect", "--yes");
    await scenario.pulumi("passes", "destroy", "--yes", "--skip-preview");
    await scenario.assertOnlyLeft();
    assert.deepEqual(await scenario.machineNames(), []);
    assert.deepEqual(await hubPeeringStates(scenario.sandbox), []);
  });
});
