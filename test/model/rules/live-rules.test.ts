import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { spanOf } from "../../../model/azure/cidr";
import { WITHOUT_PROFILE } from "../../../model/kubernetes/node-profiles";
import { LIVE_RULES } from "../../../model/rules";
import { storageAccountNameOf } from "../../../model/spec/names";
import { MINUTE } from "../../../model/util/time";
import { aBudget, aPool, aService, aSpec, BROKEN, NOW, withPool } from "../../support/model";
import { aPodOf, aSize, FIRST, found, GIGABYTE, quotasOf, reviewOf, SECOND } from "../../support/review";

const covered = new Set();
const at = (kubernetesVersion, keys = {}) => ({ kubernetesVersion, ...keys });
const TO_1_34 = { from: at("1.33.4"), to: at("1.34.3") };
const pair = (app, details) => [FIRST, SECOND].map((node) => aPodOf(app, node, details));
const within = (key, value) => [{ matchExpressions: [{ key, operator: "In", values: [value] }] }];
const aJobPod = (details) =>
  aPodOf("report", FIRST, { controller: { kind: "Job", name: "report" }, runsToCompletion: true, ...details });

/** A Deployment with one pod. */
function alone(app, details = {}, deployment = {}) {
  const labels = { app, "pod-template-hash": "5d8" };
  return {
    pods: [aPodOf(app, FIRST, { controller: { kind: "Deployment", name: app }, labels, ...details })],
    deployments: [[`shop/${app}`, { replicas: 1, deployment: { allowsSurge: true, rollout: "done", ...deployment } }]],
  };
}

function rule(name, cases) {
  const checkOf = (situation) => reviewOf(situation).review.checks.find((check) => check.rule === name);
  const { severity, guardsIrreversibleStep } = LIVE_RULES.find((each) => each.name === name);
  describe(name, () =>
    cases({
      passes: (title, situation) => {
        covered.add(`${name} passes`);
        test(`${title} passes`, () =>
          assert.equal(checkOf(situation).status, "ok", JSON.stringify(checkOf(situation))));
      },
      fails: (title, situation, target, words) => {
        covered.add(`${name} fails`);
        test(`${title} is reported`, () => {
          const { status, findings } = checkOf(situation);
          assert.deepEqual([status, findings.map((finding) => finding.target)], [severity, [target]]);
          assert.match(findings[0].message, words);
        });
      },
      ignores: (title, situation) => test(`${title} is not judged`, () => assert.equal(checkOf(situation), undefined)),
      cannotTell: (title, situation) =>
        test(`${title} is not ok`, () => {
          const { status, findings } = checkOf(situation);
          const expected = guardsIrreversibleStep ? ["error", ["not-checked"]] : ["unknown", []];
          assert.deepEqual([status, findings.map(({ target }) => target)], expected);
        }),
    }),
  );
}

rule("stale-checkout", ({ passes, fails, ignores, cannotTell }) => {
  const alter = ({ record }) => (record.commit = { id: "b".repeat(40), earlier: [] });
  const checkout = { id: "a".repeat(40), ancestors: [], isBehind: true };
  passes("a later commit", { alter });
  fails("an ancestor that changes no machine", { alter, to: {}, checkout }, "b".repeat(12), /at commit a{12}, but/);
  ignores("a cluster that was never updated from a checkout", { checkout });
  cannotTell("a folder outside Git", { alter, failures: { checkout: "no commit" } });
});

rule("unfinished-addon", ({ passes, fails, ignores }) => {
  const from = { kubeProxy: { config: { showHiddenMetricsForVersion: "v0" } } };
  const stoppedWith = (podsBehind, also) => (observation) => {
    Object.assign(observation.record.run, { stage: "gated", from: aSpec() });
    observation.addons["kube-proxy"].podsBehind = podsBehind;
    also?.(observation);
  };
  const [alter, words] = [stoppedWith(1), /Correct or undo that key in an update of its own/];
  fails("an upgrade over a stopped roll", { from, alter }, "kube-proxy", words);
  fails("one that also undoes it", { from, alter, to: at("1.36.6", { kubeProxy: undefined }) }, "kube-proxy", words);
  passes("a configuration that has rolled out", { from, alter: stoppedWith(0) });
  passes("a node that is down", { from, alter: stoppedWith(1, ({ workers }) => (workers[0].node.ready = "unknown")) });
  ignores("the correction alone", { from, alter, to: { kubeProxy: undefined } });
  ignores("a repair", { from, to: {}, alter: stoppedWith(1, ({ masters }) => (masters[1].health = BROKEN)) });
  ignores("an update that left the configuration alone", { alter });
});

rule("removed-api", ({ passes, fails, ignores, cannotTell }) => {
  const policy = { apiVersion: "admissionregistration.k8s.io/v1beta1", kind: "ValidatingAdmissionPolicy" };
  const request = (removedIn) =>
    found({ by: "request", apiVersion: "example.com/v1beta1", resource: "things", removedIn });
  const releases = found({ name: "tools/guard", objects: [policy] });
  passes("a request for an API that goes later", { apiUses: request("1.37") });
  fails(
    "a request",
    { apiUses: request("1.36") },
    "example.com/v1beta1/things",
    /asked for things as .* 1\.36 no longer serves/,
  );
  fails(
    "a writer",
    { ...TO_1_34, apiUses: found({ by: "writer", ...policy, object: "guard", manager: "flux" }) },
    "guard",
    /^flux wrote/,
  );
  fails("a stored Helm release", { ...TO_1_34, releases }, "tools/guard", /Upgrade its chart first/);
  ignores("a patch", { from: at("1.33.4"), to: at("1.33.5"), releases });
  cannotTell("an API server without metrics", { apiUses: { items: [], gaps: ["no metrics"] } });
  cannotTell("a refused list of Secrets", { failures: { releases: "forbidden" } });
});

