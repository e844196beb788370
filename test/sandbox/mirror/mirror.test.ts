import assert from "node:assert/strict";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, test } from "node:test";
import { sha256 } from "../../../sandbox/mirror/archive";
import { Downloads } from "../../../sandbox/mirror/downloads";
import { Registry } from "../../../sandbox/mirror/registry";

const folder = mkdtempSync(join(tmpdir(), "baton-mirror-"));
after(() => rmSync(folder, { recursive: true }));
const downloads = new Downloads(["1.33.4"], folder);
for (const program of ["etcd", "etcdutl"]) writeFileSync(join(folder, program), "program");
const registry = new Registry({ kubernetes: ["1.33.4"], etcd: { "3.5.36": folder } }, { "bin/sh": "shell" }, folder);

const kubelet = (version: string): string => `dl.k8s.io/release/v${version}/bin/linux/amd64/kubelet`;
const containerd = (version: string): string =>
  `github.com/containerd/containerd/releases/download/v${version}/containerd-${version}-linux-amd64.tar.gz`;

test("each download matches its checksum file, in its project's format", async () => {
  const digestOf = async (location: string): Promise<string> => sha256((await downloads.find(location)) ?? "");
  assert.equal(await downloads.find(`${kubelet("1.33.4")}.sha256`), await digestOf(kubelet("1.33.4")));

  const line = `${await digestOf(containerd("2.3.4"))}  containerd-2.3.4-linux-amd64.tar.gz\n`;
  assert.equal(await downloads.find(`${containerd("2.3.4")}.sha256sum`), line);

  const runc = "github.com/opencontainers/runc/releases/download/v1.3.0/runc";
  const lines = String(await downloads.find(`${runc}.sha256sum`)).split("\n");
  assert.ok(lines.includes(`${await digestOf(`${runc}.amd64`)}  runc.amd64`));
});

test("a release that does not exist is not served", async () => {
  for (const location of [kubelet("1.33.5"), containerd("2.1.50"), containerd("1.6.20"), "github.com/"]) {
    assert.equal(await downloads.find(location), undefined, location);
  }
});

test("every part of an image can be pulled by its digest", async () => {
  const manifest = await registry.find("registry.k8s.io", "/v2/etcd/manifests/3.5.36-0");
  const { config, layers } = JSON.parse(String(manifest?.content));
  assert.equal(layers.length, 2);
  for (const { digest, size } of [config, ...layers]) {
    const blob = await registry.find("registry.k8s.io", `/v2/etcd/blobs/${digest}`);
    assert.deepEqual([`sha256:${sha256(blob?.content ?? "")}`, blob?.content.length], [digest, size]);
  }
});

test("a wrong image name, tag or registry is not found", async () => {
  for (const [host, name, tag] of [
    ["registry.k8s.io", "etcd", "3.5.36"],
    ["registry.k8s.io", "kube-apiserver", "v1.34.3"],
    ["registry.k8s.io", "coredns", "v1.12.0"],
    ["mcr.microsoft.com", "kube-proxy", "v1.33.4"],
  ] as const) {
    assert.equal(await registry.find(host, `/v2/${name}/manifests/${tag}`), undefined, `${host}/${name}:${tag}`);
  }
});
