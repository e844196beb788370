// The checks on applications that both the applications scenario and the long suite run. Each needs one control plane
// node and a pool `apps` of two workers.
import assert from "node:assert/strict";
import { setTimeout } from "node:timers/promises";
import { startTraffic } from "../../sandbox/harness/traffic";
import { budget, NAMESPACE, webServer } from "../../sandbox/harness/workload";
import * as applications from "./applications";
import { PodWatch } from "./pod-watch";
import { OLD, untilItPasses } from "./scenario";

/** Runs a check with these objects in the cluster, and removes them afterwards. */
export async function withApplications({ cluster }, objects, check) {
  await cluster.apply(applications.SHOP, ...objects);
  const pods = new PodWatch(cluster);
  try {
    await check(pods);
  } finally {
    pods.stop();
    const list = JSON.stringify({ apiVersion: "v1", kind: "List", items: objects });
    await cluster.kubectl(["delete", "--ignore-not-found", "--wait=false", "-f", "-"], list);
  }
}

/** Makes the pool due for a roll. */
export function changePool({ stack }, pool = "apps") {
  stack.set({ [`nodePools.${pool}.osDiskSizeGB`]: 128 + ++changePool.count });
}
changePool.count = 0;

/** The messages of the preview's findings, by "rule target". */
export async function findingsOf(scenario) {
  const [report] = JSON.parse((await scenario.baton("plan", "--json")).stdout).clusters;
  assert.deepEqual(
    report.checks.filter(({ status }) => status === "unknown"),
    [],
  );
  const findings = report.checks
    .flatMap((check) => check.findings)
    .filter(({ target }) => target?.startsWith(`${NAMESPACE}/`));
  return Object.fromEntries(
    findings.map(({ severity, rule, target, message }) => [`${severity} ${rule} ${target}`, message]),
  );
}

export async function assertPreviewNamesDeadlockAndData(scenario) {
  const objects = [applications.spread(8), applications.allowingOne("spread"), ...applications.dataOnItsNode()];
  await withApplications(scenario, objects, async (pods) => {
    await pods.awaitReady({ spread: 8, queue: 1 });
    changePool(scenario);
    const findings = await findingsOf(scenario);
    assert.match(
      findings["warning spread-deadlock shop/spread"],
      /kubernetes\.io\/hostname.*Budget shop\/spread.*nodeTaintsPolicy: Honor/,
    );
    assert.match(
      findings["error local-data shop/queue"],
      /would lose its data with apps-.*\/var\/lib\/queue.*waiver: shop\/queue/,
    );
    await scenario.assertRefused(/local-data: shop\/queue/, "up", "--skip-preview");

    const waiver = { rule: "local-data", target: "shop/queue", reason: "It is a cache", expires: "2999-01-01" };
    scenario.stack.set({ waivers: { queue: waiver } });
    assert.deepEqual(Object.keys(await findingsOf(scenario)).sort(), [
      "warning single-replica shop/queue",
      "warning spread-deadlock shop/spread",
    ]);
    scenario.stack.set({ waivers: undefined });
  });
  await untilItPasses(async () => assert.deepEqual(await scenario.cluster.list("persistentvolumes"), []));
}

