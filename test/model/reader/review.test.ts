import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { describe, test } from "node:test";
import { publishRecord } from "../../../hooks/common/publish-record";
import { reviewAsReader } from "../../../hooks/steps/observe/as-reader";
import { apisRemoved } from "../../../model/kubernetes/removed-apis";
import { parsePublished } from "../../../model/reader/published-record";
import { RULES_OUT_OF_REACH } from "../../../model/reader/reach";
import { readerObjects, readerUserOf } from "../../../model/reader/role";
import { findingsIn } from "../../../model/report";
import { reportAsText } from "../../../model/report/text";
import { keptKeysOf } from "../../../model/spec/key-rotation";
import { PIPELINE } from "../../../sandbox/azure/tenant";
import { connected } from "../../hooks/clients/azure/connected";
import { aPool, aSpec, withPool } from "../../support/model";
import { aPodObject, proposalOf, ReadersCluster, SUBSCRIPTION } from "../../support/readers-cluster";

const MINOR = { kubernetesVersion: "1.36.6" };
const SSH_KEY = `ssh-ed25519 AAAAC3NzaC1lZDI1NTE5${"Q".repeat(48)}`;
const SECURE = { secure: "v1:ciphertext" };
const checkIn = ({ checks }, name) => checks.find(({ rule }) => rule === name);
const groupsIn = ({ leaving }) => leaving.map(({ group }) => group);
const namesIn = ({ changes }) => changes.map(({ name }) => name);
const errorsOf = (report) => findingsIn(report).flatMap(({ severity, rule }) => (severity === "error" ? rule : []));

