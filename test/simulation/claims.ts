// Checks what `baton status`, errors and refused previews say against the world. It knows only their printed words.
// A reading takes time, so a claim passes if it was true at any moment at which its process got an answer.
import { SECOND } from "../../model/util/time";

const namesIn = (list) => list.replace(/ and \d+ more$/, "").split(", ");
const isLive = (process) => process !== undefined && !process.isDead;

/** Each is a name, the words that make the claim, and what must be so. `each` splits a claim on several things. */
const CLAIMS = [
  ["the API serves", /^API +serving|So is the API|The API answers[.,]|The cluster is serving/gm, (is) => is.api],
  ["the API is down", /^API +not answering|The API is not answering/gm, (is) => !is.api],
  [
    "applications serve",
    /Every application is serving|The cluster is serving|^applications +\d+ of \d+ serving/gm,
    (is, name) => !is.hasFailedCheck && is.applications.get(name)?.ready !== 0,
    (_, { applications }) => [undefined, ...applications.keys()],
  ],
  [
    "an application is down",
    /[Nn]o pod of (.+?) is ready/g,
    (is, name) => !name.startsWith("shop/") || !is.applications.get(name)?.steady,
    ([, list]) => namesIn(list),
  ],
  [
    "an application lacks pods",
    /(shop\/\S+) has \d+ of \d+ pods? ready/g,
    (is, name) => !is.applications.has(name) || is.applications.get(name).steady < is.applications.get(name).wanted,
  ],
  ["the health check failed", /[Tt]he health check (?:has )?failed/g, (is) => is.hasEverFailedCheck],
  [
    "it can wait",
    /this can wait/g,
    (is) =>
      [...is.off].every((name) => is.unjoined.has(name)) &&
      is.closed.length + is.unscaled.length === 0 &&
      [...is.applications.values()].every(({ ready, wanted }) => ready >= wanted),
  ],
  [
    "no action is needed",
    /No action is needed/g,
    (is) =>
      is.api &&
      is.isFinished &&
      !is.isPaused &&
      is.off.size + is.marked.length + is.unscaled.length + (is.isOnTheWay ? 0 : is.midRoll.length) === 0,
  ],
  ["a machine is off", /^ *(\S+): it is powered off/gm, (is, name) => is.stopped.has(name)],
  ["machines are off", /\d+ powered off \((.+?)\)/g, (is, name) => is.stopped.has(name), ([, list]) => namesIn(list)],
  ["machines run", /\d+ running \((.+?)\)/g, (is, name) => is.running.has(name), ([, list]) => namesIn(list)],
  ["the control plane is off", /Every control plane node is powered off/g, (is) => is.runningMasters === 0],
  [
    "so many are healthy",
    /(?:pool (\S+)|control plane) +\S+ +(\d+)\/\d+ healthy/g,
    (is, [, pool, count]) => Number(count) <= is.readyIn(pool),
    (match) => [match],
  ],
  ["the autoscaler is off", /the autoscaler is off for pool ([\w-]+)/g, (is, pool) => is.unscaled.includes(pool)],
  ["it is paused", /To continue, run baton pause --clear|baton pause --clear -s/g, (is) => is.isPaused],
  ["starting is the remedy", /az vm start/g, (is) => !is.api && [...is.stopped].some((name) => /^master/.test(name))],
  ["a restore is the remedy", /Run baton restore SNAPSHOT/g, (is) => !is.api && !is.wouldServeIfStarted],
  [
    "the way there is the remedy",
    /authorizedIpRanges/g,
    // A node may be started between the API's silence and Azure's answer.
    (is, _, moments) =>
      !is.api && (!(is.wouldServeIfStarted && is.isFinished) || moments.some((each) => each.hasJustStarted)),
  ],
  ["it can be rolled back", /baton rollback (\S+) -s/g, (is, pool) => is.midRoll.includes(pool)],
  ["the update finished", /^last update .*; finished/gm, (is) => is.isFinished],
  ["the update is running", /^last update .*; running/gm, (is) => is.looksRunning],
  ["another run holds it", /which is still running/g, (is) => is.looksRunning || is.hasLease],
  ["it cannot be known", /^last update .*; may be running/gm, (is) => is.isHeldFromElsewhere],
];

