// What Pulumi's providers do to the world. The model engine and the real one both come here.
import { invokeHook } from "../../hooks/run";
import { poolInSlot } from "../../model/spec/cluster-spec";
import { useOf } from "../../model/spec/key-rotation";
import { poolOfSlot } from "../../model/spec/names";
import { registeredLabelsOf } from "../../model/spec/node-settings";
import { revisionsOf } from "../../model/spec/revision";
import { SECOND } from "../../model/util/time";
import { noteKeyring } from "./keys";
import { Process } from "./process";

/** Runs a hook as a process of its own, through the product's table of hooks. */
export async function runHookIn(world, run, step, environment, input) {
  const process = Object.assign(new Process(world, run), { step, moments: step === "observe" ? [] : undefined });
  const variable = (name, ifUnset) => environment[name] ?? ifUnset;
  const context = process.connect(environment.BATON_SLOT ?? step, JSON.parse(environment.BATON_TARGET));
  const outcome = await process.exit(invokeHook(step, { context, input, variable }));
  if (step === "observe" && outcome.result)
    run.warnings = JSON.parse(outcome.result).review?.checks.flatMap(({ findings }) => findings);
  if (step === "keyring" && outcome.result) noteKeyring(world, JSON.parse(outcome.result));
  const said = outcome.error ?? (step === "observe" ? JSON.parse(outcome.result).message : undefined);
  if (said) world.claims?.said(process, said);
  return outcome;
}

export function templateOf(spec, slot) {
  const pool = poolInSlot(spec, slot);
  return {
    revision: revisionsOf(spec)[slot],
    size: (pool ?? spec.controlPlane).vmSize,
    version: pool?.kubernetesVersion,
    cas: useOf(spec.keys, "certificateAuthority").ids,
    ...(pool && { labels: registeredLabelsOf(poolOfSlot(slot), pool), taints: pool.nodeTaints }),
  };
}

/** `type` is the world's collection. Azure goes on even if the caller is killed. Returns its error, if there is one. */
export async function createMachine(world, actor, type, name, slot, template) {
  if (type === "nics") return void world.nics.set(name, world.tagsFor(slot, template.revision));
  await world.act(`create ${name}`, actor);
  if (type === "scaleSets") {
    world.addScaleSet(name, slot, template);
    return world.clock.sleep(2 * SECOND);
  }
  if (!world.clientId || !world.nics.has(name)) return "FailedIdentityOperation, or InvalidResourceReference";
  const vm = Object.assign(world.addVm(name, slot, template), { state: "Creating" });
  await world.clock.sleep(30 * SECOND);
  if (vm.state !== "Creating") return "OperationPreempted";
  const hasFailed = world.faults.failsCreates;
  Object.assign(vm, { state: hasFailed ? "Failed" : "Succeeded", stopped: vm.stopped || hasFailed });
  return hasFailed ? "AllocationFailed" : undefined;
}

export async function applyAddon(world, actor, name, image) {
  await world.act(`addon ${name} ${image}`, actor);
  world.addons[name] = image;
  world.reconcile();
}