describe("a reader's review", () => {
  test("finds nothing to do in the file that was applied, and says what it has not compared", async () => {
    const report = await new ReadersCluster().review();
    assert.deepEqual([report.steps, report.changes, report.isSettled, report.isRefused], [[], [], false, false]);
    assert.match(
      reportAsText(report),
      /No machine changes\.\nRunning now: 3\/3 control plane nodes, etcd not seen, 2\/2 workers/,
    );
    assert.match(reportAsText(report), /Not compared: +baton:addons, .* neither the program nor the policy pack ran/);
    assert.equal(checkIn(report, "etcd-alarm"), undefined);
  });

  test("passes a minor upgrade, and calls no rule ok that it could not run", async () => {
    const report = await new ReadersCluster().review(MINOR);
    assert.deepEqual([errorsOf(report), report.machines.replaced], [[], 5]);
    const skipped = report.checks.filter(({ rule }) => rule in RULES_OUT_OF_REACH);
    assert.deepEqual([...new Set(skipped.map(({ status }) => status))], ["unknown"]);
    assert.ok(skipped.length >= 10);
    assert.match(
      checkIn(report, "removed-api").summary,
      /Helm keeps its releases in Secrets; only one of 3 API servers/,
    );
    assert.deepEqual(
      ["removed-api", "disruption-budget", "quota"].map((rule) => checkIn(report, rule).status),
      ["unknown", "ok", "ok"],
    );
  });

  test("refuses for a closed budget, a removed API and a fixed key", async () => {
    const cluster = new ReadersCluster();
    cluster.metrics =
      'apiserver_requested_deprecated_apis{group="a.example",removed_release="1.36",resource="things",version="v1beta1"} 1\n';
    cluster.objects.pods.push(
      aPodObject(
        "shop",
        "ledger-0",
        "apps-bbbbb-0",
        { kind: "StatefulSet", name: "ledger" },
        { labels: { app: "ledger" } },
      ),
    );
    cluster.objects.poddisruptionbudgets = [
      {
        metadata: { namespace: "shop", name: "ledger" },
        spec: { minAvailable: 1, selector: { matchLabels: { app: "ledger" } } },
        status: { expectedPods: 1, desiredHealthy: 1, currentHealthy: 1, disruptionsAllowed: 0 },
      },
    ];
    const report = await cluster.review({ ...MINOR, network: { podCidr: "10.128.0.0/14" } });
    assert.deepEqual([errorsOf(report), report.isRefused], [["removed-api", "disruption-budget", "fixed-key"], true]);
  });

  test("gives every stage of several minor versions, and of a rotation", async () => {
    const upgrade = await new ReadersCluster().review({ kubernetesVersion: "1.37.2", upgradePath: ["1.36.6"] });
    assert.deepEqual([errorsOf(upgrade), upgrade.stages, upgrade.through], [[], 2, ["1.36.6"]]);
    const rotation = await new ReadersCluster().review({ keyRotation: { encryptionKey: "one" } });
    assert.deepEqual([errorsOf(rotation), rotation.stages, groupsIn(rotation)], [[], 3, ["control plane"]]);
  });

  test("replaces no machine after a rotation, whether its text stays or goes", async () => {
    const keys = { keyRotation: { certificateAuthority: "one" } };
    for (const file of [keys, {}]) assert.deepEqual(groupsIn(await new ReadersCluster(keys).review(file)), []);
  });

  test("tells an edited file from one that is unchanged", async () => {
    const keys = {
      nodePools: { apps: aPool({ preJoinScriptFile: "a.sh" }), batch: aPool({ preJoinScriptFile: "b.sh" }) },
    };
    const texts = { "a.sh": "echo a", "b.sh": "echo b" };
    const cluster = new ReadersCluster(keys, { texts });
    const same = await cluster.review(keys, { texts });
    assert.deepEqual([groupsIn(same), same.changes, checkIn(same, "etcd-alarm")], [[], [], undefined]);
    const edited = await cluster.review(keys, { texts: { ...texts, "b.sh": "echo c" } });
    const key = "baton:nodePools.batch.preJoinScriptFile";
    assert.deepEqual(
      [groupsIn(edited), namesIn(edited), edited.steps.flatMap(({ causes }) => causes)],
      [["pool batch"], [key], [key]],
    );
  });

  test("takes a secret to be unchanged, says so, and still sees the other edits", async () => {
    const keysWith = (sshPublicKey, healthCheckCommand) => ({ sshPublicKey, upgradeSettings: { healthCheckCommand } });
    const [plain, hidden] = [keysWith(SSH_KEY, "check canary"), keysWith(SECURE, SECURE)];
    for (const secrets of [[SSH_KEY, "check canary"], []]) {
      const cluster = new ReadersCluster(plain, { secrets });
      const same = await cluster.review(hidden);
      assert.deepEqual([groupsIn(same), same.changes, checkIn(same, "secret-setting").status], [[], [], "unknown"]);
      assert.deepEqual(groupsIn(await cluster.review({ ...hidden, ...withPool({ vmSize: "Standard_D8ds_v5" }) })), [
        "pool apps",
      ]);
      assert.deepEqual(groupsIn(await cluster.review(plain)), []);
      assert.deepEqual(groupsIn(await Object.assign(cluster, { isPublished: false }).review(hidden)), []);
    }
    assert.deepEqual(groupsIn(await new ReadersCluster().review(hidden)), ["control plane", "pool apps"]);
  });

  test("asks no host that only the edit names", async () => {
    const keys = { downloads: { fileMirror: "https://mirror.example.com" } };
    const [without, using] = [new ReadersCluster(), new ReadersCluster(keys)];
    assert.equal(checkIn(await without.review(keys), "download-unavailable").status, "unknown");
    assert.equal(checkIn(await using.review({ ...keys, ...MINOR }), "download-unavailable").status, "ok");
    assert.deepEqual([without.askedHosts.size, using.askedHosts.has("mirror.example.com")], [0, true]);
  });

  test("knows a broken control plane node by its pods", async () => {
    const cluster = new ReadersCluster();
    const { status } = cluster.objects.pods.find(({ metadata }) => metadata.name === "etcd-master-1-bbbbb");
    status.conditions = [{ ...status.conditions[0], status: "False" }];
    assert.deepEqual((await cluster.review()).leaving, [{ group: "control plane", machines: ["master-1-bbbbb"] }]);
  });

  test("warns of an unfinished update", async () => {
    const cluster = new ReadersCluster();
    cluster.record.run.stage = "started";
    const report = await cluster.review(withPool({ vmSize: "Standard_D8ds_v5" }));
    assert.deepEqual(
      ["update-unfinished", "workload-unhealthy"].map((rule) => checkIn(report, rule).status),
      ["warning", "unknown"],
    );
  });

  test("goes by the machines' tags if nothing is published", async () => {
    const keys = { keyRotation: { certificateAuthority: "one" } };
    const cluster = Object.assign(new ReadersCluster(keys), { isPublished: false });
    const same = await cluster.review(keys);
    assert.deepEqual([groupsIn(same), same.repairs, checkIn(same, "not-published").status], [[], [], "warning"]);
    assert.deepEqual(groupsIn(await cluster.review({ ...keys, ...withPool({ osDiskSizeGB: 200 }) })), ["pool apps"]);
    const far = await cluster.review({ ...keys, kubernetesVersion: "1.37.2", upgradePath: ["1.36.6"] });
    assert.deepEqual([errorsOf(far), checkIn(far, "version-skew").status], [[], "unknown"]);
    assert.deepEqual(errorsOf(await cluster.review({ ...keys, kubernetesVersion: "1.37.2" })), ["version-skew"]);
  });

  test("needs a kubeconfig only for a cluster that has machines, and refuses that of another", async () => {
    const cluster = new ReadersCluster();
    const [other, none] = [{ clusterName: "other" }, { hasKubeconfig: false }];
    await assert.rejects(cluster.review({}, none), { kind: "no-kubeconfig" });
    for (const isPublished of [true, false])
      await assert.rejects(Object.assign(cluster, { isPublished }).review(other), { kind: "other-cluster" });
    const report = await cluster.review(other, none);
    assert.deepEqual([report.machines.added, report.running, report.isRefused], [5, null, false]);
  });
});

