// The world's machines and its cluster state blob.
import { once } from "node:events";
import { LEASE_DURATION } from "../../hooks/clients/azure/record-store";
import { SECOND } from "../../model/util/time";

const copies = (items) => [...items].map((item) => structuredClone(item));

export function cloudOf(world) {
  const { vms, scaleSets, instances, looseNics, faults, clock } = world;
  const instancesOf = (set) => [...instances.values()].filter(({ scaleSet }) => scaleSet === set);
  const destroy = (name) => {
    vms.delete(name);
    instances.delete(name);
    world.silence(name);
  };
  const tagged = (resources) => copies(resources.values()).filter(({ name }) => !world.untagged.has(name));
  const entries = (kind, resources) =>
    [...resources.values()].map(({ name, slot }) => ({
      kind,
      name,
      hasOwnerTag: !world.untagged.has(name),
      slotTag: slot || undefined,
    }));
  return {
    listComputeResources: async () => [
      ...entries("virtualMachines", vms),
      ...entries("virtualMachineScaleSets", scaleSets),
    ],
    listGroup: async () => copies(world.others),
    listVms: async () => tagged(vms).sort((a, b) => (a.name < b.name ? -1 : 1)),
    addressOfVm: async () => "10.20.0.9",
    async runScript(vm, script, { name, once }) {
      const key = `${name} ${vm}`;
      const earlier = once && world.scripts.get(key);
      if (earlier) return earlier.outcome;
      await world.act(`run ${key}`);
      await clock.sleep(10 * SECOND);
      const succeeded = faults.failingScript !== name;
      const outcome = { succeeded, output: succeeded ? `log of ${vm}` : "no space left\nFAILED STEP: unpack" };
      world.scripts.set(key, { ...script, outcome });
      if (succeeded && name === "kubeadm") world.startMaster(vm);
      if (succeeded && name === "stop") world.stopApiServer(vm);
      await world.act(`ran ${key}`);
      return outcome;
    },
    async deleteVm(name) {
      await world.act(`delete machine ${name}`);
      destroy(name);
    },
    listScaleSets: async () => tagged(scaleSets),
    listInstances: async ({ name }) => copies(instancesOf(name)),
    // Capacity is absolute: what is over it goes at once, undrained.
    async setCapacity(set, capacity) {
      await world.act(`capacity ${set} ${capacity}`);
      for (const { name } of instancesOf(set).slice(capacity)) {
        await world.act(`lose machine ${name}`);
        destroy(name);
      }
      const added = Array.from({ length: capacity - instancesOf(set).length }, () => world.addInstance(set, "pending"));
      const boots = added.map(async (instance) => {
        await clock.sleep(faults.bootTimeOf?.(instance.name) ?? 20 * SECOND);
        instance.provisioning = faults.workersFailToBoot ? "failed" : "succeeded";
        if (!faults.workersFailToBoot && !faults.workersNeverRegister) world.startWorker(instance.name);
      });
      return async (signal) => {
        await Promise.race([Promise.all(boots), once(signal, "abort")]);
        if (faults.workersFailToBoot && !signal.aborted) throw new Error("VMExtensionProvisioningError");
      };
    },
    bootOutputOf: async ({ name }) => `log of ${name}`,
    async deleteInstances(set, ids) {
      for (const { name } of instancesOf(set).filter(({ instanceId }) => ids.includes(instanceId))) {
        await world.act(`delete machine ${name}`);
        destroy(name);
      }
      await clock.sleep(5 * SECOND);
    },
    async deleteScaleSet(name) {
      await world.act(`delete set ${name}`);
      for (const instance of instancesOf(name)) destroy(instance.name);
      scaleSets.delete(name);
    },
    listLooseNics: async () => [...looseNics],
    async deleteNic(name) {
      await world.act(`delete nic ${name}`);
      looseNics.delete(name);
    },
    async changeTags(kind, name, operation, tags) {
      await world.act(`tag ${name}`);
      const resource = (kind === "virtualMachines" ? vms : scaleSets).get(name);
      const kept = Object.entries(resource.tags).filter(([key]) => !(key in tags));
      resource.tags = { ...Object.fromEntries(kept), ...(operation === "Merge" && tags) };
    },
  };
}

export function storeOf(world) {
  return {
    read: async () => structuredClone(world.record),
    update: async (change) => (world.record = change(structuredClone(world.record))),
    async lock(id, holder) {
      const [{ lease }, now] = [world, world.clock.now()];
      if (lease && lease.id !== id && lease.until > now) return lease.holder;
      world.lease = { id, holder, until: now + LEASE_DURATION };
      return undefined;
    },
    async unlock(id) {
      if (world.lease?.id !== id) throw new Error("LeaseIdMismatchWithLeaseOperation");
      world.lease = undefined;
    },
    saveLog: async (machine, text) => void world.savedLogs.set(machine, text),
  };
}

export function snapshotsOf(world) {
  return {
    async save(snapshot, content) {
      const chunks = [];
      for await (const chunk of content) chunks.push(chunk);
      world.snapshots.set(snapshot.name, {
        ...snapshot,
        chunks: world.faults.damagesSnapshots ? chunks.slice(1) : chunks,
      });
    },
    read: async (name) => world.snapshots.get(name).chunks,
    containerSasUrl: async () => "https://storage.example.com/snapshots?sig=secret",
    sasUrlOf: async (name) => `https://storage.example.com/${name}?sig=secret`,
  };
}