rule("addon-version", ({ passes, fails, cannotTell }) => {
  const chart = (supports) => ({ releases: found({ name: "tools/mesh", supports, objects: [] }) });
  passes("a range that holds the target", chart(">=1.30.0-0"));
  fails("a range that ends before it", chart(">= 1.30.0-0, < 1.36.0-0"), "tools/mesh", /not 1\.36\.6/);
  cannotTell("a range that is not understood", chart("recent"));
});

const etcd = (facts) => ({ alter: ({ members }) => Object.assign(members[0].status, facts) });

rule("etcd-alarm", ({ passes, fails, cannotTell }) => {
  passes("no alarm", {});
  fails("a full database", etcd({ errors: ["memberID:7 alarm:NOSPACE "] }), "NOSPACE", /defragment/);
  cannotTell("silence", { alter: ({ members }) => members.forEach((member) => delete member.status) });
});

rule("etcd-size", ({ passes, fails }) => {
  passes("half of the quota", etcd({ size: GIGABYTE }));
  fails("nine tenths", etcd({ size: 1.8 * GIGABYTE }), "etcd", /1844 of 2048 MB/);
});

rule("etcd-quota", ({ passes, fails, ignores }) => {
  const from = { controlPlane: { etcdArgs: { "quota-backend-bytes": "8589934592" } } };
  const lowered = (size) => ({ from, to: { controlPlane: {} }, ...etcd({ size }) });
  passes("a database that fits the lower quota", lowered(GIGABYTE));
  fails("one that does not", lowered(3 * GIGABYTE), "etcd", /would fall to 2147483648 bytes/);
  ignores("a quota that stays", { from, ...etcd({ size: 3 * GIGABYTE }) });
});

rule("no-longer-fits", ({ passes, fails, ignores }) => {
  const [from, nodeSelector] = [withPool({ nodeLabels: { tier: "db" } }), { tier: "db" }];
  const agent = aPodOf("agent", FIRST, { controller: { kind: "DaemonSet", name: "agent" }, nodeSelector });
  const pods = [aPodOf("db", FIRST, { nodeSelector })];
  passes("a label more", { from, to: withPool({ nodeLabels: { tier: "db", a: "b" } }), pods: [...pods, agent] });
  fails("a label that a pod selects", { from, to: withPool({}), pods }, "shop/db", /no node to start on again/);
  fails("one that a DaemonSet selects", { from, to: withPool({}), pods: [agent] }, "shop/agent", /stop on pool apps/);
  fails("a taint", { to: withPool({ nodeTaints: ["a:NoSchedule"] }), pods: pair("db") }, "shop/db", /keep running/);
  ignores("an upgrade", { from, pods });
});

rule("disruption-budget", ({ passes, fails, ignores, cannotTell }) => {
  const strict = { pods: [aPodOf("ledger")], budgets: [aBudget("ledger", 1, 1)] };
  const twoPools = { nodePools: { apps: aPool(), web: aPool() } };
  const waiver = (keys) => ({
    one: { rule: "disruption-budget", target: "shop/ledger", reason: "moved by hand", expires: "2026-01-15", ...keys },
  });
  const tainting = { nodePools: { apps: aPool({ nodeTaints: ["a:NoExecute"] }), web: aPool() } };
  fails("a taint that would evict it", { ...strict, from: twoPools, to: tainting }, "shop/ledger", /minAvailable: 1/);
  passes("room for one eviction", { pods: pair("web"), budgets: [aBudget("web", 2, 1)] });
  fails(
    "one replica that must stay",
    strict,
    "shop/ledger",
    /minAvailable: 1.* ledger-on-\S+ can never leave apps-bbbbb-0/,
  );
  fails(
    "a share that rounds up to all",
    { pods: pair("web"), budgets: [aBudget("web", 2, 2, { demand: "minAvailable: 80%" })] },
    "shop/web",
    /80%/,
  );
  fails(
    "a budget that counts no pod",
    { ...strict, budgets: [aBudget("ledger", 0, 0)] },
    "shop/ledger",
    /whole number/,
  );
  fails(
    "two budgets over one pod",
    { pods: pair("web"), budgets: [aBudget("web", 2, 1), aBudget("all", 2, 1, { selector: {} })] },
    "shop/web",
    /budgets web and all/,
  );
  passes("a lone replica that gets a second pod first", { ...alone("ledger"), budgets: strict.budgets });
  fails(
    "a lone replica that needs two",
    { ...alone("ledger"), budgets: [aBudget("ledger", 1, 2)] },
    "shop/ledger",
    /never/,
  );
  fails(
    "a lone replica that cannot get a second",
    { ...alone("ledger", {}, { allowsSurge: false }), budgets: strict.budgets },
    "shop/ledger",
    /never/,
  );
  passes("an operator's budget", { ...strict, budgets: [aBudget("ledger", 1, 1, { managedBy: "Cluster db" })] });
  fails(
    "a budget that Kubernetes cannot work out",
    {
      pods: pair("web"),
      budgets: [aBudget("web", 2, 1, { syncFailure: "jobs.batch does not implement the scale subresource" })],
    },
    "shop/web",
    /jobs\.batch does not implement.*narrow its selector/,
  );
  fails(
    "a budget whose spare pod has finished",
    { pods: [aPodOf("web"), aPodOf("web", SECOND, { finished: true })], budgets: [aBudget("web", 2, 1)] },
    "shop/web",
    /needs all of its 1 pod/,
  );
  passes("a Pending pod, whatever it waits for", {
    ...strict,
    pods: [aPodOf("ledger", FIRST, { ready: false, phase: "Pending", state: "ImagePullBackOff" })],
  });
  passes("a Job that is left to finish", { pods: [aJobPod()], budgets: [aBudget("report", 1, 1)] });
  passes("a budget of another namespace", { ...strict, budgets: [aBudget("ledger", 1, 1, { namespace: "other" })] });
  passes("a crashing pod that may always leave", {
    pods: [aPodOf("ledger", FIRST, { ready: false })],
    budgets: [aBudget("ledger", 1, 1, { guardsUnready: false })],
  });
  passes("a budget in a pool that stays", {
    ...strict,
    from: twoPools,
    to: { nodePools: { apps: aPool(), web: aPool({ osDiskSizeGB: 64 }) } },
  });
  ignores("a scale-out", { ...strict, to: withPool({ count: 3 }) });
  ignores("the repair of a dead machine", {
    ...strict,
    to: {},
    alter: ({ workers }) => Object.assign(workers[0], { stopped: true, health: BROKEN }),
  });
  passes("a waiver on its last day", { ...strict, to: at("1.36.6", { waivers: waiver() }) });
  fails(
    "a waiver that has expired",
    { ...strict, to: at("1.36.6", { waivers: waiver({ expires: "2026-01-14" }) }) },
    "shop/ledger",
    /Target for a waiver: shop\/ledger/,
  );
  fails(
    "a waiver for another object",
    { ...strict, to: at("1.36.6", { waivers: waiver({ target: "shop/web" }) }) },
    "shop/ledger",
    /never/,
  );
  fails(
    "a waiver of another rule",
    { ...strict, to: at("1.36.6", { waivers: waiver({ rule: "quota" }) }) },
    "shop/ledger",
    /never/,
  );
  cannotTell("a failed list of pods", { failures: { workloads: "timed out" } });
});