test("a review names the role that it lacks in Azure", async (t) => {
  const { arm, cloud } = await connected(t, PIPELINE);
  const reads = ["listVms", "listScaleSets"].map((name) => t.mock.method(cloud, name).mock);
  await assert.rejects(reviewAsReader({ cloud, target: arm.address }, undefined, proposalOf()), {
    kind: "missing-role",
    remedy: /role Reader/,
  });
  // A read that outlived the test would be repeated without its way to the local Azure.
  await Promise.allSettled(reads.flatMap(({ calls }) => calls.map(({ result }) => result)));
});

describe("the reader's role", () => {
  test("grants each read of a review, and nothing that no review reads", async () => {
    const cluster = new ReadersCluster({ kubernetesVersion: "1.33.4" });
    const plurals = {
      IPAddress: "ipaddresses",
      DeviceClass: "deviceclasses",
      PriorityClass: "priorityclasses",
      VolumeAttributesClass: "volumeattributesclasses",
      ValidatingAdmissionPolicy: "validatingadmissionpolicies",
    };
    for (const { apiVersion, kinds } of apisRemoved("1.33.4", "1.37.2")) {
      const [group] = apiVersion.split("/");
      cluster.objects[`/apis/${group}`] = { versions: [{ groupVersion: `${group}/v1` }] };
      const { resources } = (cluster.objects[`/apis/${group}/v1`] ??= { resources: [] });
      resources.push(...kinds.map((kind) => ({ kind, name: plurals[kind] ?? `${kind.toLowerCase()}s` })));
    }
    const webhooks = [{ clientConfig: { service: { namespace: "shop", name: "guard" } } }];
    cluster.objects.validatingwebhookconfigurations = [{ metadata: { name: "guard" }, webhooks }];
    const report = await cluster.review({ kubernetesVersion: "1.37.2", upgradePath: ["1.34.3", "1.35.9", "1.36.6"] });
    assert.doesNotMatch(JSON.stringify(report), /forbidden/);
    const granted = readerObjects(cluster.spec)
      .flatMap(({ body }) => body.rules ?? [])
      .flatMap(
        ({ verbs, apiGroups, resources, nonResourceURLs }) =>
          nonResourceURLs ?? resources.map((name) => `${verbs} ${apiGroups}/${name}`),
      );
    assert.deepEqual([...cluster.used].sort(), [...new Set(granted)].sort());
  });

  test("is bound to one user, who changes with the text of keyRotation.kubeconfig", () => {
    const usersOf = (keys) =>
      readerObjects({ ...aSpec(), keys })
        .flatMap(({ body }) => body.subjects ?? [])
        .map(({ name }) => name);
    const rotated = keptKeysOf({ kubeconfig: "two" }, undefined);
    assert.deepEqual(usersOf(undefined), ["baton:reader:first", "baton:reader:first"]);
    assert.deepEqual(usersOf(rotated), [readerUserOf(rotated), readerUserOf(rotated)]);
    assert.notEqual(readerUserOf(rotated), readerUserOf(undefined));
  });
});

