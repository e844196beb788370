import assert from "node:assert/strict";
import { test } from "node:test";
import fc from "fast-check";
import { WriteBudget } from "../../../model/azure/write-budget";

test("writes that keep to the allowance never empty Azure's bucket of 12, which gains 4 a minute", () => {
  const pauses = fc.array(fc.oneof(fc.constant(0), fc.nat(200_000)), { maxLength: 300, size: "max" });
  const property = fc.property(pauses, (wanted) => {
    const budget = new WriteBudget();
    let [now, tokens] = [0, 12];
    for (const pause of wanted) {
      const next = Math.max(now + pause, budget.nextAt);
      tokens = Math.min(12, tokens + (next - now) / 15_000) - 1;
      budget.spend((now = next));
      assert.ok(tokens > 1.99, `${tokens} left`);
    }
  });
  fc.assert(property, { seed: Number(process.env.SEED ?? 1) });
});

test("a small pool's few writes hardly wait", () => {
  const budget = new WriteBudget();
  for (const now of [0, 1000, 2000]) {
    assert.ok(budget.nextAt <= now);
    budget.spend(now);
  }
});
