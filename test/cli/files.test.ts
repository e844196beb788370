import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, test } from "node:test";
import { checkStackFile } from "../../model/commands/check";
import { StackFile } from "../../model/config/stack-file";
import { errorsIn } from "../../model/util/finding";
import { compiledFile, PACKAGE_ROOT } from "../../sandbox/support/paths";

const folder = mkdtempSync(join(tmpdir(), "baton-test-"));
const file = join(folder, "Pulumi.prod.yaml");
const DEV = readFileSync(join(PACKAGE_ROOT, "Pulumi.dev.yaml"), "utf8");
const baton = (...args) =>
  spawnSync(process.execPath, [compiledFile("cli/main.js"), ...args], {
    cwd: folder,
    encoding: "utf8",
    env: { PATH: "" },
  });
after(() => rmSync(folder, { recursive: true }));

test("check prints JSON and exits 1 for a file that is missing or too large", () => {
  writeFileSync(file, `${DEV}#${"x".repeat(1e6)}`);
  const results = ["nothing.yaml", file].map((path) => baton("check", path, "--json"));
  assert.deepEqual(
    results.map(({ status, stdout }) => [status, JSON.parse(stdout).findings[0].rule]),
    [
      [1, "no-file"],
      [1, "too-large"],
    ],
  );
});

test("bump keeps the file's encoding", () => {
  const encoded = (text) => Buffer.from(`\uFEFF${text}`, "utf16le");
  writeFileSync(file, encoded(DEV));
  assert.equal(baton("bump", "minor").status, 0);
  assert.deepEqual(readFileSync(file), encoded(DEV.replace("1.35.9", "1.36.6")));
});

test("bump leaves a file alone when the step is illegal", () => {
  const text = `${DEV}      kubernetesVersion: "1.32.13"\n`;
  writeFileSync(file, text);
  const { status, stderr } = baton("bump", "minor", "-s", "prod");
  assert.deepEqual([status, readFileSync(file, "utf8")], [1, text]);
  assert.match(stderr, /version-skew[^]*Nothing was changed/);
});

test("every stack file in the project and its docs passes", () => {
  const pages = readdirSync(join(PACKAGE_ROOT, "docs")).map((name) =>
    readFileSync(join(PACKAGE_ROOT, "docs", name), "utf8"),
  );
  const examples = [...pages.join("\n").matchAll(/```yaml\n(config:[^]*?)```/g)].map(([, text]) => text);
  assert.ok(examples.length > 0);
  for (const text of [DEV, readFileSync(join(PACKAGE_ROOT, "sandbox/runs/demo/stack.yaml"), "utf8"), ...examples]) {
    assert.deepEqual(errorsIn(checkStackFile({ file: new StackFile(text), stackName: "dev", now: Date.now() })), []);
  }
});
