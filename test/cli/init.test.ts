import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import { compiledFile } from "../../sandbox/support/paths";

function inFolder(t, files = {}) {
  const cwd = mkdtempSync(join(tmpdir(), "baton-"));
  t.after(() => rmSync(cwd, { recursive: true }));
  for (const [name, content] of Object.entries(files)) writeFileSync(join(cwd, name), content);
  return {
    baton: (...args) => spawnSync(process.execPath, [compiledFile("cli/main.js"), ...args], { cwd, encoding: "utf8" }),
    read: (name) => readFileSync(join(cwd, name), "utf8"),
    list: () => readdirSync(cwd),
  };
}

test("init writes a stack that passes, and a pipeline for it, and adds to .gitignore", (t) => {
  const { baton, read } = inFolder(t, { ".gitignore": "mine\nnode_modules/" });
  assert.equal(baton("init", "--stack", "prod-weu", "--pipeline", "azure").status, 0);
  assert.equal(baton("check", "Pulumi.prod-weu.yaml").status, 0);
  assert.match(read("azure-pipelines.yaml"), /STACK: "prod-weu"/);
  assert.equal(read(".gitignore"), "mine\nnode_modules/\nkubeconfig\nPulumi.sandbox.yaml\n");
});

test("init writes nothing beside a file of its own names, or for a name that no cluster can have", (t) => {
  const { baton, read, list } = inFolder(t, { "index.ts": "mine" });
  assert.match(baton("init").stderr, /file-exists: This folder already has index\.ts/);
  assert.match(baton("init", "--stack", "../x").stderr, /--stack is "\.\.\/x", but/);
  assert.deepEqual([list(), read("index.ts")], [["index.ts"], "mine"]);
});

test("import reads what PowerShell and Windows editors save", (t) => {
  const model = { properties: { agentPoolProfiles: [{ name: "a", count: 7, vmSize: "Standard_D2_v3", distro: "x" }] } };
  const text = `\uFEFF${JSON.stringify(model, undefined, 2).replaceAll("\n", "\r\n")}`;
  const files = { bom: text, le: Buffer.from(text, "utf16le"), be: Buffer.from(text, "utf16le").swap16() };
  const { baton } = inFolder(t, files);
  for (const name of Object.keys(files)) {
    const { stdout, stderr } = baton("import", name, "--location", "westeurope", "--kubernetes-version", "1.35.9");
    assert.match(stdout, /^config:\n[^]*count: 7/);
    assert.match(stderr, /^left behind: properties\.agentPoolProfiles\[0\]\.distro: /);
  }
});
