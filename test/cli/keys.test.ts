// Rotations and lost states, in the simulation's world and under its checkers.
import assert from "node:assert/strict";
import { MINUTE } from "../../model/util/time";
import { keysOn } from "../simulation/keys";
import { loseStateAndAdopt, WINDOWS } from "../simulation/timer";
import { story } from "../support/story";

const rotate = (operator, keyRotation) => operator.edit((file) => (file.keyRotation = keyRotation));
const namesIn = (world) => world.machines().map(({ name }) => name);
async function upgrade(operator, status, options = {}) {
  const outcome = await operator.upgrade(0, options);
  assert.equal(outcome.status, status, outcome.output);
  return outcome.output;
}

story("a new service account key waits for the pods' tokens, and moves no pod", async ({ world, operator, did }) => {
  const startedAt = world.clock.now();
  rotate(operator, { serviceAccountKey: "a" });
  await upgrade(operator, 0);
  assert.deepEqual([did("create master").length, did("create apps"), did("evict web")], [9, [], []]);
  assert.ok(world.clock.now() - startedAt > 51 * MINUTE);
});

story("a pod with a long-lived token stops it, until that pod is restarted", async ({ world, operator }) => {
  const pod = [...world.pods.values()].find(({ name }) => name.startsWith("web"));
  pod.tokenLifetime = 12 * 60 * MINUTE;
  rotate(operator, { serviceAccountKey: "a" });
  assert.match(await upgrade(operator, 1), /old-tokens[^]*The pods of shop\/web may hold tokens/);
  assert.ok([...world.vms.values()].every((vm) => keysOn(vm).tokens.length === 2));
  pod.createdAt = world.clock.now();
  await upgrade(operator, 0);
});

story("with the CAs, the pools' rolls make that wait needless", async ({ world, operator }) => {
  const startedAt = world.clock.now();
  rotate(operator, { serviceAccountKey: "a", certificateAuthority: "a" });
  await upgrade(operator, 0);
  assert.ok(world.clock.now() - startedAt < 48 * MINUTE);
});

story("the kubeconfig is revoked while the other keys wait for a window", async ({ world, operator }) => {
  const names = namesIn(world);
  operator.edit((file) =>
    Object.assign(file, { maintenanceWindows: WINDOWS, keyRotation: { kubeconfig: "a", encryptionKey: "a" } }),
  );
  await upgrade(operator, 3);
  const { subjects } = world.objects.get("/apis/rbac.authorization.k8s.io/v1/clusterrolebindings/baton:kubeconfig");
  assert.match(subjects.map(({ name }) => name).join(), /^baton:kubeconfig:[0-9a-f]{10}$/);
  assert.deepEqual(namesIn(world), names);
});

story("a snapshot from two rotations ago restores, and leaves no old key", async ({ world, operator, act }) => {
  await act("snapshot");
  const [name] = world.snapshots.keys();
  for (const encryptionKey of ["a", "b"]) {
    rotate(operator, { encryptionKey });
    await upgrade(operator, 0);
  }
  assert.ok((await operator.restore(0, name)).succeeded);
  assert.deepEqual(new Set([...world.vms.values()].flatMap((vm) => keysOn(vm).secrets)), world.encryptedWith);
  assert.equal(world.encryptedWith.size, 1);
});

story("a state from before a rotation is refused, and is rebuilt half way through it", async ({ world, operator }) => {
  const before = operator.stack.copyOfState();
  rotate(operator, { certificateAuthority: "a", encryptionKey: "a" });
  await upgrade(operator, 3, { oneStage: true });
  const names = namesIn(world);
  operator.stack.import(before);
  assert.match(await upgrade(operator, 1), /keys-outdated/);
  assert.ok((await loseStateAndAdopt(operator)).succeeded);
  assert.deepEqual(namesIn(world), names);
  await upgrade(operator, 0);
});

story("an adoption that a pause refuses has left enough to clear the pause", async ({ operator, act }) => {
  await act("pause");
  assert.match((await loseStateAndAdopt(operator)).output, /baton pause --clear/);
  assert.ok((await act("clear the pause")).succeeded);
  assert.ok((await operator.adopt()).succeeded);
});