export class ClaimChecker {
  /** How often each claim was checked. */
  checked = {};
  /** The failure that the last update printed, while Azure Storage could have kept it. */
  failure;
  hasFailedCheck = false;
  hasEverFailedCheck = false;

  constructor(
    readonly world,
    readonly fail,
  ) {
    world.claims = this;
    world.observers.push((line, actor) => {
      this.hasEverFailedCheck ||= line.startsWith("check ");
      if (actor?.step) this.goesOn(actor.run);
    });
  }

  /** Notes the truth for a process that is reading the cluster. */
  answered(process) {
    process.moments?.push(this.truthFor(process.run));
  }

  /** To be called with all that a process has printed, as it ends. */
  said(process, text) {
    const moments = [...(process.moments ?? []), this.truthFor(process.run)];
    const [, kind] = /^error: ([\w-]+): .* stopped\./.exec(text) ?? [];
    if (kind === "health-check") for (const moment of moments) moment.hasFailedCheck = true;
    for (const [claim, words, isTrue, each = ([, name]) => [name]] of CLAIMS)
      for (const match of text.matchAll(words)) {
        this.checked[claim] = (this.checked[claim] ?? 0) + 1;
        for (const item of each(match, moments[0]))
          if (!moments.some((is) => isTrue(is, item, moments)))
            this.fail("true words", `not so that ${claim}:\n${text}`);
      }
    if (/^last update /m.test(text)) this.checkStatus(text, moments);
    else if (kind) this.noteFailure(process, kind);
  }

  /** What `baton status` must say, and must not. */
  checkStatus(text, moments) {
    const throughout = (pick) => moments.every((is) => pick(is) === pick(moments[0])) && pick(moments[0]);
    const holding = throughout((is) => is.holding);
    // Whether the update was at work shows only later, by its going on.
    if (holding && /; stopped|run (pulumi up|baton upgrade) -s|baton rollback \S+ -s/.test(text))
      holding.takenForStopped = text;
    const failure = throughout((is) => is.failure);
    if (failure && /; stopped/.test(text) && !/^held by|rolled-back/m.test(text) && !text.includes(`${failure.kind}: `))
      this.fail("true words", `the cause, ${failure.kind}, is not named:\n${text}`);
    if (/tags|and \d+ more|not be read in full|^held by|restore of snapshot/m.test(text)) return;
    for (const name of moments[0].off)
      if (throughout((is) => is.off.has(name)) && !text.includes(name))
        this.fail("true words", `${name} is powered off, and is not named:\n${text}`);
  }

  goesOn(run) {
    if (run.takenForStopped) this.fail("true words", `a running update was taken for stopped:\n${run.takenForStopped}`);
  }

  noteFailure({ run, step }, kind) {
    const { record, taken } = this.world;
    if (
      step === "verify" ||
      taken?.run !== run ||
      !record?.run ||
      record.holder?.id !== record.run.plan.id ||
      this.isStorageUnsteady(200)
    )
      return;
    this.failure = { kind, planId: record.run.plan.id };
    this.hasFailedCheck ||= kind === "health-check";
  }

  /** With the cluster state blob goes what it said of failures. */
  forget() {
    Object.assign(this, { failure: undefined, hasFailedCheck: false });
  }

  isStorageUnsteady(seconds) {
    const { clock, faults } = this.world;
    return clock.now() < Math.max(faults.storageDownUntil, faults.cutOffUntil) + seconds * SECOND;
  }

