// The journal, and all that is made from the same events.
import assert from "node:assert/strict";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { describe } from "node:test";
import { history } from "../../cli/history";
import { pause } from "../../cli/pause";
import { snapshot } from "../../cli/snapshot";
import { watch } from "../../cli/watch";
import { isPerNode } from "../../model/cluster/pod";
import { SECOND } from "../../model/util/time";
import { ACTIONS } from "../simulation/operator";
import { VERSIONS } from "../simulation/timer";
import { story } from "../support/upgrade-story";

const bump = (file) => (file.kubernetesVersion = "1.35.9");
const resize = (file) => (file.nodePools.apps.vmSize = "Standard_D2ds_v5");
const historyOf = async (operator, options = {}) =>
  (await operator.baton(3, (terminal) => history(terminal, options))).output;
const runsOf = async (operator) => JSON.parse(await historyOf(operator, { json: true })).runs;
const movedIn = (world) => [...world.stoppedPods.values()].filter((pod) => !isPerNode(pod));
const uidsOf = (pods) => pods.map(({ uid }) => uid).sort();
const namesAt = (wanted, { machines }) =>
  machines
    .filter(({ phase }) => phase === wanted)
    .map(({ name }) => name)
    .sort();
const during = (what, after, skip = 0) => ({ kind: "during", what, after, skip, calls: 0, n: 0 });

