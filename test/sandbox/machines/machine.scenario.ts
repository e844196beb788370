import assert from "node:assert/strict";
import { once } from "node:events";
import { existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test, type TestContext } from "node:test";
import { pathToFileURL } from "node:url";
import { removeRouter, routerPid, startRouter } from "../../../sandbox/machines/router";
import { writeCertificates } from "../../../sandbox/servers/certificates";
import { eventually } from "../../../sandbox/support/concurrency";
import { Layout } from "../../../sandbox/support/layout";
import { collect } from "../../../sandbox/support/processes";
import { ensureToolchain } from "../../../sandbox/toolchain";
import { Sandbox } from "../../../sandbox/workspace/sandbox";

function emptyProject(t: TestContext): string {
  const projectDir = mkdtempSync(join(tmpdir(), "baton-machines-"));
  writeFileSync(join(projectDir, "Pulumi.yaml"), "name: empty\nruntime: nodejs\n");
  writeFileSync(join(projectDir, "Pulumi.dev.yaml"), 'config:\n  baton:kubernetesVersion: "1.33.4"\n');
  t.after(async () => {
    await Sandbox.down(projectDir);
    rmSync(projectDir, { recursive: true });
  });
  return projectDir;
}

test("machines boot, download, route, balance and lose power", async (t) => {
  const toolchain = await ensureToolchain();
  const layout = Layout.ofProject(emptyProject(t));
  mkdirSync(layout.folder, { recursive: true });
  writeFileSync(layout.toolchainFile, JSON.stringify(toolchain));
  await writeCertificates(layout);

  const tsx = pathToFileURL(require.resolve("tsx")).href;
  const router = startRouter(layout, [toolchain.node, "--import", tsx, join(__dirname, "inside-router.ts")]);
  const [exitCode] = await once(router, "exit");
  assert.equal(exitCode, 0, readFileSync(layout.logFile, "utf8"));
  await removeRouter(layout);
});

test("commands run against an empty stack, and a killed sandbox is cleared away", async (t) => {
  const projectDir = emptyProject(t);
  const sandbox = await Sandbox.up({ projectDir });
  await assert.rejects(Sandbox.up({ projectDir }), /already up/);
  assert.equal((await sandbox.exec(["pulumi", "stack", "--show-name"])).stdout, "sandbox\n");
  assert.deepEqual(await sandbox.exec(["sh", "-c", "cat; exit 7"], { stdin: "in" }), {
    exitCode: 7,
    stdout: "in",
    stderr: "",
  });

  const sleeper = sandbox.spawn(["sh", "-c", "echo started; exec sleep 600"]);
  const slept = collect(sleeper);
  await once(sleeper.stdout ?? sleeper, "data");
  const cgroups = readFileSync(sandbox.layout.cgroupsFile, "utf8").trim().split("\n");
  process.kill(routerPid(sandbox.layout) ?? assert.fail("no router"), "SIGKILL");
  await eventually(() => routerPid(sandbox.layout) === undefined, 5000);
  assert.throws(() => Sandbox.attach(projectDir), /has died/);

  await sandbox.down();
  assert.equal((await slept).exitCode, 137);
  assert.deepEqual([...cgroups, sandbox.layout.folder, join(projectDir, "Pulumi.sandbox.yaml")].filter(existsSync), []);
});
