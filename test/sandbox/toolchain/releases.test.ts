import assert from "node:assert/strict";
import { once } from "node:events";
import { mkdtempSync, readdirSync, rmSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test, type TestContext } from "node:test";
import { gzipSync } from "node:zlib";
import { sha256, tarball } from "../../../sandbox/mirror/archive";
import { unpackRelease } from "../../../sandbox/toolchain/releases";

const RELEASE = { repository: "acme/tool", tag: "v1", archive: "tool.tar.gz", checksums: "SHA256SUMS", depth: 1 };
const PAGE = "/acme/tool/releases/download/v1/";

/** Serves a release page on loopback, and gives what unpacking it left, or false. */
async function unpack(t: TestContext, page: (archive: Buffer) => Record<string, string | Buffer>) {
  const scratch = mkdtempSync(join(tmpdir(), "baton-release-"));
  const files = page(gzipSync(await tarball({ "tool-v1/tool": "program" }, scratch)));
  const server = createServer((request, response) => {
    const body = files[request.url?.replace(PAGE, "") ?? ""];
    response.writeHead(body ? 200 : 404, { connection: "close" }).end(body);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => {
    server.close();
    rmSync(scratch, { recursive: true });
  });
  process.env.BATON_SANDBOX_RELEASES = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  const output = mkdtempSync(join(scratch, "output-"));
  return (await unpackRelease(RELEASE, output, { scratch, log: () => undefined })) && readdirSync(output);
}

const listing = (content: string | Buffer): string => `${sha256("x")}  other.zip\n${sha256(content)}  tool.tar.gz\n`;

test("a release that matches its checksum is unpacked", async (t) => {
  assert.deepEqual(await unpack(t, (archive) => ({ "tool.tar.gz": archive, SHA256SUMS: listing(archive) })), ["tool"]);
});

test("a release that fails its checksum is an error", async (t) => {
  const tampered = unpack(t, (archive) => ({ "tool.tar.gz": archive, SHA256SUMS: listing("something else") }));
  await assert.rejects(tampered, /does not match its published checksum/);
});

test("a release with no checksum, or no archive, is left to the build", async (t) => {
  assert.equal(await unpack(t, (archive) => ({ "tool.tar.gz": archive })), false);
  assert.equal(await unpack(t, (archive) => ({ SHA256SUMS: listing(archive) })), false);
});
