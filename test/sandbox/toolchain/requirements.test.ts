import assert from "node:assert/strict";
import { test } from "node:test";
import { requireSupportedHost } from "../../../sandbox/toolchain/requirements";
import { commandEnvironment } from "../../../sandbox/workspace/environment";

test("an unsuitable host is refused in one line, with the remedy", () => {
  const suitable = { platform: "linux", architecture: "x64", isRoot: true };
  requireSupportedHost(suitable);
  assert.throws(() => requireSupportedHost({ ...suitable, platform: "darwin" }), /^.*Linux VM\.$/);
  assert.throws(() => requireSupportedHost({ ...suitable, architecture: "arm64" }), /^.*x86-64.*$/);
  assert.throws(() => requireSupportedHost({ ...suitable, isRoot: false }), /^.*sudo.*$/);
});

test("the user's sign-ins, clusters and proxies do not reach a command", () => {
  const user = { AZURE_CLIENT_ID: "u", ARM_USE_MSI: "u", PULUMI_ACCESS_TOKEN: "u", KUBECONFIG: "u", https_proxy: "u" };
  const { PATH, ...rest } = commandEnvironment({ PATH: "/sandbox", ARM_CLIENT_ID: "ours" }, { ...user, TERM: "xterm" });
  assert.deepEqual(rest, { TERM: "xterm", ARM_CLIENT_ID: "ours" });
  assert.match(PATH ?? "", /^\/sandbox:/);
});
