// Most Linux hosts have cgroup v2. Whichever this one has, the sandbox runs here on a v2 kernel, under QEMU.
import assert from "node:assert/strict";
import { it } from "node:test";
import { runUnderQemu } from "../support/cgroup-v2/qemu";

it("builds a cluster and replaces a machine on a cgroup v2 host", async (t) => {
  const output = await runUnderQemu("test/support/cgroup-v2/in-guest.ts");
  // The console begins that line with escape codes.
  const [, kernel] = /kernel (\S+), with cgroup v2$/m.exec(output) ?? assert.fail(output);
  t.diagnostic(`kernel ${kernel}`);
  assert.match(output, /^apps-\S+ was replaced by apps-\S+$/m);
  assert.match(output, /^exit status 0$/m);
});