describe("the journal", () => {
  story(
    "tells who upgraded what, with each machine and pod",
    { masters: 3 },
    async ({ edit, upgrade, operator, world }) => {
      const names = () =>
        world
          .machines()
          .map(({ name }) => name)
          .sort();
      const old = names();
      edit(bump);
      await upgrade(0);
      await upgrade(0);
      const [run, build, ...others] = await runsOf(operator);
      assert.deepEqual([others, build.from, build.to], [[], undefined, "1.34.12"]);
      assert.deepEqual(
        [run.what, run.by, run.signedInAs, run.from, run.to, run.outcome],
        ["update", "operator@laptop", "operator@example.com", "1.34.12", "1.35.9", "succeeded"],
      );
      assert.deepEqual([namesAt("deleted", run), namesAt("healthy", run)], [old, names()]);
      assert.ok(run.pods.length > 4);
      assert.deepEqual(uidsOf(run.pods), uidsOf(movedIn(world)));
      assert.deepEqual(
        run.notes.map(({ message }) => message).filter((text) => text.startsWith("step ")),
        ["snapshot", "control plane", "node addons", "pool apps", "other addons"].map(
          (what, index) => `step ${index + 1} of 5: ${what}`,
        ),
      );
      const [{ snapshot: taken }] = world.snapshots.values();
      assert.equal(taken.reason, `before update ${run.id.slice(0, 8)}, from 1.34.12 to 1.35.9`);
      assert.match(await historyOf(operator), /operator@laptop +update +1\.34\.12 -> 1\.35\.9 +\+7 -7 +\d+ +succeeded/);
      assert.match(await historyOf(operator, { limit: 1 }), /and 1 earlier run/);

      const folder = mkdtempSync(join(tmpdir(), "baton-"));
      const text = await historyOf(operator, { run: run.id.slice(0, 8), svg: join(folder, "a.svg") });
      const bars = readFileSync(join(folder, "a.svg"), "utf8").match(/M[\d.]+ [\d.]+H[\d.]+/g);
      rmSync(folder, { recursive: true });
      assert.equal(bars.length, 3 * 7);
      for (const { name } of [...run.pods, ...run.machines]) assert.ok(text.includes(name), name);
      assert.match(await historyOf(operator, { run: "zz" }), /no-run: No run's id starts with zz/);
    },
  );

  for (const skip of [0, 1, 2, 5])
    story(
      `names both runs, and each pod once, after a kill at eviction ${skip + 1}`,
      {},
      async ({ simulation, edit, upgrade, operator, world }) => {
        edit(resize);
        simulation.armed.push(during("kill everything", "evict", skip));
        await operator.up();
        const first = uidsOf(movedIn(world));
        await world.clock.sleep(30 * SECOND);
        assert.equal((await runsOf(operator))[0].outcome, "interrupted");
        if (skip % 2 === 0) await ACTIONS.recover(operator, 0);
        else operator.stack.cancel();
        await upgrade(0);
        const [second, killed] = (await runsOf(operator)).filter(({ what }) => what === "update");
        assert.deepEqual([killed.outcome, second.outcome], ["interrupted", "succeeded"]);
        assert.deepEqual(uidsOf(killed.pods), first);
        assert.ok(killed.pods.some(({ isInferred }) => isInferred));
        assert.deepEqual(uidsOf([...killed.pods, ...second.pods]), uidsOf(movedIn(world)));
      },
    );

  story(
    "tells a rerun's versions from the last update that succeeded",
    {},
    async ({ edit, upgrade, operator, world }) => {
      edit((file) => Object.assign(file.upgradeSettings, { healthCheckCommand: "./smoke.sh" }));
      edit(bump);
      world.faults.failingCheck = "canary";
      await upgrade(1);
      world.faults.failingCheck = undefined;
      await upgrade(0);
      const [{ from, to, outcome }] = await runsOf(operator);
      assert.deepEqual([from, to, outcome], ["1.34.12", "1.35.9", "succeeded"]);
    },
  );

  story(
    "has a failure's text, and not the output of the user's command",
    {},
    async ({ edit, upgrade, operator, world }) => {
      edit((file) => Object.assign(file.upgradeSettings, { healthCheckCommand: "./smoke.sh" }));
      edit(resize);
      world.faults.failingCheck = "canary";
      assert.match(await upgrade(1), /the shop is down/);
      const [run] = await runsOf(operator);
      assert.deepEqual(
        [run.outcome, run.errors.map(({ kind, subject }) => [kind, subject])],
        ["failed", [["health-check", "pool apps"]]],
      );
      assert.equal(namesAt("kept", run).length, 1);
      assert.match(await historyOf(operator), /failed\n +health-check: healthCheckCommand failed after canary/);
      assert.doesNotMatch([...world.journal.values()].join(), /the shop is down/);
    },
  );

  story("has the commands that changed something, and no other", {}, async ({ operator, world }) => {
    await operator.baton(3, (terminal) => pause(terminal, { reason: " checkout\n is\u001b slow " }));
    for (const name of ["status", "clear the pause", "replace", "recover"]) await ACTIONS[name](operator, 0);
    await operator.baton(0, (terminal) => snapshot(terminal, { reason: "before the migration" }));
    assert.deepEqual(
      (await runsOf(operator))
        .map(({ what, by }) => `${by} ${what}`)
        .reverse()
        .slice(1),
      [
        "operator@pipeline baton pause (checkout is slow)",
        "operator@laptop baton pause --clear",
        `operator@laptop baton replace ${world.record.condemned[0]}`,
        "operator@laptop baton recover",
        "operator@laptop baton snapshot (before the migration)",
      ],
    );
    const { output } = await operator.baton(0, (terminal) => snapshot(terminal, { list: true }));
    assert.match(output, /Why\n.* by operator@laptop: before the migration$/);
  });

  story("stops nothing if it cannot be written", {}, async ({ edit, upgrade, world, did }) => {
    world.faults.refusesJournal = true;
    edit(resize);
    await upgrade(0);
    assert.equal(did("delete machine").length, 4);
    assert.match(world.lines.join("\n"), /warning: the journal lacks \d+ events of this step: read ECONNRESET/);
  });
});

story(
  "each Node and each evicted pod gets a Kubernetes Event that says why",
  {},
  async ({ edit, upgrade, world, workers }) => {
    const old = workers()
      .map(({ name }) => name)
      .sort();
    edit(resize);
    await upgrade(0);
    const about = (reason) =>
      world.kubernetesEvents.filter((event) => event.reason === reason).map(({ regarding }) => regarding);
    assert.deepEqual([uidsOf(about("Draining")), uidsOf(about("Deleting"))], [old, old]);
    assert.deepEqual(uidsOf(about("Evicted")), [...world.stoppedPods.keys()].sort());
    for (const { message } of world.kubernetesEvents)
      assert.match(
        message,
        /: pool apps gets new machines, because baton:nodePools.apps.vmSize changed\. Begun by operator@laptop/,
      );
  },
);

describe("baton status --watch", () => {
  async function watching(operator, options, work) {
    const update = work();
    await operator.world.clock.sleep(5 * SECOND);
    const [outcome] = await Promise.all([operator.baton(3, (terminal) => watch(terminal, options)), update]);
    return outcome;
  }

  story("follows an upgrade from another computer, to its end", { masters: 3 }, async ({ edit, upgrade, operator }) => {
    edit(bump);
    const { succeeded, output } = await watching(operator, { json: true }, () => upgrade(0));
    const lines = output.split("\n").map((line) => JSON.parse(line));
    const screens = lines.slice(0, -1).map(({ progress }) => progress);
    assert.deepEqual([succeeded, lines.at(-1).serving, screens.at(-1).outcome], [true, true, "succeeded"]);
    assert.deepEqual([...new Set(screens.map(({ by, of }) => `${by} ${of}`))], ["operator@laptop 5"]);
    for (const key of ["step", "share"]) {
      const values = screens.map((screen) => screen[key]);
      assert.deepEqual(
        values,
        values.toSorted((a, b) => a - b),
        key,
      );
    }
    const told = screens
      .flatMap(({ inFlight }) => inFlight.map(({ phase, message }) => `${phase}: ${message}`))
      .join("\n");
    for (const pattern of [
      /booting: joining master-1/,
      /booting: waiting for apps-\S+: /,
      /draining: draining apps/,
      /drained: waiting for shop\/\w+ to come back/,
    ])
      assert.match(told, pattern);
    // The estimate is Azure's, until this roll has a pace of its own.
    const lefts = screens.filter(({ step }) => step === 4).map(({ secondsLeft }) => secondsLeft);
    assert.ok(lefts[0] > 25 * 60 && lefts.at(-1) < 3 * 60, String(lefts));
  });

  story("goes through every stage", {}, async ({ edit, upgrade, operator }) => {
    edit((file) => Object.assign(file, { kubernetesVersion: "1.36.6", upgradePath: VERSIONS }));
    const { succeeded, output } = await watching(operator, {}, () => upgrade(0));
    assert.ok(succeeded, output);
    assert.match(
      output,
      /1\.34\.12 -> 1\.35\.9[^]*Step 2 of \d +control plane[^]*\[#*-+\] \d+%, about \d+ min left[^]*Then +1 more stage/,
    );
    assert.match(
      output,
      /1\.35\.9 -> 1\.36\.6[^]*In flight[^]*\[#{30}\] 100%[^]*Outcome +succeeded[^]*No action is needed/,
    );
  });

  story("ends when the update is killed", {}, async ({ simulation, edit, operator }) => {
    edit(resize);
    simulation.armed.push(during("kill a hook", "evict"));
    const { succeeded, output } = await watching(operator, {}, () => operator.up());
    assert.equal(succeeded, false);
    assert.match(output, /Outcome +interrupted[^]*baton recover --force/);
  });

  story("gives the status at once if nothing runs", {}, async ({ operator }) => {
    assert.match(
      (await operator.baton(3, (terminal) => watch(terminal, {}))).output,
      /^No update is running\.\n[^]*No action is needed/,
    );
  });
});
