import assert from "node:assert/strict";
import { test } from "node:test";
import fc from "fast-check";
import { extraAtPeak } from "../../../model/impact/peak-usage";
import { decideRollout, machinesIn } from "../../../model/update/rollout-step";
import { aPool, check, withPool } from "../../support/model";
import { aChange } from "../../support/review";

const coresOf = (size) => Number(/\d+/.exec(size)?.[0] ?? 0);
const pool = fc.record({
  count: fc.integer({ min: 1, max: 12 }),
  vmSize: fc.constantFrom("Standard_D2ds_v5", "Standard_D8ds_v5"),
});

test("no order of boots and deletes takes a roll above the peak that was foretold", () => {
  const dice = fc.infiniteStream(fc.nat());
  check(
    fc.property(pool, pool, fc.integer({ min: 1, max: 5 }), dice, (from, to, maxSurge, throws) => {
      const change = aChange({
        from: withPool(from),
        to: withPool({ ...to, osDiskSizeGB: 64, upgradeSettings: { maxSurge } }),
      });
      let members = Array.from({ length: from.count }, (_, index) => ({
        name: `old-${index}`,
        current: false,
        usable: true,
        leaving: false,
      }));
      for (let made = 0; ;) {
        const step = decideRollout({
          count: to.count,
          surge: machinesIn(maxSurge, to.count),
          members,
          ordered: 0,
          canaryPassed: true,
        });
        if (step.done) return;
        for (let index = 0; index < step.grow; index++)
          members.push({ name: `new-${made++}`, current: true, usable: false, leaving: false });
        for (const member of members) member.leaving ||= step.drainAndDelete.includes(member.name);
        const held = members.reduce((cores, { current }) => cores + coresOf((current ? to : from).vmSize), 0);
        assert.ok(held - from.count * coresOf(from.vmSize) <= extraAtPeak(change, coresOf));
        const busy = members.filter(({ usable, leaving }) => leaving || !usable);
        const next = busy[throws.next().value % busy.length];
        next.usable = true;
        members = members.filter((member) => member !== next || !next.leaving);
      }
    }),
  );
});

test("pools side by side add up, and those in turn do not", () => {
  const nodePools = { apps: aPool({ count: 6 }), web: aPool({ count: 9 }) };
  assert.equal(
    extraAtPeak(aChange({ from: { nodePools } }), () => 1),
    5,
  );
  assert.equal(
    extraAtPeak(aChange({ from: { nodePools, poolOrder: ["apps"] } }), () => 1),
    3,
  );
});

test("larger control plane nodes pile up on their way", () => {
  assert.equal(extraAtPeak(aChange({ to: { controlPlane: { vmSize: "Standard_D8ds_v5" } } }), coresOf), 16);
});
