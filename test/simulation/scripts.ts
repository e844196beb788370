// What each Run Command does to a control plane node.
import { SECOND } from "../../model/util/time";
import { loadDatabase } from "./etcd";
import { filesOf, printedFiles } from "./keys";

export async function runOn(world, vm, name, script, actor) {
  const pass = async (seconds) => {
    await world.clock.sleep(seconds * SECOND);
    if (world.vms.get(vm.name) !== vm || vm.stopped) throw new Error("the machine stopped");
  };
  try {
    await pass(4);
    if (world.faults.failingScript === name && name !== "kubeadm") throw new Error("no space left");
    const output = await SCRIPTS[name]?.(world, vm, script, pass, actor);
    return { succeeded: true, output: output ?? `log of ${vm.name}` };
  } catch (thrown) {
    return { succeeded: false, output: `${thrown.message}\nFAILED STEP: ${name}` };
  }
}

/** `text` holds kubeadm's ClusterConfiguration. */
function configure(vm, text) {
  vm.etcdVersion = /imageTag\W+([\d.]+)-0/.exec(text)[1];
  vm.emulatedMinor = /emulated-version\W+value\W+([\d.]+)/.exec(text)?.[1];
}

const SCRIPTS = {
  install(_, vm, { text }) {
    const versionOf = (program) => new RegExp(`release/v([\\d.]+)/\\S*/${program}`).exec(text)[1];
    [vm.version, vm.binaryVersion] = [versionOf("kubelet"), versionOf("kubeadm")];
  },
  snapshot(world, vm, { secrets }) {
    vm.testedSnapshot = world.snapshots.get(/com\/(.+)\?/.exec(atob(secrets.SECRET_0))[1]);
  },
  keys(_, vm, script) {
    if (script.text.includes("FILES")) return printedFiles(vm, script);
    return void Object.assign(vm.files, filesOf(script));
  },
  async kubeadm(world, vm, script, pass, actor) {
    const { text } = script;
    vm.files = filesOf(script);
    if (text.includes("kubeadm join")) return join(world, vm, pass, actor);
    if (world.faults.failingScript === "kubeadm") throw new Error("no space left");
    configure(vm, text);
    const snapshot = text.includes("DirAvailable") ? vm.testedSnapshot : undefined;
    await world.act(`${snapshot ? "restore on" : "initialize on"} ${vm.name}`, actor);
    loadDatabase(world, snapshot?.database);
    world.startMaster(vm.name);
    for (const name of world.nodes.keys()) {
      if (world.hasKubelet(name)) world.restartKubelet(name);
      else world.loseKubelet(name);
    }
    return undefined;
  },
  stop(world, vm) {
    world.stopApiServer(vm.name);
  },
  register(world, vm) {
    vm.isKubeletDown = false;
    world.restartKubelet(vm.name);
    if (!world.nodes.has(vm.name)) throw new Error("timed out");
  },
};

// kubeadm adds a learner with no name, starts it, promotes it, and only then starts the API server.
async function join(world, vm, pass, actor) {
  const isWhole = world.members.every(({ name, isLearner }) => !isLearner && world.vms.get(name)?.stopped === false);
  if (!world.isServing() || !isWhole) throw new Error("etcdserver: unhealthy cluster");
  const settings = world.objects.get("/api/v1/namespaces/kube-system/configmaps/kubeadm-config");
  configure(vm, settings.data.ClusterConfiguration);
  const member = { id: vm.name, name: "", isLearner: true };
  world.members.push(member);
  await pass(3);
  if (world.faults.failingScript === "kubeadm") throw new Error("no space left");
  member.name = vm.name;
  await pass(3);
  if (!world.members.includes(member) || !world.leader()) throw new Error("the member could not be promoted");
  await world.act(`start API server ${vm.name}`, actor);
  world.startMaster(vm.name);
}
