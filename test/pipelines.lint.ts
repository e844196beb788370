import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { test } from "node:test";
import { ensureLinter } from "../sandbox/toolchain/linters";

test("the GitHub Actions example passes actionlint", async () => {
  const args = [`-shellcheck=${await ensureLinter("shellcheck")}`, "examples/pipelines/github-actions.yaml"];
  const { status, stdout, stderr } = spawnSync(await ensureLinter("actionlint"), args, { encoding: "utf8" });
  assert.equal(status, 0, stdout + stderr);
});
