// An operator who does what Baton prints, and nothing else.
import { replace } from "../../cli/marks";
import { MINUTE } from "../../model/util/time";
import { ACTIONS } from "./operator";
import { loseStateAndAdopt } from "./timer";

/** The first whose words are in the output is followed. Each gives what it printed, if it printed anything. */
const REMEDIES = [
  [/keys-outdated/, (operator) => loseStateAndAdopt(operator)],
  [/az vm(ss)? start/, startMachines],
  [/baton recover --force/, (operator) => ACTIONS["force a recover"](operator, 0)],
  [/Run baton recover/, (operator) => ACTIONS.recover(operator, 0)],
  [/baton pause --clear/, (operator) => ACTIONS["clear the pause"](operator, 0)],
  [/az tag update/, putTagsBack],
  [/emulatedVersion .* Remove the key/, (operator) => operator.setVersion(operator.stack.file.kubernetesVersion)],
  [/window-too-short/, (operator) => operator.edit((file) => delete file.maintenanceWindows)],
  [/Set "([\d.]+)"/, setVersion],
  [
    /Set (\d) until the upgrade is done/,
    (operator, [, count]) => operator.edit((file) => (file.controlPlane.count = Number(count))),
  ],
  [/^Go on +Run pulumi refresh/m, (operator) => ACTIONS.refresh(operator, 0)],
  [/baton restore --cancel/, (operator) => operator.cancelRestore(0)],
  [/baton restore (\d+-\d+)/, (operator, [, name]) => operator.restore(0, name)],
  [/[Rr]un pulumi refresh/, (operator) => ACTIONS.refresh(operator, 0)],
  [
    /kubectl uncordon (\S+),/,
    ({ world }, [, name]) => void Object.assign(world.nodes.get(name) ?? {}, { cordoned: false }),
  ],
  [/(\S+) did not come back: Unschedulable/, makeRoom],
  [/baton replace (\w+-\S+?),? /, (operator, [, name]) => operator.baton(0, (terminal) => replace(terminal, name, {}))],
  [/[Rr]un baton restore SNAPSHOT/, restoreNewest],
  [/Run baton repair, since/, (operator) => operator.repair(0)],
  [/Run baton status/, (operator) => ACTIONS.status(operator, 0)],
  [/[Ss]tart (or repair|the ones)/, startMastersOrRestore],
  [/Restart the control plane VMs/, restartMasters],
  [/run baton adopt/, (operator) => operator.adopt()],
];

const MOST_UPDATES = 12;

/** Returns the last error, if that many updates do not reach the stack file. */
export async function followRemedies(operator, update = () => operator.up()) {
  let outcome;
  for (let updates = 0; updates < MOST_UPDATES; updates++) {
    outcome = await update();
    if (outcome.succeeded) return undefined;
    // A remedy may fail, and name another.
    for (let depth = 0, next = outcome; depth < 4 && next && !next.succeeded; depth++)
      next = await follow(operator, next.output);
    await operator.world.clock.sleep(2 * MINUTE);
  }
  return outcome.output;
}

export async function follow(operator, output) {
  const [words, remedy] = REMEDIES.find(([pattern]) => pattern.test(output)) ?? [];
  if (!remedy) return undefined;
  operator.trace(`remedy: ${words.exec(output)[0]}`);
  return remedy(operator, words.exec(output), output);
}

function setVersion(operator, [, version], output) {
  operator.setVersion(version);
  const [, snapshot] = /snapshot (\S+) was taken at/.exec(output) ?? [];
  return snapshot && operator.restore(0, snapshot);
}

function makeRoom(operator, [, target]) {
  const { world, stack } = operator;
  for (const node of world.nodes.values()) node.cordoned &&= node.hasOwnCordon === true;
  world.reconcile();
  if (Object.values(stack.file.nodePools).some(({ count, minCount = count }) => minCount > 0)) return;
  const waiver = { rule: "workload-unhealthy", target, reason: "No worker is left", expires: "2999-01-01" };
  operator.edit((file) => (file.waivers = { ...file.waivers, [target.replace("/", "-")]: waiver }));
}

function putTagsBack({ world }, _, output) {
  for (const [, name, tags] of output.matchAll(/--resource-id \S+\/(\S+) --operation Merge --tags (\S+ \S+)/g))
    Object.assign(
      (world.vms.get(name) ?? world.scaleSets.get(name))?.tags ?? {},
      Object.fromEntries(tags.split(" ").map((tag) => tag.split("="))),
    );
}

async function startMachines({ world }, _, output) {
  const named = [...output.matchAll(/virtualMachines\/([\w-]+)|az vmss start .* --name (\S+)/g)].flat();
  for (const { name, scaleSet, stopped, state } of world.machines())
    if (named.includes(scaleSet ?? name) && stopped && state === "Succeeded") world.powerOn(name);
  await world.clock.sleep(MINUTE);
}

function restoreNewest(operator) {
  const newest = [...operator.world.snapshots.keys()].at(-1);
  return newest && operator.restore(0, newest);
}

async function startMastersOrRestore(operator, _, output) {
  const { world } = operator;
  const off = [...world.vms.values()].filter(({ stopped, state }) => stopped && state === "Succeeded");
  for (const { name } of off) world.powerOn(name);
  await world.clock.sleep(MINUTE);
  return !world.isServing() && output.includes("baton restore") ? restoreNewest(operator) : undefined;
}

async function restartMasters({ world }) {
  for (const { name, state } of world.vms.values()) if (state === "Succeeded") world.powerOn(name);
}
