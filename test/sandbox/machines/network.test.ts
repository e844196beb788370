import assert from "node:assert/strict";
import { test } from "node:test";
import { cgroupFolders } from "../../../sandbox/machines/cgroups";
import { loadBalancerTables, linkOf } from "../../../sandbox/machines/network";
import { answerQuery } from "../../../sandbox/servers/dns";

test("a machine's gateway is its subnet's first address", () => {
  assert.deepEqual(linkOf({ hostName: "a", address: "10.20.17.4", subnet: "10.20.16.0/20" }), {
    mac: "02:01:0a:14:11:04",
    addressWithLength: "10.20.17.4/20",
    gateway: "10.20.16.1",
  });
});

test("each backend gets an equal share, and the last takes the rest", () => {
  const backendAddresses = ["10.0.0.4", "10.0.0.5", "10.0.0.6"];
  const tables = loadBalancerTables([
    { frontendAddress: "10.0.0.9", frontendPort: 443, backendPort: 6443, backendAddresses },
  ]);
  const shares = [...tables.matchAll(/(?:--probability (\S+) )?-j DNAT --to-destination (\S+)/g)];
  assert.deepEqual(
    shares.map(([, share, backend]) => `${backend} ${share ?? "rest"}`),
    ["10.0.0.4:6443 0.33333", "10.0.0.5:6443 0.50000", "10.0.0.6:6443 rest"],
  );
});

test("cgroups are found on v1 and on v2", () => {
  assert.deepEqual(cgroupFolders("3:name=systemd:/a\n2:cpu,cpuacct:/\n0::/b\n", false), [
    "/sys/fs/cgroup/systemd/a",
    "/sys/fs/cgroup/cpu,cpuacct/",
    "/sys/fs/cgroup/unified/b",
  ]);
  assert.deepEqual(cgroupFolders("1:net_cls:/\n0::/user.slice\n", true), ["/sys/fs/cgroup/user.slice"]);
});

test("only the served names resolve", () => {
  const ask = (name: string): Buffer | undefined => {
    const labels = name.split(".").map((label) => Buffer.from([label.length, ...Buffer.from(label)]));
    return answerQuery(Buffer.concat([Buffer.alloc(12), ...labels, Buffer.from([0, 0, 1, 0, 1])]));
  };
  assert.equal(ask("keys.vault.azure.net")?.subarray(-4).join("."), "192.0.2.1");
  assert.equal(ask("Account.blob.core.windows.net")?.subarray(-4).join("."), "192.0.2.1");
  assert.equal((ask("example.com")?.readUInt16BE(2) ?? 0) & 0xf, 3);
  assert.equal(answerQuery(Buffer.alloc(5)), undefined);
});
