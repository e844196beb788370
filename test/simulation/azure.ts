// Azure's compute API, as one process sees it.
import { gunzipSync } from "node:zlib";
import { SECOND } from "../../model/util/time";
import { NEVER } from "./clock";
import { runOn } from "./scripts";

export function cloudOf(world, actor) {
  const { vms, scaleSets, instances, nics, faults, clock } = world;
  const act = (line) => world.act(line, actor);
  const listed = (resources) => [...resources].filter(({ createdAt }) => clock.now() - createdAt >= faults.listLag);
  const withView = ({ state, stopped, createdAt }) => ({
    provisioningState: state,
    timeCreated: new Date(createdAt),
    // A machine shows as stopped for a moment while it is created.
    instanceView: {
      statuses: [
        {
          code:
            stopped || (state === "Creating" && clock.now() - createdAt < 3 * SECOND)
              ? "PowerState/stopped"
              : "PowerState/running",
        },
      ],
    },
  });
  const asVm = (vm) => ({ name: vm.name, tags: { ...vm.tags }, hardwareProfile: { vmSize: vm.size }, ...withView(vm) });
  const asSet = ({ name, tags }) => ({ name, tags: { ...tags }, sku: { capacity: world.instancesOf(name).length } });
  return {
    listVms: async () => listed(vms.values()).map(asVm),
    getVm: async (name) => vms.get(name) && asVm(vms.get(name)),
    listScaleSets: async () => listed(scaleSets.values()).map(asSet),
    getScaleSet: async (name) => scaleSets.get(name) && asSet(scaleSets.get(name)),
    listInstances: async (set) =>
      listed(world.instancesOf(set)).map((instance) => ({
        name: instance.name,
        instanceId: instance.instanceId,
        sku: { name: instance.size },
        zones: instance.zone && [instance.zone],
        ...withView(instance),
      })),
    listNics: async () =>
      [...nics].map(([name, tags]) => ({ name, tags, properties: { virtualMachine: vms.has(name) ? {} : undefined } })),
    listGroup: async () => structuredClone(world.others),
    addressOfVm: async () => "10.20.0.9",
    bootOutputOf: async ({ name }) => `log of ${name}`,
    async runScript(vm, script, { name, once }) {
      const key = `${name} ${vm}`;
      if (once && world.scripts.get(key)?.isKept) return world.scripts.get(key).outcome;
      if (once && world.scripts.has(key)) throw new Error(`${key} would run a second time.`);
      await act(`run ${key}`);
      if (vms.get(vm)?.stopped !== false) throw new Error(`OperationNotAllowed: ${vm} is not running.`);
      // The script goes on even if the process that started it does not.
      world.scripts.set(key, { ...script, isKept: once, outcome: runOn(world, vms.get(vm), name, script, actor) });
      const outcome = await world.scripts.get(key).outcome;
      if (!actor.isDead) await act(`ran ${key}`);
      return outcome;
    },
    async deleteRunCommands(vm) {
      const kept = [...world.scripts].filter(([key, { isKept }]) => isKept && key.endsWith(` ${vm}`));
      if (kept.length > 0) await act(`clear commands ${vm}`);
      for (const [, command] of kept) command.isKept = false;
    },
    async changeTags(kind, name, operation, tags) {
      await act(`tag ${name}`);
      const resource = (kind === "virtualMachines" ? vms : scaleSets).get(name);
      if (!resource) throw new Error(`ResourceNotFound: ${name}`);
      const kept = Object.entries(resource.tags).filter(([key]) => !(key in tags));
      resource.tags = { ...Object.fromEntries(kept), ...(operation === "Merge" && tags) };
    },
    async setBootScript(name, { script }) {
      await act(`script ${name}`);
      const text = gunzipSync(Buffer.from(script, "base64")).toString();
      const labels = /--node-labels=([^' ]+)/.exec(text)[1].split(",");
      const taints = JSON.parse(/"registerWithTaints":\s*(\[[^\]]*\])/.exec(text)?.[1] ?? "[]");
      Object.assign(scaleSets.get(name).template, {
        labels: Object.fromEntries(labels.map((each) => each.split("="))),
        taints,
      });
    },
    async setCapacity({ name, capacity }) {
      await act(`capacity ${name} ${capacity}`);
      if (!scaleSets.has(name)) throw new Error(`ResourceNotFound: ${name}`);
      // Capacity is absolute: what is over it goes at once, undrained.
      for (const instance of world.instancesOf(name).slice(capacity)) {
        await act(`lose machine ${instance.name}`);
        world.destroy(instance.name);
      }
      const boots = Promise.all(
        Array.from({ length: capacity - world.instancesOf(name).length }, () => boot(world, name)),
      );
      return async (signal) => {
        const aborted = new Promise((resolve) => signal.addEventListener("abort", () => resolve([])));
        const results = signal.aborted ? [] : await Promise.race([boots, aborted]);
        if (actor.isDead) await NEVER();
        if (results.includes("Failed")) throw new Error("VMExtensionProvisioningError");
      };
    },
    deleteVm: async ({ name }) => (await remove(vms.get(name)))(),
    deleteInstance: ({ scaleSet, instanceId }) =>
      remove(world.instancesOf(scaleSet).find((each) => each.instanceId === instanceId)),
    async deleteScaleSet({ name }) {
      await act(`delete set ${name}`);
      for (const instance of world.instancesOf(name)) {
        await act(`lose machine ${instance.name}`);
        world.destroy(instance.name);
      }
      scaleSets.delete(name);
    },
    async deleteNic(name) {
      await act(`delete nic ${name}`);
      if (vms.has(name)) throw new Error(`NicInUse: ${name}`);
      nics.delete(name);
    },
  };

  /** Resolves once it is accepted, to the wait for its end. */
  async function remove(machine) {
    if (machine) await act(`delete machine ${machine.name}`);
    if (!machine || (instances.get(machine.name) ?? vms.get(machine.name)) !== machine) return async () => undefined;
    machine.state = "Deleting";
    world.powerOff(machine.name);
    const goneAt = clock.now() + (faults.deletionTimeOf?.(machine.name) ?? 5 * SECOND);
    clock.after(goneAt - clock.now(), () => world.destroy(machine.name));
    return () => clock.sleep(Math.max(0, goneAt - clock.now()), undefined, actor);
  }
}

/** Adds an instance, and resolves to its provisioning state once it has booted. */
export async function boot(world, scaleSet) {
  const { clock, faults } = world;
  const instance = world.addInstance(scaleSet, "Creating");
  await clock.sleep(faults.bootTimeOf?.(instance.name) ?? 20 * SECOND);
  if (instance.state !== "Creating") return instance.state;
  instance.state = faults.workersFailToBoot ? "Failed" : "Succeeded";
  instance.awaitsJoin = !faults.workersFailToBoot && !faults.workersNeverRegister;
  world.reconcile();
  return instance.state;
}

export function identitiesOf(world) {
  return {
    async identity() {
      if (!world.clientId) throw Object.assign(new Error("ResourceNotFound"), { statusCode: 404 });
      return { tenantId: "tenant", clientId: world.clientId, principalId: "principal" };
    },
  };
}

/** Baton builds control plane nodes side by side only where it knows that there is room. */
export function quotaOf(world) {
  if (!world.hasKnownQuota) return {};
  const offer = { family: "family", cores: 4, memory: Infinity, architecture: "amd64", zones: ["1", "2", "3"] };
  return {
    sizes: async (_, names) => names.map((name) => ({ ...offer, name })),
    quotas: async () => ["family", "cores"].map((name) => ({ name, free: 1000 })),
    freeAddresses: async () => 1000,
  };
}
