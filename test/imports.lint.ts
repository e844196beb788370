// Shows that the import check can fail: each case is a small tree with one planted mistake.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { mkdirSync, mkdtempSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { test } from "node:test";

const importing = (path) => `import type { T as Other } from "${path}";\nexport type T = Other[];\n`;
const LEAF = "export type T = string;\n";

const CASES = [
  ["no import cycle", { "model/spec/a.ts": importing("./b"), "model/spec/b.ts": importing("./a") }],
  [
    "model/util/ imports only the folders before it",
    { "model/util/a.ts": importing("../spec/b"), "model/spec/b.ts": LEAF },
  ],
  [
    "each folder of hooks/ is listed in ORDER",
    { "hooks/new/a.ts": importing("../support/b"), "hooks/support/b.ts": LEAF },
  ],
  ["cli/ imports only", { "cli/a.ts": importing("../sandbox/support/b"), "sandbox/support/b.ts": LEAF }],
  ["the model does no I/O", { "model/util/a.ts": 'import "node:fs";\n' }],
  ["only the program's side uses Pulumi", { "hooks/support/a.ts": 'import "@pulumi/pulumi";\n' }],
];

for (const [rule, files] of CASES) {
  test(`the import check fails on a breach of: ${rule}`, (t) => {
    const cwd = mkdtempSync(join(tmpdir(), "baton-imports-"));
    t.after(() => rmSync(cwd, { recursive: true }));
    symlinkSync(resolve("node_modules"), join(cwd, "node_modules"));
    for (const [path, text] of Object.entries(files)) {
      mkdirSync(dirname(join(cwd, path)), { recursive: true });
      writeFileSync(join(cwd, path), text);
    }
    const args = ["--config", resolve(".dependency-cruiser.cjs"), ...Object.keys(files)];
    const { status, stdout } = spawnSync(resolve("node_modules/.bin/depcruise"), args, { cwd, encoding: "utf8" });
    assert.ok(stdout.includes(`error ${rule}`), stdout);
    assert.equal(status, 1);
  });
}
