// The half of machine.scenario.ts that must run in the router. A failed assertion ends it with status 1.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { NamespaceHardware } from "../../../sandbox/machines";
import { startMirror } from "../../../sandbox/mirror";
import { startDns } from "../../../sandbox/servers/dns";
import { serveSites } from "../../../sandbox/servers/https";
import type { Machine } from "../../../sandbox/support/hardware";
import { Layout } from "../../../sandbox/support/layout";
import type { Toolchain } from "../../../sandbox/toolchain";

const SUBNET = "10.20.0.0/24";
const INTERNAL = "10.20.0.10";
const PUBLIC = "198.51.100.7";
const CURL_TIMED_OUT = "28";

async function shell(machine: Machine, script: string): Promise<string> {
  const result = await machine.runScript(script, { environment: {}, signal: AbortSignal.timeout(30_000) });
  assert.equal(result.exitCode, 0, result.stderr);
  return result.stdout.trim();
}

const get = (machine: Machine, address: string): Promise<string> =>
  shell(machine, `curl -s --connect-timeout 2 http://${address}/hostname || echo $?`);

async function checkScripts(machine: Machine): Promise<void> {
  const options = { environment: { SECRET: "it's\n$two" }, signal: AbortSignal.timeout(30_000) };
  const result = await machine.runScript('printf %s "$SECRET"; hostname >&2; exit 3', options);
  assert.deepEqual(result, { exitCode: 3, stdout: "it's\n$two", stderr: "server\n" });

  const aborted = await machine.runScript("sleep 600", { environment: {}, signal: AbortSignal.timeout(300) });
  assert.notEqual(aborted.exitCode, 0);
  assert.equal(await shell(machine, "pgrep -cx sleep || true"), "0");

  const download = "curl -fsS https://dl.k8s.io/release/v1.33.4/bin/linux/amd64/kubeadm -o /root/kubeadm";
  assert.equal(await shell(machine, `${download} && sh /root/kubeadm version -o short`), "v1.33.4");
  assert.equal(await shell(machine, "test -w /proc/sys/kernel/pid_max || echo read-only"), "read-only");
}

async function checkWiring(hardware: NamespaceHardware, server: Machine, client: Machine): Promise<void> {
  await shell(server, "ip address add 100.64.0.1/32 dev lo; /usr/lib/sandbox/busybox httpd -p 8080 -h /etc");
  const rules = (backendAddresses: string[]) =>
    [INTERNAL, PUBLIC].map((frontendAddress) => ({
      frontendAddress,
      frontendPort: 80,
      backendPort: 8080,
      backendAddresses,
    }));
  const routes = [{ prefix: "100.64.0.0/24", nextHopAddress: "10.20.0.4" }];

  await hardware.applyWiring({ loadBalancerRules: rules(["10.20.0.4"]), routes });
  for (const address of [INTERNAL, PUBLIC, "100.64.0.1:8080"]) assert.equal(await get(client, address), "server");
  assert.equal(await (await fetch(`http://${PUBLIC}/hostname`)).text(), "server\n");
  assert.equal(await get(server, PUBLIC), "server");
  assert.equal(await get(server, INTERNAL), CURL_TIMED_OUT, "a backend cannot reach its own internal load balancer");

  await hardware.applyWiring({ loadBalancerRules: rules([]), routes: [] });
  assert.equal(await get(client, INTERNAL), CURL_TIMED_OUT);
  assert.notEqual(await get(client, "100.64.0.1:8080"), "server");
}

async function checkPower(server: Machine, client: Machine): Promise<void> {
  const cutShort = assert.rejects(shell(server, "sleep 600"), /went off/);
  await shell(server, "echo kept >/root/file");
  await server.powerOff();
  await cutShort;
  await assert.rejects(shell(server, "true"), /is off/);
  assert.equal(await get(client, "10.20.0.4:8080"), CURL_TIMED_OUT);
  await server.powerOn();
  assert.equal(await shell(server, "cat /root/file"), "kept");
}

async function main(): Promise<void> {
  const layout = new Layout(process.cwd());
  const toolchain: Toolchain = JSON.parse(readFileSync(layout.toolchainFile, "utf8"));
  await startDns();
  await serveSites(layout, [await startMirror(layout, toolchain)]);
  const hardware = new NamespaceHardware(layout, toolchain.baseImage);
  const [server, client] = await Promise.all([
    hardware.createMachine({ hostName: "server", address: "10.20.0.4", subnet: SUBNET }),
    hardware.createMachine({ hostName: "client", address: "10.20.1.4", subnet: "10.20.1.0/24" }),
  ]);

  await checkScripts(server);
  await checkWiring(hardware, server, client);
  await checkPower(server, client);

  await server.destroy();
  await server.destroy();
  const successor = await hardware.createMachine({ hostName: "successor", address: "10.20.0.4", subnet: SUBNET });
  await shell(successor, "test ! -e /root/file && /usr/lib/sandbox/busybox httpd -p 8080 -h /etc");
  assert.equal(await get(client, "10.20.0.4:8080"), "successor");
}

void main().then(() => process.exit(0));
