import assert from "node:assert/strict";
import { createPrivateKey, sign, verify, X509Certificate } from "node:crypto";
import { test } from "node:test";
import { LEASE_DURATION } from "../../../hooks/clients/azure/record-store";
import { LockLost, withLock } from "../../../hooks/common/lock";
import { makeKeys } from "../../../hooks/common/pki";
import { STEPS } from "../../../hooks/steps";
import { registerOwner, tearDown } from "../../../hooks/steps/teardown";
import { describeFailure } from "../../../hooks/support/failure";
import { planToStore } from "../../../model/rules/review";
import { HOOK_VARIABLES } from "../../../model/stored/hook-protocol";
import { MINUTE } from "../../../model/util/time";
import { Case, OLD } from "../../simulation/case";
import { NOW } from "../../support/model";
import { reviewOf } from "../../support/review";

const invoke = (step, { context }, variables = {}) =>
  STEPS[step]({ context, variable: (name, ifUnset) => variables[name] ?? ifUnset });
const aClaim = (id, release = "always") => ({ id, purpose: `run ${id}`, release });

test("no new keys are made for an initialized cluster", async () => {
  await assert.rejects(invoke("pki", new Case()), { kind: "keys-missing" });
});

test("a second stack with the same cluster name is told to set clusterName, and not to import the other's state", async () => {
  const refusalsOf = async (owner) => {
    const [world, stack] = [new Case(), "organization/second/prod"];
    const { change, review } = reviewOf();
    world.record.run.plan = planToStore({ ...change, stack: owner }, review, {});
    const intent = JSON.stringify({ stack, inState: { machines: {} } });
    return [
      await invoke("pki", world, { [HOOK_VARIABLES.stack]: stack }).catch(describeFailure),
      JSON.parse(await invoke("observe", world, { [HOOK_VARIABLES.intent]: intent })).message,
    ];
  };
  for (const refusal of await refusalsOf("organization/first/prod")) {
    assert.match(refusal, /^keys-missing: .*belongs to the stack organization\/first\/prod\..* Set baton:clusterName/);
    assert.doesNotMatch(refusal, /import/);
  }
  // An earlier release stored no name, and another backend may have a stack of the same.
  for (const refusal of [...(await refusalsOf(undefined)), ...(await refusalsOf("organization/second/prod"))])
    assert.match(refusal, /If another project .* set baton:clusterName.* Only if this stack .*run baton adopt/);
});

test("a missing cluster state blob beside control plane nodes is an error, never an unbuilt cluster", async () => {
  const world = new Case();
  world.record = undefined;
  await assert.rejects(invoke("pki", world), { kind: "record-missing" });
  await assert.rejects(registerOwner(world.context, "203.0.113.10"), { kind: "record-missing" });
  assert.match(
    JSON.parse(await invoke("observe", world, { [HOOK_VARIABLES.intent]: "{}" })).message,
    /^record-missing/,
  );
  assert.deepEqual([world.record, world.log], [undefined, []]);
});

test("a pool gets no new scale set name before the control plane is ready", async () => {
  const world = new Case(OLD);
  const { id } = await world.begin();
  const variables = { [HOOK_VARIABLES.slot]: "pool-apps", [HOOK_VARIABLES.planId]: id };
  await assert.rejects(invoke("generation", world, variables), {
    kind: "out-of-order",
    message: /^The control plane check/,
  });
});

test("only the latest owner's teardown deletes anything", async () => {
  const world = new Case();
  const owner = await registerOwner(world.context, "203.0.113.10");
  await assert.rejects(tearDown(world.context, "owner"), { kind: "not-owner" });
  assert.deepEqual([world.log, world.record.founded], [[], true]);
  await tearDown(world.context, owner);
  assert.deepEqual([world.vms.size, world.scaleSets.size, world.record.founded], [0, 0, false]);
});

test("a second run is told who holds the lock", async () => {
  const { context, clock } = new Case();
  const first = withLock(context, aClaim("one"), () => clock.sleep(MINUTE));
  const second = withLock(context, aClaim("two"), () => assert.fail("it ran"));
  await assert.rejects(second, { kind: "locked", message: /run one \(process 1 on laptop/ });
  await first;
});

test("a killed run's lease is taken once it lapses", async () => {
  const { context, clock } = new Case();
  await context.store.lock("one", "a killed run");
  assert.ok((await withLock(context, aClaim("two"), async () => clock.now())) >= NOW + LEASE_DURATION);
});

test("a run that loses the lock stops waiting for its work, and leaves the lock alone", async () => {
  const world = new Case();
  const running = withLock(world.context, aClaim("one"), async () => {
    world.lease = { id: "two", holder: "the other run", until: Infinity };
    await world.clock.sleep(MINUTE);
  });
  await assert.rejects(running, LockLost);
  assert.equal(world.lease.id, "two");
});

test("a hook keeps the lock for the next, unless it fails", async () => {
  const world = new Case();
  await withLock(world.context, aClaim("one", "on-failure"), async () => undefined);
  assert.equal(world.lease.id, "one");
  await assert.rejects(withLock(world.context, aClaim("one", "on-failure"), () => Promise.reject(new Error("no"))));
  assert.equal(world.lease, undefined);
});

test("new keys match their certificates, and each client is trusted by its own CA alone", async () => {
  const keys = await makeKeys(NOW);
  const cas = [...keys.clusterCas, ...keys.etcdCas, ...keys.frontProxyCas];
  const read = ({ certificate }) => new X509Certificate(certificate);
  for (const pair of [...cas, keys.hooksClient, keys.hooksEtcdClient]) {
    assert.ok(read(pair).checkPrivateKey(createPrivateKey(pair.key)));
    assert.equal(read(pair).ca, cas.includes(pair));
    assert.ok(Date.parse(read(pair).validFrom) < NOW && NOW < Date.parse(read(pair).validTo));
  }
  const trusts = (client) => cas.map((ca) => read(client).verify(read(ca).publicKey));
  assert.deepEqual(trusts(keys.hooksClient), [true, false, false]);
  assert.deepEqual(trusts(keys.hooksEtcdClient), [false, true, false]);
  const [[{ key, publicKey }], data] = [keys.serviceAccountKeys, Buffer.from("token")];
  assert.ok(verify("sha256", data, publicKey, sign("sha256", data, key)));
});