describe("the published copy", () => {
  test("holds no secret, no file and nothing of who ran the update", () => {
    const keys = {
      sshPublicKey: SSH_KEY,
      upgradeSettings: { healthCheckCommand: "check canary" },
      ...withPool({ preJoinScriptFile: "a.sh" }),
    };
    const cluster = new ReadersCluster(keys, {
      texts: { "a.sh": "echo canary" },
      secrets: [SSH_KEY, "check canary"],
    });
    Object.assign(cluster.record, {
      ownerId: "canary",
      pause: "canary",
      keysFingerprint: "canary",
      holder: { host: "canary" },
    });
    Object.assign(cluster.record.run, { failures: [{ kind: "failed", message: "canary" }] });
    Object.assign(cluster.record.run.plan, { stack: "canary", findings: [{ rule: "quota", message: "canary" }] });
    assert.doesNotMatch(JSON.stringify(cluster.published), /canary|ssh-ed25519/);
    // A secret's digest keeps its secret salt, so it cannot be guessed at.
    assert.equal(parsePublished(cluster.published.data).record.run.plan.spec.sshPublicKey, cluster.spec.sshPublicKey);
  });

  test("counts as missing if it is damaged, or from a later release", () => {
    const { data } = new ReadersCluster().published;
    for (const edit of [{ "record.json": "{" }, { "record.json": '{"formatVersion":99}' }, { "address.json": "{}" }])
      assert.equal(parsePublished({ ...data, ...edit }), undefined);
  });

  test("stops no update if it cannot be written", async () => {
    const [lines, { record }] = [[], new ReadersCluster()];
    const kubernetes = { apply: () => Promise.reject(new Error("a policy refuses it")) };
    const progress = { warn: (line) => lines.push(line) };
    await publishRecord({ kubernetes, progress, target: proposalOf().target, attachments: {} }, record);
    assert.match(lines.join(), /^baton check --live .*: a policy refuses it$/);
  });
});

describe("the stack file of a review", () => {
  const messageOf = (options) => proposalOf({}, options).findings[0].message;

  test("has no say in how it signs in", () => {
    const config = {
      "azure-native:clientId": "theirs",
      "azure-native:useMsi": "true",
      "azure-native:oidcRequestUrl": "https://example.com",
    };
    assert.deepEqual(proposalOf({}, { config }).target.signIn, {});
    const china = { "azure-native:environment": "china" };
    assert.match(messageOf({ config: china }), /signs in to the cloud public\. Set ARM_ENVIRONMENT/);
    assert.equal(
      proposalOf({}, { config: china, variables: { ARM_ENVIRONMENT: "AzureChinaCloud" } }).target.cloud,
      "china",
    );
  });

  test("needs a subscription's id, from the variables if its own is a secret", () => {
    assert.match(messageOf({ variables: { ARM_SUBSCRIPTION_ID: undefined } }), /is not set, but/);
    assert.match(messageOf({ config: { "azure-native:subscriptionId": "../x" } }), /is "\.\.\/x", but/);
    assert.equal(
      proposalOf({}, { config: { "azure-native:subscriptionId": SECURE } }).target.subscriptionId,
      SUBSCRIPTION,
    );
  });
});

test("the manual lists the rules that a reader cannot run, with their reasons", () => {
  const [, section] = /### Rules that a reader cannot run([^]*?)\n### /.exec(readFileSync("docs/pipelines.md", "utf8"));
  const listed = [...section.matchAll(/^\| (\w.*?) +\| (`.*`) +\|$/gm)].flatMap(([, why, rules]) =>
    rules.match(/[\w-]+/g).map((rule) => [rule, why[0].toLowerCase() + why.slice(1)]),
  );
  const lowered = Object.entries(RULES_OUT_OF_REACH).map(([rule, why]) => [rule, why[0].toLowerCase() + why.slice(1)]);
  assert.deepEqual(Object.fromEntries(listed), Object.fromEntries(lowered));
});
