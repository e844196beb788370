// Shows that the simulation can fail: each test takes one check out of the guard, or puts an old bug back.
import assert from "node:assert/strict";
import { test } from "node:test";
import { PLANTS } from "../simulation/plants";
import { simulate } from "../support/simulate";

for (const name of Object.keys(PLANTS)) {
  test(`the simulation finds ${name}`, (t) => {
    const { status, stdout } = simulate(
      "--histories",
      "2000",
      "--plant",
      name,
      ...["timer", "keys"].filter((kind) => name.startsWith(`${kind}-`)).map((kind) => `--${kind}`),
    );
    const [found] = /^Seed \d+ breaks a promise\. (?!crash).*/m.exec(stdout) ?? [];
    assert.ok(status === 1 && found, stdout.slice(-2000));
    t.diagnostic(found);
  });
}