/** One roll under default settings. The slowest application takes `slowSeconds` to start. */
export async function assertApplicationsShareARoll(scenario, { slowSeconds, jobSeconds }) {
  const { cluster, sandbox } = scenario;
  const objects = [
    ...applications.database(),
    applications.job(),
    ...applications.withoutBudgets(slowSeconds),
    applications.returning(),
    ...applications.storeAndWriter(),
    applications.finishedPod(),
    ...applications.ingress(Math.ceil(slowSeconds / 4)),
    ...webServer("wiki", 1),
    budget("wiki", 1),
    applications.daemon("logs"),
    applications.daemon("agent", { tolerations: [{ operator: "Exists" }] }),
    applications.cachedOn([], "broken", 1),
  ];
  await withApplications(scenario, objects, async (pods) => {
    const counts = { db: 2, together: 2, slow: 2, returning: 1, store: 1, writer: 1, ingress: 2, wiki: 1 };
    await pods.awaitReady({ ...counts, build: 1, logs: 2, agent: 2 });
    for (const app of ["together", "ingress"]) assert.equal(new Set(pods.nodesOf(app)).size, 1, app);
    const stopOperator = await operateAndAwaitLoadBalancer(scenario, pods);
    const [old, [build]] = [await scenario.machineNames("apps-"), pods.of("build")];
    changePool(scenario);
    assert.deepEqual(Object.keys(await findingsOf(scenario)).sort(), [
      "warning down-for-a-time shop/returning",
      "warning down-for-a-time shop/writer",
      "warning operator-budget shop/db-primary",
      "warning running-job shop/build",
      "warning workload-unhealthy shop/broken",
    ]);

    const stopTraffic = await startTraffic(sandbox, cluster, ["ingress", "wiki"]);
    const finishJob = () =>
      setTimeout(jobSeconds * 1000).then(() =>
        cluster.kubectl(["exec", "-n", NAMESPACE, build.metadata.name, "--", "touch", "/tmp/done"]),
      );
    const { exitCode, output } = await scenario
      .upAndAt(new RegExp(`draining ${build.spec.nodeName}`), finishJob)
      .finally(stopOperator);
    const { services, loadBalancer } = await stopTraffic();

    assert.equal(exitCode, 0, output);
    await scenario.assertHealthy(OLD, 1, 2);
    const isNew = (node) => !old.includes(node);
    for (const [app, count] of Object.entries(counts))
      assert.equal(pods.nodesOf(app).filter(isNew).length, count, `${app}\n${output}`);
    for (const app of ["db", "together", "slow", "store", "writer", "ingress", "wiki"])
      assert.equal(pods.fewest.get(app), 1, `${app}\n${output}`);
    for (const { sent, failures } of [loadBalancer, services.ingress, services.wiki])
      assert.deepEqual([failures, sent > 100], [[], true], output);
    assert.ok((await stopOperator()).length > 1);
    assert.deepEqual(
      pods.everOf("build").map(({ status }) => status.phase),
      ["Succeeded"],
    );
    // A kubelet that is shutting down rejects the pods that come back to it.
    assert.ok(pods.everOf("returning").filter(({ status }) => status.reason !== "NodeShutdown").length <= 8, output);
    assert.deepEqual(pods.lastWordsOf("writer"), ["flushed"]);
    for (const app of ["logs", "agent"]) assert.deepEqual(pods.lastWordsOf(app), ["stopped", "stopped"], app);
    assert.match(output, /not waiting for shop\/broken/);
    assert.equal(
      await cluster.kubectl(["get", "deployment/wiki", "-n", NAMESPACE, "-o", "jsonpath={.metadata.generation}"]),
      "1",
    );
  });
}

async function operateAndAwaitLoadBalancer(scenario, pods) {
  await scenario.awaitLoadBalancer("ingress");
  return applications.operateDatabase(scenario.cluster, pods);
}

/** The update must stop for the workload `cached`, and leave it whole on the old nodes. */
export async function assertRollStopsAndBringsBack(scenario, pods, old) {
  const output = await scenario.failingUp();
  assert.match(output, /error: workload-unhealthy: pool apps stopped\. Every application is serving\./);
  assert.match(
    output,
    /Cause +shop\/cached did not come back on apps-\S+: CrashLoopBackOff, container cached ended with status 1.* The pod is cached-/,
  );
  assert.match(
    output,
    /Now +shop\/cached +2 of 2 ready, on old nodes[^]*pool apps .*1 cordoned[^]*Go back +baton rollback apps/,
  );
  assert.deepEqual(pods.nodesOf("cached"), old);
  assert.equal(pods.fewest.get("cached"), 1);
  const cordoned = (await scenario.cluster.list("nodes")).filter(({ spec }) => spec.unschedulable);
  assert.deepEqual(
    cordoned.map(({ metadata }) => old.includes(metadata.name)),
    [false],
  );
}
