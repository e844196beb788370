import assert from "node:assert/strict";
import { test } from "node:test";
import { makeReport } from "../../../model/report";
import { reportAsText } from "../../../model/report/text";
import { review } from "../../../model/rules/review";
import { changeOf, intentOf } from "../../../model/update/machine-changes";
import { warning } from "../../../model/util/finding";
import { DAY, MINUTE } from "../../../model/util/time";
import { aBudget, anUpToDateCluster, aPool, aSpec, BROKEN, NOW, withPool } from "../../support/model";
import { markdownOf } from "../../support/report";
import { aPodOf, FIRST, reportOf, reviewOf, SECOND } from "../../support/review";

const causesOf = (to, from) => [...new Set(reportOf({ from, to }).steps.flatMap(({ causes }) => causes))];
const agent = aPodOf("agent", FIRST, { namespace: "kube-system", controller: { kind: "DaemonSet", name: "agent" } });
const pods = [aPodOf("web"), aPodOf("web", SECOND), aPodOf("wiki"), agent];

test("a minor upgrade tells its warnings first, then what changes and its steps, and what is fine in one line", () => {
  const from = { nodePools: { apps: aPool({ count: 13 }), system: aPool({ count: 3 }) }, poolOrder: ["system"] };
  const report = reportOf({ from, pods, budgets: [aBudget("web", 2, 1)] });
  const [head, findings, changes, machines, steps, notes, end] = reportAsText(report)
    .split("\n\n")
    .map((paragraph) => paragraph.replace(/(?<=\S) {2,}/g, " | "));
  assert.deepEqual(head.split("\n"), [
    "Kubernetes 1.35.9 -> 1.36.6. Replaces 19 machines and moves 3 pods, in about 1 h 8 min.",
    "Running now: 3/3 control plane nodes, 3/3 etcd voters, 16/16 workers Ready.",
  ]);
  assert.match(findings, /^warning[^]*single-replica \| shop\/wiki has one pod[^]*\nlater \| downloads .*$/);
  assert.doesNotMatch(findings, /^ok/m);
  assert.match(changes, /^ {2}kube-proxy \| 1\.35\.9 -> 1\.36\.6$/m);
  assert.match(machines, /^ {2}control plane \| master-0-bbbbb, master-1-bbbbb, master-2-bbbbb\n.* and 1 more$/m);
  assert.match(markdownOf(report), /^\| pool apps \| (apps-bbbbb-\d+, ){12}apps-bbbbb-9 \|$/m);
  assert.deepEqual(`${steps}\n${notes}`.split("\n"), [
    "Step | What | Change | Concurrency | Time | Way back",
    "1 | snapshot | of etcd | 1 min",
    "2 | control plane | 3 nodes, 1.36.6 | built at once, join in turn | 16 min | restore only",
    "3 | node addons | kube-proxy, cloud provider | 1 min | with the control plane",
    "4 | pool system | 3 nodes, 1.36.6 | canary, then 1 at once | 21 min | baton rollback",
    "5 | pool apps | 13 nodes, 1.36.6 | canary, then 5 at once | 28 min | baton rollback",
    "6 | other addons | CoreDNS | 1 min | with the control plane",
    "Cause: | baton:kubernetesVersion",
    "No return: | once the first 1.36 API server starts, in step 2",
    "Times: | estimates, until this cluster has rolled once",
  ]);
  assert.equal(end.split("\n").at(-1), `ok | ${report.checks.filter(({ status }) => status === "ok").length} checks`);
});

test("an up-to-date cluster is one line, which claims nothing of other resources", () => {
  const alter = ({ masters }) => masters.forEach((master) => (master.certificateExpiresAt = NOW + 365 * DAY));
  assert.equal(
    reportAsText(reportOf({ to: {}, alter })),
    "Kubernetes 1.35.9. No machine changes. Running now: 3/3 control plane nodes, 3/3 etcd voters, 2/2 workers Ready.",
  );
  assert.match(reportAsText(reportOf({ to: {} })), /\nunknown +certificate-expiry /);
});

test("a removed pool comes before the warnings, also if it is empty", () => {
  const from = { nodePools: { apps: aPool(), batch: aPool(), spare: aPool({ count: 0 }) } };
  assert.match(
    reportAsText(reportOf({ from, to: withPool({}) })),
    /Ready\.\n\nDeletes pool batch and its 2 machines\.\nDeletes pool spare\.\n\nwarning/,
  );
});

test("a waived finding is not counted as fine", () => {
  const waivers = { wiki: { rule: "single-replica", target: "shop/wiki", reason: "Unused", expires: "2026-02-01" } };
  const [plain, waived] = [{}, { waivers }].map((from) => reportAsText(reportOf({ from, pods })));
  assert.match(waived, /^waived +single-replica +shop\/wiki is waived \(wiki, until 2026-02-01\)$/m);
  assert.equal(waived.split("\n").at(-1), plain.split("\n").at(-1));
});

test("lines to paste keep their indentation, and cannot leave their block", () => {
  const { change, review } = reviewOf();
  const report = makeReport(change, review, [warning("edited", "", "Add:\n  a:\n    b: ```\n```\n@all")], NOW);
  assert.match(reportAsText(report), /^(warning +edited +)Add:\n( +)a:\n\2 {2}b: /m);
  assert.ok(markdownOf(report).includes("edited: Add:\n\n````text\n  a:\n    b: ```\n```\n@all\n````\n"));
});

