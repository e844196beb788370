import assert from "node:assert/strict";
import { test } from "node:test";
import fc from "fast-check";
import { WriteBudget } from "../../../model/azure/write-budget";

test("writes that keep to the allowance never empty Azure's bucket of 12, which gains 4 a minute", () => {
  const pause = fc.oneof(fc.constant(0), fc.nat(5000), fc.nat(200_000));
  const tries = fc.array(fc.tuple(pause, fc.constantFrom(0.001, 0.1, 0.5, 1)), { maxLength: 300, size: "max" });
  const property = fc.property(tries, (wanted) => {
    const budget = new WriteBudget();
    let [now, tokens] = [0, 12];
    for (const [wait, share] of wanted) {
      [now, tokens] = [now + wait, Math.min(12, tokens + wait / 15_000)];
      if (!budget.allows(now, share)) continue;
      budget.spend(now);
      assert.ok(--tokens > 0.99, `${tokens} left`);
    }
  });
  fc.assert(property, { seed: Number(process.env.SEED ?? 1) });
});

test("a small pool's few writes hardly wait", () => {
  const budget = new WriteBudget();
  for (const now of [0, 1000, 2000]) {
    assert.ok(budget.allows(now, 1 / 5));
    budget.spend(now);
  }
});

test("as the allowance runs down a small request waits, and the last one does not", () => {
  const budget = new WriteBudget();
  for (let spent = 0; spent < 8; spent++) budget.spend(0);
  assert.deepEqual([budget.allows(1000, 0.1), budget.allows(1000, 1), budget.allows(15_000, 0.1)], [false, true, true]);
});
