// etcd's API as one process sees it, and its database.
import { createHash } from "node:crypto";
import { NOT_SEEN } from "../../model/util/seen";
import { KEYS } from "../support/model";

const DATA = Buffer.from(`all of the cluster's objects, and ${KEYS.clusterCas[0].certificate}`);

export function etcdOf(world, actor) {
  const requireLeaderAt = (master) => {
    if (!world.canAsk(master)) throw new Error(`etcd on ${master} does not answer.`);
  };
  return {
    async members(masters) {
      const answers = ({ name }) => masters.includes(name) && world.canAsk(name);
      if (!world.members.some((member) => answers(member) && !member.isLearner)) return NOT_SEEN;
      const statusOf = ({ name }) => ({
        version: world.vms.get(name).etcdVersion,
        leaderId: world.leader().id,
        errors: world.faults.etcdAlarms ?? [],
        size: world.faults.etcdSize ?? 2 ** 20,
      });
      return world.members.map((member) => ({ ...member, ...(answers(member) && { status: statusOf(member) }) }));
    },
    async snapshot(master, consume) {
      requireLeaderAt(master);
      await consume([DATA, createHash("sha256").update(DATA).digest()]);
    },
    async removeMember({ id }, via) {
      requireLeaderAt(via);
      if (!world.members.some((member) => member.id === id)) throw new Error("etcdserver: member not found");
      await world.act(`remove member ${id}`, actor);
      world.members = world.members.filter((member) => member.id !== id);
      world.reconcile();
    },
    async moveLeadership(leader, toId) {
      requireLeaderAt(leader);
      await world.act(`lead ${toId}`, actor);
      world.leaderId = toId;
    },
  };
}

export function databaseOf({ nodes, pods, objects, addons, applications, newestWriter, encryptedWith }) {
  const controllers = new Map([...applications].map(([name, application]) => [name, { ...application }]));
  return {
    ...structuredClone({ nodes, pods, addons, encryptedWith }),
    objects: new Map(objects),
    applications: controllers,
    newestWriter,
  };
}

/** Without a database, etcd starts empty. */
export function loadDatabase(world, database) {
  const copy = database && databaseOf(database);
  for (const part of ["nodes", "pods", "objects", "applications"]) {
    world[part].clear();
    for (const [key, value] of copy?.[part] ?? []) world[part].set(key, value);
  }
  world.encryptedWith = copy?.encryptedWith ?? new Set();
  Object.assign(world, { addons: copy?.addons ?? {}, newestWriter: copy?.newestWriter, members: [] });
  for (const pod of world.pods.values()) {
    if (pod.nodeName !== undefined && pod.state === "Pending") pod.state = "Running";
    // A kubelet starts it again.
    pod.cas = undefined;
    if (pod.runsToCompletion) Object.assign(pod, { finished: true, ready: false });
  }
}