test("a new cluster is built, and no rule on a live one claims to have passed", () => {
  const report = reportOf({ from: null, to: {} });
  assert.match(reportAsText(report), /^Kubernetes 1\.35\.9\. Builds 5 machines, in about 25 min\./);
  assert.deepEqual(
    report.checks.filter(({ rule }) => /^quorum|etcd-alarm|certificate|budget/.test(rule)),
    [],
  );
});

test("times come from the cluster's last roll, and pools side by side share theirs", () => {
  const alter = ({ record }) => (record.pace = { masters: 2 * MINUTE, "pool-apps": 3 * MINUTE });
  const { steps, seconds } = reportOf({ from: { nodePools: { apps: aPool(), web: aPool() } }, alter });
  assert.deepEqual(
    steps
      .filter(({ pace }) => pace)
      .map((step) => [step.number, step.startsAtSecond / 60, step.seconds / 60, step.isMeasured]),
    [
      [2, 1, 6, true],
      [4, 8, 6, true],
      [4, 8, 14, false],
    ],
  );
  assert.equal(seconds, 23 * 60);
});

test("each replacement names the key that causes it", () => {
  assert.deepEqual(causesOf(withPool({ vmSize: "Standard_D8ds_v5", count: 3 })), [
    "baton:nodePools.apps.count",
    "baton:nodePools.apps.vmSize",
  ]);
  assert.deepEqual(causesOf({ componentVersions: { etcd: "3.6.99" } }), ["baton:componentVersions.etcd"]);
  assert.deepEqual(causesOf({ componentVersions: { runc: "1.3.6" } }), ["baton:componentVersions.runc"]);
  assert.deepEqual(causesOf({ componentVersions: {} }, { componentVersions: { runc: "1.3.6" } }), [
    "baton:componentVersions.runc",
  ]);
  assert.deepEqual(causesOf({ nodeProfile: "2026-12" }), ["baton:nodeProfile"]);
  assert.deepEqual(causesOf({ controlPlane: { schedulerArgs: { v: 4 } } }), ["baton:controlPlane.schedulerArgs"]);
  assert.deepEqual(causesOf(withPool({}), withPool({ kubernetesVersion: "1.34.3" })), [
    "baton:nodePools.apps.kubernetesVersion",
  ]);
  assert.deepEqual(causesOf({ nodePools: { web: aPool() } }), ["baton:nodePools.web", "baton:nodePools.apps"]);
});

test("a repair names its machine, and no key", () => {
  const text = reportAsText(
    reportOf({ to: {}, alter: ({ workers }) => Object.assign(workers[0], { stopped: true, health: BROKEN }) }),
  );
  assert.match(
    text,
    /Replaces 1 machine and[^]*1\/2 workers Ready\.\nThis update rebuilds apps-bbbbb-0 \(it is beyond help\)/,
  );
  assert.doesNotMatch(text, /Cause|No return/);
});

test("what changes is not called untouched", () => {
  assert.deepEqual(reportOf({ to: { tags: { team: "shop" } } }).untouched, ["peerings", "CA", "node image"]);
  const to = { nodeImage: "Canonical:ubuntu-24_04-lts:server:24.04.202607010" };
  assert.deepEqual(reportOf({ to, peerings: { hub: { remoteVirtualNetworkId: "/hub" } } }).untouched, [
    "network",
    "endpoint",
    "identities",
    "CA",
  ]);
});

test("the point of no return is passed once one new API server runs", () => {
  const alter = ({ masters }) => (masters[0].versions["kube-apiserver"] = "1.36.6");
  assert.match(reportOf({ alter }).noReturn, /^passed/);
});

test("what could not be read is neither ok nor counted", () => {
  const alter = ({ masters }) => masters.forEach((master) => (master.versions = {}));
  const text = reportAsText(reportOf({ alter, failures: { workloads: "timed out" } }));
  assert.match(text, /moves pods that could not be counted/);
  assert.match(text, /^unknown +disruption-budget +could not run: timed out$/m);
  assert.match(text, /^unknown +version-skew /m);
});

test("Markdown has the timeline and every finding, and the cluster's text stays text", () => {
  const budgets = [aBudget("wiki", 1, 1, { demand: "a | b\n<img> [c](d) @everyone" })];
  const markdown = markdownOf(reportOf({ pods, budgets }));
  assert.match(markdown, /^### Cluster prod: refused\n/);
  assert.match(markdown, /```mermaid\ngantt\n[^`]* {2}control plane :2000-01-01T00:01:00, 960s\n[^`]*```/);
  assert.ok(
    markdown.includes(
      "| error | disruption-budget | Budget shop/wiki (a \\| b \\<img> \\[c\\](d) @\u200beveryone) needs",
    ),
  );
});

test("a restore claims nothing about the workers and addons that it did not look at", () => {
  const restore = { name: "old", takenAt: 0, kubernetesVersion: "1.35.9", etcdVersion: "3.6.17" };
  const { record, scaleSets, mistagged, lostIdentities } = anUpToDateCluster();
  const change = changeOf(
    { ...intentOf(aSpec(), {}, "next"), restore },
    { record, scaleSets, mistagged, lostIdentities },
  );
  const report = makeReport(change, review(change, { parts: {}, failures: {} }, NOW), [], NOW);
  assert.deepEqual(reportAsText(report).split("\n").slice(0, 3), [
    "Kubernetes 1.35.9. Builds 3 machines, in about 30 min.",
    "This update restores snapshot old on new control plane nodes, and then repairs the pools.",
    "",
  ]);
  assert.deepEqual(
    report.steps.map(({ what }) => what),
    ["control plane"],
  );
});
