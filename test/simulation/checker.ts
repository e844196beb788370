// Judges a history against Baton's promises. It knows only the world, and the stack file as typed.
import { ApplicationChecker } from "./application-checker";
import { ClaimChecker } from "./claims";
import { KeyChecker } from "./keys";
import { TimerChecker } from "./timer-checker";
import { servedVersionOf } from "./world";

/** No reading is ever quite current. A process is not blamed for what happened less than this long before it acted. */
const MOMENT = 2000;
const SLOW_MOMENT = 90_000;

const minorOf = (version) => Number(version.split(".")[1]);
const isWorkload = ({ controller }) => controller !== undefined && controller.kind !== "DaemonSet";

export class Checker {
  violations = [];
  /** When a fault or a person last changed the world. */
  disturbedAt = -Infinity;
  /** A rollback deletes machines that match the stack file, also while an update waits for the lock. */
  rollbackEndedAt = -Infinity;
  /** With the cluster state blob goes the only note of an API server that no longer runs. */
  hasLostRecord = false;
  hasLostIdentity = false;
  /** Until a refresh, Pulumi believes an imported state about the user's addons, and Baton does not look at those. */
  isStateOld = false;

  constructor(readonly world) {
    world.observers.push((line, actor) => this.before(line, actor));
    this.applications = new ApplicationChecker(world, (promise, text) => this.fail(promise, text));
    this.claims = new ClaimChecker(world, (promise, text) => this.fail(promise, text));
    this.keys = new KeyChecker(world, (promise, text) => this.fail(promise, text));
    this.timer = new TimerChecker(this);
  }

  fail(promise, text) {
    this.violations.push(`${promise}: ${text}`);
  }

  /** Whether a process could know of something that happened then. */
  couldKnow(time, extra = 0) {
    const { clock, faults } = this.world;
    return clock.now() - time > extra + (clock.now() < faults.throttledUntil + SLOW_MOMENT ? SLOW_MOMENT : MOMENT);
  }

  before(line, actor) {
    const [, action, name] = /^(\D+?|run \w+) (master-\S+|\w+-\w{5}(?:-\d+)?)(?: .*)?$/.exec(line) ?? [];
    const run = actor?.run ?? {};
    if (action === "start API server") this.apiServerStarts(name);
    if (action === "restore on" || action === "initialize on") this.databaseIsReplaced(name, action, run);
    if (line.startsWith("addon kube-proxy ")) this.proxyStarts(line.split(":v")[1]);
    if (!["delete machine", "lose machine", "delete node", "remove member", "run stop", "delete set"].includes(action))
      return;

    const { taken, mistaggedAt } = this.world;
    if (taken && taken.run !== run && this.couldKnow(taken.at))
      this.fail("one run at a time", `${line}, after another run had begun`);
    if (
      mistaggedAt !== undefined &&
      this.hasWrongTag() &&
      this.couldKnow(mistaggedAt, action === "delete node" ? 60_000 : 0)
    )
      this.fail("wrong tag", `${line}, while a tag was wrong`);
    if (run.isDestroy || !this.world.record?.founded) return;
    if (run.isRestoring && actor.step === "handover" && !this.world.record.restore?.isServing)
      return this.restoreRemoves(action, name, run);
    const machine = this.world.machine(name);
    if (action === "lose machine" && this.couldKnow(machine.createdAt))
      this.fail("drained", `${name} went with its scale set, or with a cut in capacity`);
    if (action === "delete node" && machine && !machine.stopped)
      this.fail("drained", `the Node of ${name} was deleted while it ran`);
    if (!machine || !this.couldKnow(this.disturbedAt)) return undefined;
    if (action === "delete machine" && machine.scaleSet) this.workerGoes(machine, run);
    if (!machine.scaleSet && action !== "delete node") this.masterGoes(action, machine, run);
    return undefined;
  }

  hasWrongTag() {
    const { vms, scaleSets, faults, mistaggedAt } = this.world;
    const isListed = ({ createdAt }) => createdAt + faults.listLag < mistaggedAt;
    const isWrong = ({ tags, slot }) => !tags["baton-cluster"] || tags["baton-slot"] !== slot;
    return [...vms.values(), ...scaleSets.values()].some((each) => isListed(each) && isWrong(each));
  }

  isReady({ name, stopped }) {
    return !stopped && this.world.nodes.get(name)?.ready === "yes";
  }

  isHealthy(machine) {
    const own = this.world.podsOn(machine.name).filter((pod) => !isWorkload(pod));
    return (
      this.isReady(machine) &&
      this.world.hasKubelet(machine.name) &&
      this.world.nodes.get(machine.name).routed &&
      own.every((pod) => pod.ready)
    );
  }

