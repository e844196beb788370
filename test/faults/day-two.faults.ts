// What the on-call, an auditor and a team's own scripts see of a cluster. Each test starts where the last one ended.
import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { readFileSync, writeFileSync } from "node:fs";
import { hostname } from "node:os";
import { join } from "node:path";
import { after, before, describe, it } from "node:test";
import { deployUnguarded, deployWeb, NAMESPACE, writeData } from "../../sandbox/harness/workload";
import { collect } from "../../sandbox/support/processes";
import {
  assertKubernetesEventsSayWhy,
  assertMachineCanBeExamined,
  noteEvents,
  podsIn,
  runsOf,
  watchEvictions,
  watchFromElsewhere,
} from "../support/day-two";
import { commit, git } from "../support/git";
import { leaksIn, placesOf, secretsOf, watchCommandLines } from "../support/leaks";
import { NEW, Scenario, untilItPasses } from "../support/scenario";
import { setSecret } from "../support/sequences";
import { upgrade } from "../support/upgrades";

const QUOTA = 48 * 2 ** 20;
const config = {
  "baton:controlPlane": { count: 3, etcdArgs: { "quota-backend-bytes": String(QUOTA) } },
  "baton:upgradeSettings": { maxSurge: 1 },
};

describe("day two", () => {
  const scenario = new Scenario("day-two");
  let isDataIntact, commandLines;
  const rollPool = (text) => scenario.stack.set({ "nodePools.apps.files": { "/etc/roll": { content: text } } });

  before(async () => {
    await scenario.start({ config });
    git(scenario.folder, "init", "--initial-branch=main");
    await scenario.build();
    await deployWeb(scenario.cluster);
    await deployUnguarded(scenario.cluster);
    isDataIntact = await writeData(scenario.cluster);
  });
  after(() => scenario.stop());

  it("watches an upgrade that is killed and run again, and the journal names both runs and each pod", async (t) => {
    const { stack, cluster, folder } = scenario;
    const assertEventsWereNoted = noteEvents(scenario);
    stack.set({ kubernetesVersion: NEW });
    const id = commit(folder, "Upgrade", "Pulumi.sandbox.yaml");
    const [old, stopWatching] = [await scenario.machineNames(), watchEvictions(scenario)];
    let watching;
    const { child, done } = stack.startUp(
      [],
      (line) => /step 1 of/.test(line) && (watching ??= watchFromElsewhere(scenario)),
    );
    // The kill comes as soon as Kubernetes shows a pod of the application on its way out.
    while (child.exitCode === null && child.signalCode === null) {
      const pods = cluster.startKubectl(["get", "pods", "-n", NAMESPACE, "--watch-only"]);
      const onLine = (line) =>
        /Terminating/.test(line) && !pods.killed && pods.kill() && process.kill(-child.pid, "SIGKILL");
      await Promise.race([collect(pods, { onLine }).then(() => pods.killed && done), done]);
      pods.kill();
    }
    assert.notEqual((await done).exitCode, 0);
    const first = await watching;
    t.diagnostic(first.stdout.split("\n\nRun ").at(-3));
    assert.equal(first.exitCode, 1, first.stderr);
    assert.match(
      first.stdout,
      RegExp(
        `Begun by +\\w+@${hostname()}[^]*Step 2 of 5[^]*% ?, about[^]*master-2-\\w+ +booting[^]*Step 4 of 5[^]*Outcome +interrupted`,
      ),
    );

    await scenario.batonSays("recover");
    const { exitCode, output, acted: second } = await scenario.upAndAt(/step 1 of/, () => watchFromElsewhere(scenario));
    assert.deepEqual([exitCode, second.exitCode], [0, 0], output + second.stdout);
    assert.match(second.stdout, /pool apps[^]*100%[^]*Outcome +succeeded[^]*No action is needed/);
    await scenario.assertHealthy(NEW, 3, 2);

    const [rerun, recover, killed] = await runsOf(scenario);
    assert.deepEqual(
      [killed, recover, rerun].map(({ what, outcome, commit: at }) => [what, outcome, at.id]),
      [
        ["update", "interrupted", id],
        ["baton recover", "succeeded", id],
        ["update", "succeeded", id],
      ],
    );
    const evicted = await stopWatching();
    t.diagnostic(
      `${evicted.length} pods moved: ${killed.pods.length} in the killed run (${killed.pods.filter((pod) => pod.isInferred).length} inferred), and ${rerun.pods.length} in the rerun`,
    );
    assert.deepEqual(podsIn(killed, rerun), evicted);
    const deleted = [killed, rerun].flatMap(({ machines }) => machines.filter(({ phase }) => phase === "deleted"));
    assert.deepEqual(deleted.map(({ name }) => name).sort(), old);
    await assertEventsWereNoted(killed);
    await assertEventsWereNoted(rerun);
    await assertKubernetesEventsSayWhy(
      scenario,
      rerun,
      /pool apps goes to Kubernetes 1\.34\.3|an earlier update had begun/,
    );
    t.diagnostic(await scenario.batonSays("history"));
    await scenario.batonSays("history", killed.id.slice(0, 8), "--svg", "timeline.svg");
    assert.match(readFileSync(join(folder, "timeline.svg"), "utf8"), /^<svg[^]*#dc2626" stroke-width="[\d.]+" d="M/);
  });

  it("rolls alike with no eventCommand, with one that hangs, and with one that fails", async (t) => {
    scenario.stack.set({ upgradeSettings: { maxSurge: 1 } });
    commandLines = watchCommandLines();
    const courses = [];
    for (const [kind, command] of Object.entries({
      none: undefined,
      fails: "echo HUSH-1; exit 1",
      hangs: "sleep 1000 # HUSH-2",
    })) {
      if (command) await setSecret(scenario, "upgradeSettings.eventCommand", command);
      rollPool(kind);
      const since = Date.now();
      const { output } = await scenario.stack.up();
      t.diagnostic(`${kind}: ${Math.round((Date.now() - since) / 1000)} s`);
      assert.equal(
        /eventCommand (failed|did not end within 30 s), which stops nothing/.test(output),
        kind !== "none",
        output,
      );
      assert.doesNotMatch(output, /HUSH/);
      const [{ outcome, notes }] = await runsOf(scenario);
      const inAzure = (await scenario.journalSince(since))
        .filter((entry) => entry.kind === "machine")
        .map(({ event }) => event);
      courses.push([outcome, inAzure, notes.map(({ message }) => message).filter((text) => text.startsWith("step "))]);
      await scenario.assertHealthy(NEW, 3, 2);
    }
    assert.ok(courses[0][1].length >= 4);
    assert.deepEqual(courses.slice(1), [courses[0], courses[0]]);
  });

  it("grows while a roll is paused, and then finishes it", async () => {
    const { stack } = scenario;
    stack.set({ "upgradeSettings.eventCommand": undefined, "componentVersions.coreDns": "1.12.4" });
    rollPool("paused");
    const { exitCode } = await scenario.upAndAt(/apps +deleted .* \(1 of 2/, () =>
      scenario.batonSays("pause", "--reason", "a freeze"),
    );
    assert.notEqual(exitCode, 0);
    const [old, pods] = [await scenario.machineNames(), await scenario.cluster.movablePods()];
    assert.match(await upgrade(scenario, 3), /paused by .* \(a freeze\)/);
    stack.set({ "nodePools.apps.count": 4 });
    await scenario.assertRefused(/paused/, "up", "--skip-preview");
    assert.match(await upgrade(scenario, 3), /has its further workers/);
    const [now, running] = [await scenario.machineNames(), await scenario.cluster.movablePods()];
    assert.deepEqual(
      [now.length, old.filter((name) => !now.includes(name)), pods.filter((uid) => !running.includes(uid))],
      [7, [], []],
    );
    await scenario.batonSays("pause", "--clear");
    stack.set({ "nodePools.apps.count": 2 });
    await upgrade(scenario, 0);
    await scenario.assertHealthy(NEW, 3, 2);
    assert.deepEqual(await stack.preview(), []);
  });

  it("has an update of an addon alone in its journal, and refuses one beside a scale-out in a pause", async () => {
    const { stack, folder } = scenario;
    const setMotd = (text) =>
      writeFileSync(
        join(folder, "motd.yaml"),
        `{ apiVersion: v1, kind: ConfigMap, metadata: { name: motd, namespace: default }, data: { text: ${text} } }`,
      );
    setMotd("hello");
    stack.set({ "addons.motd": { manifests: "./motd.yaml" } });
    await stack.up();
    setMotd("again");
    await stack.up();
    await stack.up();
    const runs = await runsOf(scenario);
    assert.deepEqual(
      runs
        .slice(0, 3)
        .map(({ outcome, changes, machines }) => [outcome, /addons\.motd/.test(changes), machines.length > 0]),
      [
        ["succeeded", true, false],
        ["succeeded", true, false],
        ["succeeded", false, true],
      ],
    );

    await scenario.batonSays("pause");
    setMotd("paused");
    stack.set({ "nodePools.apps.count": 3 });
    await scenario.assertRefused(/paused/, "up", "--skip-preview");
    setMotd("again");
    await stack.up(["--policy-pack", "policies"]);
    await scenario.assertHealthy(NEW, 3, 3);
    await scenario.batonSays("pause", "--clear");
  });

  it("warns before etcd is full, and comes back from NOSPACE with every object", async (t) => {
    const { cluster } = scenario;
    const written = new Map();
    // Each version of an object stays in the database until a compaction.
    const rewrite = async (index) => {
      const [name, text] = [`bulk-${index % 5}`, randomBytes(400_000).toString("hex")];
      await cluster.apply({
        apiVersion: "v1",
        kind: "ConfigMap",
        metadata: { name, namespace: NAMESPACE },
        data: { text },
      });
      written.set(name, text);
    };
    const statusNow = async () => JSON.parse((await scenario.baton("status", "--json")).stdout);
    let index = 0;
    for (let { etcd } = await statusNow(); etcd.bytes < 0.8 * QUOTA; { etcd } = await statusNow())
      for (let left = 0.82 * QUOTA - etcd.bytes; left > 0; left -= 1e6) await rewrite(index++);
    const warned = await statusNow();
    assert.deepEqual([warned.etcd.alarms, /holds \d+ of 48 MB/.test(warned.actions)], [[], true]);
    await assert.rejects(async () => {
      while (index < 500) await rewrite(index++);
    }, /database space exceeded/);
    assert.match((await statusNow()).actions.join(), /alarm NOSPACE/);

    const objectsNow = async () =>
      (
        await cluster.kubectl([
          "get",
          "deployments,services,secrets,configmaps,nodes",
          "-A",
          "-o",
          "jsonpath={..metadata.uid}",
        ])
      )
        .split(" ")
        .sort();
    const bulkNow = async () =>
      (await cluster.list("configmaps"))
        .filter(({ metadata }) => written.has(metadata.name))
        .map(({ data }) => data.text);
    const [objects, bulk, since] = [await objectsNow(), await bulkNow(), Date.now()];
    await scenario.batonSays("defragment");
    t.diagnostic(
      `${Math.round((Date.now() - since) / 1000)} s, to ${(await statusNow()).etcd.bytes} bytes, with ${objects.length} objects`,
    );
    assert.deepEqual(await objectsNow(), objects);
    assert.ok((await bulkNow()).join() === bulk.join() && bulk.length === 5 && (await isDataIntact()));
    await writeData(cluster);
    await untilItPasses(() => scenario.assertHealthy(NEW, 3, 3));
    await untilItPasses(() => scenario.batonSays("status"));
  });

  it("has let no secret command, and no argument of baton run, reach a log or the journal", async () => {
    const [worker] = await scenario.machineNames("apps-");
    const seen = commandLines();
    assert.equal(await scenario.batonSays("run", worker, "--", "echo", "HUSH-3"), "HUSH-3\n");
    const places = { ...(await placesOf(scenario)), "a command line": seen };
    assert.deepEqual(leaksIn(places, await secretsOf(scenario, { "a secret": "HUSH-" })), []);
    assert.equal((await runsOf(scenario))[0].what, `baton run ${worker} -- echo`);
  });

  it("examines its machines and reads its journal with the API server down", async () => {
    const [first, ...others] = await scenario.machineNames("master-");
    for (const machine of others) await scenario.fault("power-off", { machine });
    for (const machine of [first, (await scenario.machineNames("apps-"))[0]])
      await assertMachineCanBeExamined(scenario, machine);
    assert.match((await scenario.baton("run", others[0], "--", "true")).stderr, /powered-off/);
    assert.match(await scenario.batonSays("history"), /baton run .* failed/);
    await untilItPasses(
      async () =>
        assert.deepEqual(
          (await scenario.resourceIds()).filter((id) => id.includes("/runcommands/")),
          [],
        ),
      20,
    );
  });
});