  truthFor({ host }) {
    const { world } = this;
    const { record, clock, taken, lease } = world;
    const isFinished = record?.run?.stage === "settled";
    if (isFinished) this.forget();
    // Azure's lists may lack a machine that it has just made.
    const machines = world.machines();
    const listed = machines.filter(({ createdAt }) => clock.now() - createdAt > 70 * SECOND || !world.faults.listLag);
    const names = (some) => new Set(some.map(({ name }) => name));
    const nodes = [...world.nodes.values()].filter(({ name }) => listed.includes(world.machine(name)));
    const pools = Object.entries(record?.run?.plan.spec.nodePools ?? {});
    const setsOf = (pool) => [...world.scaleSets.values()].filter(({ slot }) => slot === `pool-${pool}`);
    const engine = taken?.run.engine;
    const isHeld = isLive(engine?.process) && engine.port === record?.holder?.enginePort;
    const hasLease = lease?.until > clock.now();
    const isHeldFromElsewhere = record?.holder !== undefined && record.holder.host !== host;
    const runsHook = [...world.processes].some(({ step }) => step && step !== "observe");
    // Nothing depends on a control plane VM that has never been in etcd.
    const unjoined = [...world.vms.values()].filter(
      ({ name, hasJoined }) => !hasJoined && !world.members.some((each) => each.name === name),
    );
    const readyNodes = [...world.nodes.values()].filter(({ ready }) => ready === "yes");
    return {
      api: world.isServing(),
      applications: this.applications(),
      hasFailedCheck: this.hasFailedCheck,
      hasEverFailedCheck: this.hasEverFailedCheck,
      stopped: names(machines.filter(({ stopped }) => stopped)),
      running: names(machines.filter(({ stopped, state }) => !stopped || state === "Creating")),
      off: names(listed.filter(({ stopped, state }) => stopped && state === "Succeeded")),
      unjoined: names(unjoined),
      runningMasters: listed.filter((vm) => !vm.scaleSet && !vm.stopped && !unjoined.includes(vm)).length,
      readyIn: (pool) => readyNodes.filter((node) => node.pool === pool).length,
      closed: nodes.filter(({ cordoned, hasDrainMarkers }) => cordoned || hasDrainMarkers),
      marked: nodes.filter(({ hasDrainMarkers }) => hasDrainMarkers),
      unscaled: pools
        .filter(([, { maxCount }]) => maxCount !== undefined)
        .map(([name]) => name)
        .filter(
          (name) =>
            !setsOf(name).some(
              ({ tags }) => tags["cluster-autoscaler-enabled"] && tags["baton-slot"] && tags["baton-cluster"],
            ),
        ),
      midRoll: pools.map(([name]) => name).filter((name) => setsOf(name).length > 1),
      hasJustStarted: [...world.vms.values()].some(({ poweredOnAt }) => clock.now() - poweredOnAt < 60 * SECOND),
      wouldServeIfStarted: this.wouldServeIfStarted(),
      isFinished,
      isOnTheWay: record?.run?.plan.spec.stage !== undefined,
      isPaused: record?.pause !== undefined,
      holding: isHeld && engine.errors.length === 0 && !this.isStorageUnsteady(20) ? taken.run : undefined,
      hasLease,
      // From another computer, a killed hook cannot be told from a live one until its lease has lapsed.
      looksRunning: isHeld || runsHook || (hasLease && isHeldFromElsewhere),
      isHeldFromElsewhere,
      failure: this.failure?.planId === record?.run?.plan.id ? this.failure : undefined,
    };
  }

  applications() {
    const { world } = this;
    const counts = new Map(
      [...world.applications]
        .filter(([, { replicas }]) => replicas > 0)
        .map(([name, { replicas }]) => [`shop/${name}`, { wanted: replicas, ready: 0, steady: 0 }]),
    );
    for (const pod of world.pods.values()) {
      const count = pod.ready && counts.get(`${pod.namespace}/${pod.controller?.name}`);
      if (!count || pod.deletionDeadline !== undefined || world.machine(pod.nodeName)?.stopped !== false) continue;
      count.ready++;
      // The manual counts a pod that has restarted only after 30 seconds.
      if (pod.restarts === 0 || world.clock.now() - pod.readyChangedAt >= 30 * SECOND) count.steady++;
    }
    return counts;
  }

  wouldServeIfStarted() {
    const { members, vms } = this.world;
    const voters = members.filter(({ isLearner }) => !isLearner);
    const left = voters.filter(({ name }) => vms.get(name)?.state === "Succeeded");
    return left.length * 2 > voters.length && left.some(({ name }) => vms.get(name).runsApiServer);
  }
}