rule("budget-exhausted", ({ passes, fails }) => {
  passes("healthy pods", { pods: pair("web"), budgets: [aBudget("web", 2, 1)] });
  fails(
    "a crashing sibling",
    { pods: pair("web"), budgets: [aBudget("web", 2, 1, { currentHealthy: 1 })] },
    "shop/web",
    /has 1 of 2/,
  );
});

rule("nowhere-to-go", ({ passes, fails, ignores }) => {
  const zonal = (zones) => ({
    from: withPool({ availabilityZones: ["1", "2"] }),
    to: withPool({ availabilityZones: zones }),
    pods: [aPodOf("db", FIRST, { claims: ["data"] })],
    volumes: [["shop/data", { reach: within("topology.disk.csi.azure.com/zone", "westeurope-1") }]],
  });
  const selecting = (nodeSelector) => [aPodOf("db", FIRST, { nodeSelector })];
  const large = pair("db", { requests: { cpu: 3, memory: 0, pods: 1 } });
  const tainted = withPool({ nodeTaints: ["gpu=yes:NoExecute"] });
  passes("a disk whose zone stays", zonal(["1"]));
  fails("a disk whose zone goes", zonal(["2"]), "shop/db", /no node can attach the pods' volumes/);
  passes("a declared label", {
    to: at("1.36.6", withPool({ nodeLabels: { tier: "db" } })),
    pods: selecting({ tier: "db", "kubernetes.io/arch": "amd64" }),
  });
  fails("a label set by hand", { pods: selecting({ tier: "db" }) }, "shop/db", /nodeLabels/);
  fails("a pod tied to its node", { pods: selecting({ "kubernetes.io/hostname": FIRST }) }, "shop/db", /labels/);
  fails(
    "a move to Arm",
    { sizes: [aSize(4, { architecture: "arm64" })], pods: selecting({ "kubernetes.io/arch": "amd64" }) },
    "shop/db",
    /labels/,
  );
  fails("a new taint", { to: tainted, pods: pair("db") }, "shop/db", /2 pods .* taints/);
  const tolerating = (more) => pair("db", { tolerations: [{ key: "gpu", value: "yes", ...more }] });
  passes("a tolerated taint", { to: at("1.36.6", tainted), pods: tolerating() });
  ignores("a taint that evicts nothing", { to: withPool({ nodeTaints: ["gpu=yes:NoSchedule"] }), pods: pair("db") });
  passes("an evicting taint beside another pool", {
    from: { nodePools: { apps: aPool(), web: aPool() } },
    to: { nodePools: { ...tainted.nodePools, web: aPool() } },
    pods: pair("db"),
  });
  passes("large pods on as many nodes", { pods: large });
  fails(
    "a smaller size",
    { to: withPool({ vmSize: "Standard_D2ds_v5" }), pods: large },
    "shop/db",
    /too few or too small/,
  );
  fails(
    "a scale-in under pods that keep apart",
    { to: withPool({ count: 1 }), pods: pair("db", { keepsApartBy: ["kubernetes.io/hostname"] }) },
    "shop/db",
    /^1 pod/,
  );
});

rule("stuck-pod", ({ passes, fails }) => {
  const stopping = (minutes) => ({
    pods: [aPodOf("db", FIRST, { finalizers: ["example.com/hold"], deletionDeadline: NOW - minutes * MINUTE })],
  });
  passes("a pod that is stopping", stopping(1));
  fails("a pod that a finalizer holds", stopping(60), `shop/db-on-${FIRST}`, /60 min.*example\.com\/hold/);
});

rule("admission-webhook", ({ passes, fails, cannotTell }) => {
  const guarding = (resource, details = {}) => ({
    pods: [aPodOf("guard")],
    webhooks: [
      {
        name: "guard",
        service: "shop/guard",
        servedBy: [],
        rules: [{ apiGroups: [""], operations: ["*"], resources: [resource] }],
        namespaceSelector: {},
        objectSelector: {},
        ...details,
      },
    ],
  });
  const lone = { servedBy: [`shop/guard-on-${FIRST}`] };
  passes("two servers", guarding("*", { servedBy: ["shop/a", "shop/b"] }));
  passes("a dead one for something else", guarding("services"));
  fails("a dead one for Nodes", guarding("nodes"), "guard", /refuse new nodes/);
  fails("a dead one for evictions", guarding("pods/*"), "guard", /refuse evictions/);
  fails("a lone server that guards its own pod", guarding("pods", lone), "guard", /its own only pod/);
  passes(
    "a lone server that exempts itself",
    guarding("pods", { ...lone, namespaceSelector: { matchExpressions: [{ key: "team", operator: "DoesNotExist" }] } }),
  );
  passes("a lone server that gets a second pod first", { ...guarding("pods", lone), ...alone("guard") });
  const withRule = (keys) => ({ rules: [{ apiGroups: ["*"], operations: ["CREATE"], ...keys }] });
  fails("a lone server that guards pods/*", guarding("pods/*", lone), "guard", /its own only pod/);
  passes("a dead one for namespaced Nodes", guarding("", withRule({ resources: ["nodes"], scope: "Namespaced" })));
  passes("a dead one for pods in no namespace", guarding("", withRule({ resources: ["pods"], scope: "Cluster" })));
  passes(
    "a dead one for the evictions of labelled pods",
    guarding("pods/eviction", { objectSelector: { matchLabels: { app: "guard" } } }),
  );
  fails(
    "a dead one for cordons",
    guarding("", withRule({ resources: ["nodes"], operations: ["DELETE"] })),
    "guard",
    /deletion of old Nodes/,
  );
  fails("a dead one for Secrets", guarding("secrets"), "guard", /Baton's own writes to Secrets in kube-system/);
  passes(
    "a dead one for one team's Secrets",
    guarding("secrets", { namespaceSelector: { matchLabels: { team: "shop" } } }),
  );
  cannotTell("a dead one with conditions", guarding("pods", { hasConditions: true }));
});

rule("dns-policy", ({ passes, fails }) => {
  const opening = (...ports) => ({
    from: { network: { networkPlugin: "calico" } },
    policiesBeforeDnsMove: [{ kind: "NetworkPolicy", name: "shop/dns", ports }],
  });
  passes("a policy that opens both ports", opening(53, 1053));
  passes("one that opens neither", opening(443));
  fails("one that opens only the former port", opening(1053), "shop/dns", /Add port 53/);
});

function editedAddon(isWritten) {
  const edits = [{ path: "data.colour", manager: "kubectl-edit" }];
  return { addons: { ...found({ addon: "own", kind: "ConfigMap", name: "shop/motd", edits, isWritten }), unread: [] } };
}

rule("addon-edited", ({ passes, fails }) => {
  passes("an edit of an object that is not written", editedAddon("no"));
  fails("one of an object that is", editedAddon("yes"), "ConfigMap/shop/motd", /data\.colour .*would undo/);
});

rule("addon-edit-kept", ({ passes, fails }) => {
  passes("a cluster with no edit", {});
  fails("an edit of an object that is not written", editedAddon("no"), "ConfigMap/shop/motd", /refuse the next change/);
});

rule("bare-pod", ({ passes, fails }) => {
  test("stops the update", () => {
    const { checks } = reviewOf({ pods: [aPodOf("debug", FIRST, { controller: undefined })] }).review;
    assert.equal(checks.find((check) => check.rule === "bare-pod").status, "error");
  });
  passes("a finished one", { pods: [aPodOf("debug", FIRST, { controller: undefined, finished: true })] });
  fails(
    "a running one",
    { pods: [aPodOf("debug", FIRST, { controller: undefined })] },
    `shop/debug-on-${FIRST}`,
    /would not come back/,
  );
});

rule("single-replica", ({ passes, fails }) => {
  passes("two replicas and a Job", {
    pods: [...pair("web"), aPodOf("report", FIRST, { controller: { kind: "Job", name: "report" } })],
  });
  fails("one", { pods: [aPodOf("wiki")] }, "shop/wiki", /will be down while it moves/);
});

rule("down-for-a-time", ({ passes, fails }) => {
  const claiming = (isShareable) => ({
    ...alone("wiki", { persistentClaims: ["pages"] }),
    volumes: [["shop/pages", { isShareable }]],
  });
  const beside = (surroundings, details) => ({ ...alone("wiki", details), surroundings });
  const quota = (free) =>
    beside({ quotas: [{ namespace: "shop", name: "small", free }] }, { requests: { cpu: 0.2, memory: 0, pods: 1 } });
  const onHash = { "pod-template-hash": "5d8" };
  const noSurge = { upgradeSettings: { maxSurge: 0, maxUnavailable: 1 }, vmSize: "Standard_D8ds_v5" };
  passes("a lone replica", alone("wiki"));
  passes("a lone replica with a file share", claiming(true));
  passes("a lone replica within its quota", quota({ pods: 1, "requests.cpu": 0.3 - 0.1 }));
  passes("two replicas on two nodes with no surge", { to: withPool(noSurge), pods: pair("web") });
  const starting = { ...alone("wiki", { ready: false }), to: withPool(noSurge) };
  fails("a lone replica that is still starting, with no surge", starting, "shop/wiki", /1 of its 1 .* maxSurge is 0/);
  fails(
    "two replicas whose pool also shrinks",
    { to: withPool({ ...noSurge, count: 1 }), pods: pair("web") },
    "shop/web",
    /2 of its 2/,
  );
  for (const [what, situation, words] of [
    ["a disk", claiming(false), /has one pod and a disk .*\(pages\), so it will be down/],
    ["the strategy Recreate", alone("wiki", {}, { allowsSurge: false }), /allows no surge/],
    ["a paused rollout", alone("wiki", {}, { rollout: "paused" }), /paused rollout/],
    ["a Service on its hash", beside({ services: [aService("wiki", { selector: onHash })] }), /pod-template-hash/],
    ["a network policy on its hash", beside({ policySelectors: [{ matchLabels: onHash }] }), /pod-template-hash/],
    ["a full quota", quota({ "requests.cpu": 0.1 }), /a quota, small,/],
    ["an anti-affinity over zones", alone("wiki", { keepsApartBy: ["topology.kubernetes.io/zone"] }), /affinity/],
    ["a toleration for everything", alone("wiki", { tolerations: [{ operator: "Exists" }] }), /stops with that node/],
    ["no surge", { ...alone("wiki"), to: withPool(noSurge) }, /maxSurge is 0/],
  ])
    fails(`a lone replica with ${what}`, situation, "shop/wiki", words);
});

rule("operator-budget", ({ passes, fails }) => {
  const managed = (desired) => ({
    pods: pair("db"),
    budgets: [aBudget("db", 2, desired, { managedBy: "Cluster db" })],
  });
  passes("one that is open", managed(1));
  fails("one that is closed", managed(2), "shop/db", /managed by Cluster db, so Baton cordons .* waits up to 30 min/);
});

rule("running-job", ({ passes, fails }) => {
  passes("a finished one", { pods: [aJobPod({ finished: true })] });
  fails(
    "a running one",
    { pods: [aJobPod()] },
    "shop/report",
    /^Job shop\/report is running on apps-bbbbb-0, which waits up to 30 min/,
  );
});

rule("local-data", ({ passes, fails }) => {
  const pods = [aPodOf("db", FIRST, { claims: ["data"], persistentClaims: ["data"] })];
  const onHost = { pods, volumes: [["shop/data", { path: "/srv/db" }]] };
  const pinnedTo = (node) => ({
    volumes: [["shop/data", { path: "/mnt/ssd", reach: within("kubernetes.io/hostname", node) }]],
  });
  const waivers = { db: { rule: "local-data", target: "shop/db", reason: "It replicates", expires: "2999-01-01" } };
  passes("the host's logs", { pods: [aPodOf("tail", FIRST, { hostPaths: ["/var/log"] })] });
  passes("a waiver", { ...onHost, to: at("1.36.6", { waivers }) });
  passes("an idle claim on a node that stays", { ...pinnedTo("master-0-bbbbb"), to: withPool({ count: 1 }) });
  fails("a hostPath volume", onHost, "shop/db", /would lose its data with apps-bbbbb-0.*the claim data \(\/srv\/db\)/);
  fails("an idle claim on a local volume", pinnedTo(SECOND), "shop/data", /keeps its data on apps-bbbbb-1/);
  fails("an idle claim on a hostPath volume", { volumes: onHost.volumes }, "shop/data", /may be among those deleted/);
  fails(
    "a machine that is only powered off",
    { ...onHost, to: {}, alter: ({ workers }) => Object.assign(workers[0], { stopped: true, health: BROKEN }) },
    "shop/db",
    /would lose its data/,
  );
});

rule("spread-deadlock", ({ passes, fails }) => {
  const spread = (podsOnANode, countsTaintedNodes = true) => {
    const spreads = [{ topologyKey: "kubernetes.io/hostname", maxSkew: 1, countsTaintedNodes }];
    return { pods: Array.from({ length: podsOnANode }, () => pair("web", { spreads })).flat() };
  };
  passes("one pod on each node", spread(1));
  passes("nodeTaintsPolicy: Honor", spread(4, false));
  fails("several pods on a node", spread(2), "shop/web", /until that node is deleted\. Set nodeTaintsPolicy: Honor/);
  fails(
    "a budget as well",
    { ...spread(4), budgets: [aBudget("web", 8, 7)] },
    "shop/web",
    /Budget shop\/web may then block/,
  );
  fails("a scale-in", { ...spread(1), to: withPool({ count: 1 }) }, "shop/web", /Pending/);
});

rule("workload-unhealthy", ({ passes, fails }) => {
  const pods = [aPodOf("web"), aPodOf("web", SECOND, { ready: false, state: "ImagePullBackOff" })];
  const before = (ready) => [{ namespace: "shop", controller: pods[0].controller, ready, movedFrom: "pool" }];
  passes("ready pods", { pods: pair("web"), baseline: before(2) });
  fails(
    "one that was broken before",
    { pods, baseline: before(1) },
    "shop/web",
    /1 of 2 pods ready .*ImagePullBackOff.*does not wait/,
  );
  fails(
    "one that an earlier run has broken",
    { pods, baseline: before(2) },
    "shop/web",
    /had 2 ready pods before .* The roll waits/,
  );
});

rule("slow-drain", ({ passes, fails }) => {
  passes("the usual grace period", { pods: pair("web") });
  fails(
    "one beyond the timeout",
    { pods: pair("web", { gracePeriod: 60 * MINUTE }) },
    "shop/web",
    /60 min to stop, but a drain waits 30 min/,
  );
  fails(
    "a pod that must complete",
    { pods: pair("web", { drainLabel: "wait-completed" }) },
    "shop/web",
    /run to its end/,
  );
});

rule("quota", ({ passes, fails, ignores, cannotTell }) => {
  passes("room for the surge", { quotas: quotasOf(4, 4) });
  fails(
    "room for the steady state alone",
    { quotas: quotasOf(2) },
    "standardDDSv5Family",
    /needs 4 more DDSv5 cores at its peak, but 2 are free/,
  );
  fails("a full region", { quotas: quotasOf(100, 3) }, "cores", /4 more regional cores/);
  fails("a new cluster", { from: null, quotas: quotasOf(19) }, "standardDDSv5Family", /needs 20 more/);
  passes("a repair, which deletes first", {
    to: {},
    quotas: quotasOf(0),
    alter: ({ workers }) => Object.assign(workers[0], { stopped: true, health: BROKEN }),
  });
  ignores("a scale-in", { to: withPool({ count: 1 }), quotas: quotasOf(0) });
  cannotTell("a family that Azure does not list", { quotas: [{ name: "cores", free: 100 }] });
});

rule("subnet-addresses", ({ passes, fails }) => {
  const from = withPool({ count: 9 });
  passes("room for the surge", { from, freeAddresses: { "": 3 } });
  fails("one too few", { from, freeAddresses: { "": 2 } }, "subnet", /needs 3 more addresses .* has 2 free/);
});

rule("size-unavailable", ({ passes, fails }) => {
  const zonal = (details) => ({
    to: withPool({ vmSize: "standard_d8DS_v5", availabilityZones: [3] }),
    sizes: [aSize(8, details)],
  });
  passes("an offered size", zonal({}));
  fails("a missing zone", zonal({ zones: ["1", "2"] }), "standard_d8DS_v5", /not offered in zone 3 .* \["1","2"\]/);
  fails(
    "a restriction",
    zonal({ restriction: "NotAvailableForSubscription" }),
    "standard_d8DS_v5",
    /NotAvailableForSubscription/,
  );
  fails("an unknown size", zonal({ name: "other" }), "standard_d8DS_v5", /does not offer it in westeurope/);
});

rule("download-unavailable", ({ passes, fails, ignores, cannotTell }) => {
  const download = { name: "etcd", version: "3.6.17", path: "baton:componentVersions.etcd" };
  const missing = "https://cache.example.com/v2/etcd/manifests/3.6.17-0";
  const mirrored = { downloads: { registryMirrors: { "registry.k8s.io": "https://cache.example.com" } } };
  passes("a published image", { downloads: found({ download }) });
  fails(
    "one that a mirror lacks",
    { to: mirrored, downloads: found({ download, missing }) },
    "etcd 3.6.17",
    /copy it to the mirror/,
  );
  ignores("a scale-in", { to: withPool({ count: 1 }) });
  cannotTell("a host behind a firewall", { downloads: { items: [], gaps: ["github.com was not asked"] } });
});

rule("image-unavailable", ({ passes, fails }) => {
  passes("an offered image", { images: found({ image: WITHOUT_PROFILE.nodeImage, isOffered: true }) });
  fails(
    "a withdrawn one",
    { images: found({ image: WITHOUT_PROFILE.nodeImage, isOffered: false }) },
    WITHOUT_PROFILE.nodeImage,
    /^baton:nodeImage is/,
  );
  const images = found({
    image: WITHOUT_PROFILE.nodeImage,
    isOffered: false,
    versions: ["24.04.202701160", "24.04.202611170"],
  });
  fails(
    "a withdrawn one in an upgrade",
    { images },
    WITHOUT_PROFILE.nodeImage,
    /Set it to "Canonical:ubuntu-24_04-lts:server:24\.04\.202701160", the newest there, as baton bump image does\.(?! That)/,
  );
  fails(
    "a withdrawn one in a scale-out",
    { images, to: withPool({ count: 3 }) },
    WITHOUT_PROFILE.nodeImage,
    /202701160.* replaces every machine that uses this key\. To replace fewer, set only baton:nodePools\.apps\.nodeImage\./,
  );
});

const HUB = { peerings: { hub: { remoteVirtualNetworkId: "/Hub" } } };

rule("peer-overlap", ({ passes, fails }) => {
  const spoke = { peering: "spoke", ranges: ["10.1.0.0/16"] };
  const peer = (range, linked = {}) => ({
    ...HUB,
    peers: {
      ...found({ peering: "hub", ranges: [range, "fd00::/48"] }, spoke),
      linked: { spoke: "/spoke", ...linked },
    },
  });
  passes("ranges apart", peer("10.0.0.0/16"));
  fails("the pods' range", peer("100.96.8.0/24"), "hub", /baton:network\.podCidr/);
  fails("another peer's", peer("10.1.2.0/24"), "hub", /of peer spoke/);
  passes("an overlap that this update does not make", peer("100.96.8.0/24", { hub: "/hub" }));
});

rule("peering-replaced", ({ passes, fails }) => {
  passes("another letter case", { ...HUB, peers: { ...found(), linked: { hub: "/HUB" } } });
  fails("another vnet", { ...HUB, peers: { ...found(), linked: { hub: "/old" } } }, "hub", /leads to \/old/);
});

const GROUP = "/subscriptions/00000000-0000-0000-0000-00000000000a/resourcegroups/shared";
const SUBNET = `${GROUP}/providers/microsoft.network/virtualnetworks/spoke/subnets/nodes`;
const IN_SUBNET = { network: { subnetId: SUBNET }, apiServer: { access: "private", privateIpAddress: "10.8.0.10" } };

rule("subnet-setup", ({ passes, fails, ignores }) => {
  const subnet = (facts, network = {}) => ({
    from: { ...IN_SUBNET, network: { subnetId: SUBNET, ...network } },
    existing: { subnet: { prefix: "10.8.0.0/24", routeTableId: "/table", hasNatGateway: true, ...facts } },
  });
  passes("a prepared subnet", subnet({}));
  fails("no route table", subnet({ routeTableId: undefined }), "route-table", /kubenet writes a route/);
  passes("no route table under an overlay", subnet({ routeTableId: undefined }, { networkPlugin: "calico" }));
  fails("no outbound connectivity", subnet({ hasNatGateway: false }), "nat-gateway", /userDefinedRouting/);
  passes("the user's own outbound routes", subnet({ hasNatGateway: false }, { outboundType: "userDefinedRouting" }));
  fails("an address elsewhere", subnet({ prefix: "10.9.0.0/24" }), "address", /10\.8\.0\.10 is not a usable address/);
  fails("the pods' range", subnet({}, { podCidr: "10.8.0.0/16" }), "ranges", /overlaps/);
  ignores("Baton's own subnet", {});
});

rule("pool-subnet", ({ passes, fails, ignores }) => {
  const [routeTableId, hasNatGateway] = [`${GROUP}/providers/microsoft.network/routetables/nodes`, true];
  const own = (facts, subnetId = SUBNET.replace(/nodes$/, "data"), keys = {}) => ({
    from: { ...IN_SUBNET, ...keys },
    to: withPool({ subnetId }),
    existing: {
      subnet: { prefix: "10.8.0.0/24", routeTableId, hasNatGateway },
      poolSubnets: { [subnetId]: { prefix: "10.8.1.0/24", routeTableId, hasNatGateway, ...facts } },
    },
  });
  const proxy = (noProxy) => own({}, undefined, { downloads: { httpsProxy: "http://proxy:3128", noProxy } });
  passes("a subnet like the cluster's", own({}));
  fails("another vnet", own({}, SUBNET.replace("spoke", "other")), "vnet", /not in the cluster's vnet/);
  fails("another route table", own({ routeTableId: `${routeTableId}2` }), "route-table", /Attach that table/);
  fails("no way out", own({ hasNatGateway: false }), "nat-gateway", /userDefinedRouting/);
  fails("the pods' range", own({ prefix: "100.96.0.0/24" }), "ranges", /overlaps/);
  fails("kubelets behind the proxy", proxy([]), "proxy", /noProxy/);
  passes("kubelets that are called directly", proxy(["10.8.0.0/16"]));
  ignores("a pool in the cluster's subnet", { from: IN_SUBNET });
});

rule("missing-role", ({ passes, fails, ignores, cannotTell }) => {
  const need = { scope: SUBNET, action: "join/action", role: "Network Contributor" };
  const holding = (right) => ({ from: IN_SUBNET, rights: found({ ...need, ...right }) });
  passes("a right that is held", holding({ isHeld: true }));
  fails(
    "the runner's",
    holding({}),
    SUBNET,
    /^The identity that runs this update lacks join\/action .* Network Contributor/,
  );
  fails("the control plane nodes'", holding({ principalId: "abc" }), SUBNET, /^The control plane's identity \(abc\)/);
  const controlPlaneIdentityId = SUBNET.replace(
    /providers.*/,
    "providers/Microsoft.ManagedIdentity/userAssignedIdentities/m",
  );
  const atRest = { from: { ...IN_SUBNET, identity: { controlPlaneIdentityId } }, to: {} };
  fails("theirs when no machine is built", { ...holding({ principalId: "abc" }), ...atRest }, SUBNET, /\(abc\)/);
  passes("the runner's when no machine is built", { ...holding({}), ...atRest });
  ignores("an identity of Baton's own when no machine is built", { ...holding({}), to: {} });
  cannotTell("roles that cannot be read", { from: IN_SUBNET, rights: { items: [], gaps: ["Forbidden"] } });
});

const OWN_GROUP = "/subscriptions/s/resourceGroups/g";
const CONTRIBUTOR = {
  guid: "b24988ac-6180-42a0-ab88-20f7382dd24c",
  name: "Contributor",
  permissions: [{ actions: ["*"] }],
};
const aRole = (...actions) => ({ guid: "own", name: "Own", permissions: [{ actions }] });
const withRoles = (held, from = {}) => ({
  from,
  to: {},
  roles: { groupId: OWN_GROUP, assignments: [], ...held },
});
const OF_ROLE = { identity: { controlPlaneRoleId: "/providers/Microsoft.Authorization/roleDefinitions/own" } };
const OF_IDENTITY = {
  identity: {
    controlPlaneIdentityId: SUBNET.replace(
      /providers.*/,
      "providers/Microsoft.ManagedIdentity/userAssignedIdentities/m",
    ),
  },
};

rule("control-plane-role", ({ passes, fails, ignores, cannotTell }) => {
  const define = { scope: "/subscriptions/s", action: "Microsoft.Authorization/roleDefinitions/write", role: "Admin" };
  passes("a runner that may define it", { rightsToGrant: found({ ...define, isHeld: true }) });
  const lacking = { to: {}, rightsToGrant: found(define) };
  fails("a runner that may not", lacking, define.scope, /set baton:identity\.controlPlaneRoleId\. Or run .* Admin/);
  ignores("a repair", { ...lacking, purpose: "repair" });
  ignores("an existing identity", withRoles({}, OF_IDENTITY));
  passes("the user's role", withRoles({ role: CONTRIBUTOR }, OF_ROLE));
  const blind = aRole("Microsoft.Network/*", "*/read");
  fails(
    "one that lacks an action",
    withRoles({ role: blind }, OF_ROLE),
    "actions",
    /lacks Microsoft.Compute.disks.write/,
  );
  fails("one that does not exist", withRoles({}, OF_ROLE), "actions", /there is no such role/);
  cannotTell("roles that cannot be read", { failures: { roles: "Forbidden" } });
});

rule("broad-role", ({ passes, fails }) => {
  const own = aRole("Microsoft.Network/*", "Microsoft.Compute/virtualMachineScaleSets/virtualMachines/write");
  const on = (scope, role = CONTRIBUTOR) => ({ id: `${scope}/assignments/a`, scope, role });
  const beside = (assignment) => withRoles({ role: own, assignments: [on(OWN_GROUP, own), assignment] });
  const below = (path) => beside(on(`${OWN_GROUP}/providers/Microsoft.${path}`));
  const account = storageAccountNameOf({
    subscriptionId: "s",
    resourceGroupName: "g",
    clusterName: aSpec().clusterName,
  });
  const earlier = { assignments: [on(OWN_GROUP)] };
  passes("Contributor that this update replaces", withRoles(earlier));
  fails(
    "Contributor that stayed",
    beside(on(OWN_GROUP)),
    "a",
    /keys, and use Run Command, and rewrite .* delete --ids \S+\/a$/,
  );
  fails("that of an existing identity", withRoles(earlier, OF_IDENTITY), "a", /Once it has a role such as/);
  fails("that of the key", withRoles({ ...earlier, role: CONTRIBUTOR }, OF_ROLE), "a", /Set baton:identity/);
  fails("a management group's", beside(on("/providers/Microsoft.Management/managementGroups/all")), "a", /keys/);
  fails("one on Baton's account", below(`Storage/storageAccounts/${account}`), "a", /storage account's keys\. /);
  fails("one on a scale set", below("Compute/virtualMachineScaleSets/apps"), "a", /identity use Run Command\. /);
  passes("one on the user's own account", below("Storage/storageAccounts/files"));
  passes("one on a route table", below("Network/routeTables/nodes"));
});

for (const [name, isEssential] of [
  ["admission-policy", true],
  ["workload-admission", false],
]) {
  rule(name, ({ passes, fails, ignores, cannotTell }) => {
    const answered = (answer) => ({ admission: [{ what: "a pod", isEssential, ...answer }] });
    const refusal = { kind: "policy", name: "limits", message: "no" };
    passes("a pod that is admitted", answered({}));
    fails("a pod that is refused", answered({ refusal }), "limits", /limits would refuse a pod/);
    cannotTell("a dry run that fails", answered({ failure: "timed out" }));
    ignores("a cluster that is not built", { from: null });
  });
}

rule("pinned-address", ({ passes, fails, ignores }) => {
  const rule = { kind: "NetworkPolicy", policy: "shop/api", selector: {}, direction: "egress", ports: [] };
  const allowing = (range) => ({
    from: { network: { networkPlugin: "calico", addressPrefix: "10.20.0.0/16" } },
    addressRules: [{ ...rule, addresses: [spanOf(range)] }],
  });
  passes("the whole subnet", allowing("10.20.0.0/17"));
  fails("one node's address", allowing("10.20.0.4/32"), "shop/api", /Allow 10\.20\.0\.0\/17 instead/);
  ignores("a scale-out", { ...allowing("10.20.0.4/32"), to: withPool({ count: 3 }) });
});

// control-plane-edits.test.ts and node-edits.test.ts have the kinds of edit.
const editedConfigMap = { name: "kubelet-config", text: "a: [", writers: ["kubectl-edit"] };
const withEditedConfigMap = { controlPlane: { mirrorPods: [], configMaps: [editedConfigMap] } };
const taintedByHand = { editNode: ({ name }) => name === FIRST && { taints: [{ key: "gpu", effect: "NoSchedule" }] } };

rule("control-plane-edited", ({ passes, fails, cannotTell }) => {
  passes("an untouched control plane", {});
  fails("an edit in an upgrade", withEditedConfigMap, "kubelet-config", /by hand/);
  cannotTell("a control plane that was not read", { failures: { controlPlane: "Forbidden" } });
});

rule("control-plane-edit-lost", ({ passes, fails }) => {
  passes("an untouched control plane", {});
  fails("an edit in a scale-out", { ...withEditedConfigMap, to: withPool({ count: 3 }) }, "kubelet-config", /by hand/);
});

rule("node-edited", ({ passes, fails, cannotTell }) => {
  passes("a pool of untouched Nodes", {});
  fails("a taint in an upgrade", taintedByHand, "taint/gpu:NoSchedule", /nodeTaints/);
  cannotTell("a list of Nodes that was not read", { failures: { workloads: "Forbidden" } });
});

rule("node-edit-lost", ({ passes, fails }) => {
  const alter = ({ workers }) => (workers[0].health = BROKEN);
  passes("a repair of an untouched Node", { to: {}, alter });
  fails("a taint in a repair", { ...taintedByHand, to: {}, alter }, "taint/gpu:NoSchedule", /nodeTaints/);
});

rule("endpoint-route", ({ passes, fails, ignores }) => {
  const from = (address) => ({
    from: null,
    to: IN_SUBNET,
    runner: { addresses: [address], nearRanges: ["10.0.0.0/8"] },
  });
  passes("a runner in a peer", from("10.1.0.4"));
  fails("a runner elsewhere", from("192.168.1.7"), "runner", /must reach 10\.8\.0\.10/);
  ignores("a cluster that has answered", { ...from("192.168.1.7"), from: IN_SUBNET });
});

const admitting = (range) => ({ to: { apiServer: { authorizedIpRanges: [range] } } });

rule("locked-out", ({ passes, fails, ignores, cannotTell }) => {
  const at = (address) => ({ ...admitting("203.0.113.0/24"), runner: { addresses: [address], nearRanges: [] } });
  passes("a runner in the new range", at("203.0.113.7"));
  fails("a runner outside it", at("198.51.100.7"), "runner", /would be locked out/);
  cannotTell("a runner behind NAT", at("192.168.1.7"));
  ignores("an edit that leaves the ranges alone", {});
});

rule("access-removed", ({ passes, fails }) => {
  passes("an upgrade", {});
  fails("a first range", admitting("203.0.113.0/24"), "baton:apiServer.authorizedIpRanges", /is locked out/);
});

rule("safeguard-removed", ({ passes, fails }) => {
  const to = { etcdBackup: { intervalInMinutes: 0 } };
  passes("an upgrade", {});
  fails("no schedule", { to }, "baton:etcdBackup.intervalInMinutes", /turns scheduled snapshots off/);
});

test("every live rule has a passing and a failing test", () => {
  assert.deepEqual(
    LIVE_RULES.flatMap(({ name }) => [`${name} passes`, `${name} fails`]).filter((each) => !covered.has(each)),
    [],
  );
});
