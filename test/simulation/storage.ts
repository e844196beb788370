// Azure Storage, as one process sees it.
import { LEASE_DURATION } from "../../hooks/clients/azure/record-store";
import { parseBaseline } from "../../model/stored/baseline";
import { parseRecord } from "../../model/stored/record";
import { parseWorkloadBaseline } from "../../model/stored/workload-baseline";
import { NEVER } from "./clock";
import { databaseOf } from "./etcd";

export function storeOf(world, actor) {
  const leaseNow = () => (world.lease?.until > world.clock.now() ? world.lease : undefined);
  return {
    read: async () => world.record,
    async update(change) {
      const record = parseRecord(JSON.stringify(change(world.record)));
      if (record.holder?.id !== world.record?.holder?.id) world.taken = { run: actor.run, at: world.clock.now() };
      return (world.record = record);
    },
    async lock(id, holder) {
      if (leaseNow() && world.lease.id !== id) return world.lease.holder;
      world.lease = { id, holder, until: world.clock.now() + LEASE_DURATION };
      return undefined;
    },
    async unlock(id) {
      if (world.lease?.id !== id) throw new Error("LeaseIdMismatchWithLeaseOperation");
      world.lease = undefined;
    },
    lockHolder: async () => leaseNow()?.holder,
    readBaseline: async (slot) => world.baselines.get(slot) && parseBaseline(world.baselines.get(slot)),
    saveBaseline: async (slot, baseline) => void world.baselines.set(slot, JSON.stringify(baseline)),
    readWorkloadBaseline: async () => world.workloadBaseline && parseWorkloadBaseline(world.workloadBaseline),
    saveWorkloadBaseline: async (baseline) => void (world.workloadBaseline = JSON.stringify(baseline)),
    readKeyring: async () => world.sealedKeyring,
    saveKeyring: async (sealed) => void (world.sealedKeyring = sealed),
    saveLog: async (machine, text) => void world.savedLogs.set(machine, text),
    readLog: async (machine) => world.savedLogs.get(machine),
  };
}

/** Its calls take no time and draw no fault of their own, so that a seed's history does not depend on what is told. */
export function journalOf(world, actor) {
  const reach = async () => {
    if (actor.isDead) await NEVER();
    if (world.clock.now() >= Math.max(world.faults.storageDownUntil, actor.cutOffUntil) && !world.faults.refusesJournal)
      return;
    world.isJournalInDoubt = true;
    throw Object.assign(new Error("read ECONNRESET"), { code: "ECONNRESET" });
  };
  return {
    append: (run, lines) => reach().then(() => void world.journal.set(run, (world.journal.get(run) ?? "") + lines)),
    list: () => reach().then(() => [...world.journal.keys()].reverse()),
    read: (run, offset = 0) => reach().then(() => Buffer.from(world.journal.get(run) ?? "").subarray(offset)),
  };
}

export function snapshotsOf(world) {
  return {
    async save(snapshot, content) {
      const [database, chunks] = [databaseOf(world), []];
      for await (const chunk of content) chunks.push(chunk);
      world.snapshots.set(snapshot.name, {
        snapshot,
        database,
        chunks: chunks.slice(world.faults.damagesSnapshots ? 1 : 0),
      });
    },
    list: async () => [...world.snapshots.values()].map(({ snapshot }) => ({ ...snapshot, bytes: 1 })),
    read: async (name) => world.snapshots.get(name).chunks,
    containerSasUrl: async () => "https://storage.example.com/snapshots?sig=secret",
    sasUrlOf: async (name) => `https://storage.example.com/${name}?sig=secret`,
  };
}
