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
    baton: (...args) =>
      spawnSync(process.execPath, [compiledFile("cli/main.js"), ...args], { cwd, encoding: "utf8", env: { PATH: "" } }),
    read: (name) => readFileSync(join(cwd, name), "utf8"),
    write: (name, text) => writeFileSync(join(cwd, name), text),
    list: () => readdirSync(cwd),
  };
}

test("init writes a stack that passes, and a pipeline for it, and adds to .gitignore", (t) => {
  const { baton, read } = inFolder(t, { ".gitignore": "mine\nnode_modules/" });
  assert.equal(baton("init", "--stack", "prod-weu", "--pipeline", "azure").status, 0);
  assert.equal(baton("check", "Pulumi.prod-weu.yaml").status, 0);
  assert.match(read("azure-pipelines.yaml"), /default: \["prod-weu"\]/);
  assert.equal(read(".gitignore"), "mine\nnode_modules/\nkubeconfig\nPulumi.sandbox.yaml\n");
});

test("init writes nothing beside a file of its own names, or for a name that no cluster can have", (t) => {
  const { baton, read, list } = inFolder(t, { "index.ts": "mine" });
  assert.match(baton("init").stderr, /file-exists: This folder already has index\.ts/);
  assert.match(baton("init", "--stack", "../x").stderr, /--stack is "\.\.\/x", but/);
  assert.deepEqual([list(), read("index.ts")], [["index.ts"], "mine"]);
});

for (const [kind, path] of Object.entries({ github: ".github/workflows/cluster.yaml", azure: "azure-pipelines.yaml" }))
  test(`init adds a stack to a project, last in the order of its ${kind} pipeline`, (t) => {
    const { baton, read, write } = inFolder(t);
    baton("init", "--pipeline", kind);
    write(
      "Pulumi.dev.yaml",
      read("Pulumi.dev.yaml")
        .replace("westeurope", "uksouth")
        .replace(/"1\.\d+\.\d+"/, '"1.35.8"'),
    );
    write(
      "Pulumi.yaml",
      `${read("Pulumi.yaml")}config:\n  baton:nodePools:\n    value: { shared: { vmSize: Standard_D4ds_v5, count: 2 } }\n`,
    );
    const before = `\uFEFF${read(path).replaceAll("\n", "\r\n")}`;
    write(path, before);
    baton("init", "--stack", "staging");
    assert.match(baton("init", "--stack", "prod").stdout, /promotes in this order: dev, staging, prod/);
    assert.equal(
      read(path),
      before.replace('"dev"', kind === "github" ? '"dev staging prod"' : '"dev", "staging", "prod"'),
    );
    assert.match(read("Pulumi.prod.yaml"), /uksouth[^]*clusterName: "prod"[^]*"1\.35\.8"/);
    assert.doesNotMatch(read("Pulumi.prod.yaml"), /nodePools/);
    assert.equal(baton("check", "Pulumi.prod.yaml").status, 0);
    assert.match(baton("init", "--stack", "prod").stderr, /file-exists: This folder already has Pulumi.prod.yaml/);
  });

test("init adds a stack beside a pipeline of the user's own, and refuses the name of another stack's cluster", (t) => {
  const files = {
    "Pulumi.yaml": "name: a\nruntime: nodejs\n",
    "Pulumi.old.yaml": "config:\n  baton:clusterName: prod\n",
    "azure-pipelines.yaml": "steps: []\n",
  };
  const { baton, read } = inFolder(t, files);
  assert.match(baton("init", "--stack", "prod").stderr, /The stack old has a cluster named prod/);
  assert.match(baton("init", "--stack", "dev").stdout, /has no list of stacks/);
  assert.equal(read("azure-pipelines.yaml"), "steps: []\n");
});

test("status --all has a row for each stack, though none can be reached", (t) => {
  const { baton } = inFolder(t, {
    "Pulumi.yaml": "name: a\n",
    "Pulumi.b.yaml": "[",
    "Pulumi.a.yaml": "",
    "Pulumi.sandbox.yaml": "",
  });
  const { status, stdout } = baton("status", "--all");
  assert.equal(status, 1);
  assert.match(stdout, /^Stack .*\na +unreachable +The pulumi command is not.*\nb +unreachable .*\n$/);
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