  workerGoes(worker, { file }) {
    if (worker.stopped) return;
    const { name, slot } = worker;
    const left = this.world
      .podsOn(name)
      .filter((pod) => isWorkload(pod) && !pod.finished && pod.deletionDeadline === undefined);
    if (left.some(({ placedAt = 0 }) => this.couldKnow(placedAt)))
      this.fail("drained", `${name} was deleted under ${left[0].name}`);
    const pool = file.nodePools[slot.replace("pool-", "")];
    if (!pool || !this.isReady(worker) || (!worker.hasRunWorkload && !this.isHealthy(worker))) return;
    const others = [...this.world.instances.values()].filter(
      (each) => each !== worker && each.slot === slot && this.isReady(each),
    );
    const least = (pool.count ?? pool.minCount) - (pool.upgradeSettings?.maxUnavailable ?? 0);
    if (others.length < least)
      this.fail("capacity", `${name} was deleted, which left ${others.length} of ${least} Ready nodes`);
  }

  masterGoes(action, vm, { file }) {
    const { world } = this;
    const { name, slot } = vm;
    const voters = world.members.filter(({ isLearner }) => !isLearner).map((member) => member.name);
    if (action === "delete machine" && voters.includes(name))
      this.fail("quorum", `${name} was deleted while it was a member`);
    if (action === "remove member" && world.serves(name) && world.nodes.get(name)?.ready === "yes")
      this.fail("order", `the API server on ${name} outlived its member`);
    const others = voters.filter((other) => other !== name);
    const up = others.filter((other) => world.vms.get(other)?.stopped === false);
    if (action !== "delete machine" && voters.includes(name) && up.length * 2 <= others.length)
      this.fail("quorum", `${action} ${name} left ${up.length} of ${others.length} voters`);
    if (action !== "run stop" || !world.canAsk(name)) return;
    if (!world.nodes.get(name).cordoned) this.fail("drained", `${name} was stopped undrained`);
    if (!others.some((other) => world.serves(other))) this.fail("serving", `${name} was the last API server`);
    const binding = world.record.tickets[slot];
    const isNeeded =
      Number(slot.replace("master-", "")) < file.controlPlane.count && (binding?.machine !== name || binding.proved);
    if (isNeeded && !others.some((other) => world.vms.get(other)?.slot === slot && world.serves(other)))
      this.fail("successor", `${name} was stopped with no other node serving in its slot`);
  }

  restoreRemoves(action, name, run) {
    const vm = this.world.vms.get(name);
    if (action !== "delete machine" || !vm?.hasJoined || vm.createdAt >= run.startedAt) return;
    if (run.cancelledAt !== undefined && this.couldKnow(run.cancelledAt))
      this.fail("restore", `${name} was deleted by a cancelled restore`);
    const tested = [...this.world.vms.values()].filter(
      (other) => other.testedSnapshot && other.createdAt >= run.startedAt,
    );
    if (!tested.some((other) => !other.stopped) && this.couldKnow(this.disturbedAt))
      this.fail("restore", `${name} was deleted while no running node held a tested snapshot`);
  }

  databaseIsReplaced(name, action, run) {
    // The Nodes come back as the snapshot had them, until Kubernetes notices which kubelets are silent.
    this.disturbedAt = this.world.clock.now();
    const isAsked = action === "restore on" ? run.isRestoring : !this.wasEverBuilt;
    if (!isAsked) this.fail("data", `${action} ${name}, which nobody asked for`);
    const other = [...this.world.vms.values()].find(
      (vm) => vm.name !== name && vm.runsApiServer && !vm.stopped && vm.createdAt < run.startedAt,
    );
    if (other) this.fail("data", `${other.name} still ran another database beside ${name}`);
    this.hasLostRecord =
      this.world.record?.newestApiServer !== this.world.vms.get(name).testedSnapshot?.database.newestWriter;
  }

  apiServerStarts(name) {
    const [version, { newestWriter, nodes }] = [servedVersionOf(this.world.vms.get(name)), this.world];
    if (minorOf(version) > minorOf(newestWriter) + 1)
      this.fail("skew", `${version} skipped a minor after ${newestWriter}`);
    const old = [...nodes.values()].find((node) => minorOf(node.kubeletVersion) < minorOf(version) - 3);
    if (old) this.fail("skew", `${version} started beside the kubelet of ${old.name}, at ${old.kubeletVersion}`);
    if (minorOf(version) < minorOf(newestWriter) && !this.hasLostRecord)
      this.fail("skew", `${version} started on data of ${newestWriter}`);
  }

  proxyStarts(version) {
    const older = [...this.world.vms.values()].find(
      (vm) => this.world.serves(vm.name) && minorOf(vm.version) < minorOf(version),
    );
    if (older) this.fail("skew", `kube-proxy ${version} went ahead of ${older.name}`);
  }

  fits(machine, file) {
    const declared = machine.scaleSet ? file.nodePools[machine.slot.replace("pool-", "")] : file.controlPlane;
    const isDeclared = machine.scaleSet ? declared : Number(machine.slot.replace("master-", "")) < declared.count;
    const { kubernetesVersion, emulatedVersion: behaviour = kubernetesVersion } = file;
    const { version, binaryVersion = version } = machine;
    const runsAsDeclared =
      machine.scaleSet || (binaryVersion === kubernetesVersion && servedVersionOf(machine) === behaviour);
    return (
      !!isDeclared &&
      machine.size === declared.vmSize &&
      version === behaviour &&
      runsAsDeclared &&
      this.keys.fits(machine, file)
    );
  }

  /** The machines that an update to this file has no reason to replace. */
  soundMachines(file) {
    const { record, clientId } = this.world;
    const isMarked = ({ name, scaleSet }) => record?.condemned.some((each) => each === name || each === scaleSet);
    const holderOf = (machine) => this.world.scaleSets.get(machine.scaleSet) ?? machine;
    return this.world
      .machines()
      .filter(
        (each) =>
          this.fits(each, file) && this.isHealthy(each) && !isMarked(each) && holderOf(each).tags["baton-revision"],
      )
      .filter(
        (each) =>
          each.scaleSet ||
          (this.world.serves(each.name) && each.clientId === clientId && !(this.hasLostRecord && this.hasLostIdentity)),
      );
  }

  /** `sound` is what `soundMachines` said when the update began. */
  succeeded({ file, startedAt }, sound = []) {
    const { world } = this;
    this.wasEverBuilt = true;
    this.applications.updateSucceeded({ file });
    if (!this.couldKnow(this.disturbedAt, 60_000)) return;
    // Nothing can know of a machine that Azure does not list yet, and that a killed run made.
    const isUnknown = ({ name, slot, createdAt }) =>
      !this.couldKnow(createdAt, world.faults.listLag) && world.record?.tickets[slot]?.machine !== name;
    if ([...world.vms.values(), ...world.scaleSets.values()].some(isUnknown)) return;
    for (const difference of this.differencesFrom(file)) this.fail("exit 0 means done", difference);
    if (this.disturbedAt >= startedAt || this.rollbackEndedAt > startedAt) return;
    for (const slot of new Set(sound.map((each) => each.slot))) {
      const now = world.machines().filter((each) => each.slot === slot);
      const holders = new Set(sound.filter((each) => each.slot === slot).map((each) => each.scaleSet ?? each.name));
      if (now.length > 0 && !now.some((each) => holders.has(each.scaleSet ?? each.name)))
        this.fail("keeps what fits", `${[...holders]} matched the stack file, and was replaced`);
    }
  }

  differencesFrom(file) {
    const { world } = this;
    const machines = world.machines();
    const isScaled = ({ slot }) => file.nodePools[slot.replace("pool-", "")]?.maxCount !== undefined;
    const sizes = Object.entries(file.nodePools).map(([name, { count, minCount = count, maxCount = count }]) => {
      const size = machines.filter(({ slot }) => slot === `pool-${name}`).length;
      return (size < minCount || size > maxCount) && `pool ${name} has ${size} machines`;
    });
    return [
      ...sizes,
      world.vms.size !== file.controlPlane.count && `there are ${world.vms.size} control plane nodes`,
      world.members.length !== world.vms.size && `etcd has ${world.members.length} members`,
      world.scaleSets.size !== sizes.length && `there are ${world.scaleSets.size} scale sets`,
      world.nics.size !== world.vms.size && `there are ${world.nics.size} NICs`,
      ...machines.map((each) => !this.fits(each, file) && `${each.name} does not match the stack file`),
      ...machines.map((each) => !this.isHealthy(each) && !isScaled(each) && `${each.name} is not healthy`),
      ...[...world.vms.values()].map((vm) => vm.clientId !== world.clientId && `${vm.name} has a deleted identity`),
      ...[...world.nodes.values()].map((node) => node.hasDrainMarkers && `${node.name} is still marked`),
      ...[...world.nodes.values()].map(
        (node) =>
          !world.machine(node.name) && !isScaled({ slot: node.pool ?? "" }) && `Node ${node.name} has no machine`,
      ),
      ...file.addons.map((name) => !world.addons[name] && !this.isStateOld && `the addon ${name} is missing`),
      !world.addons["kube-proxy"]?.endsWith(`:v${file.emulatedVersion ?? file.kubernetesVersion}`) &&
        "kube-proxy has another version",
    ].filter(Boolean);
  }

  /** No machine that is left can make a quorum, and there is no snapshot to restore. */
  isBeyondRepair() {
    const { members, vms, snapshots } = this.world;
    const voters = members.filter(({ isLearner }) => !isLearner);
    const left = voters.filter(({ name }) => vms.has(name));
    const canServe = left.length * 2 > voters.length && left.some(({ name }) => vms.get(name).runsApiServer);
    return !canServe && ![...snapshots.values()].some(({ chunks }) => chunks.length > 1);
  }
}
