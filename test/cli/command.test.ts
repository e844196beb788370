import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { describe, test } from "node:test";
import { isForgettable } from "../../cli/recover";
import { compiledFile } from "../../sandbox/support/paths";

const baton = (...args) =>
  spawnSync(process.execPath, [compiledFile("cli/main.js"), ...args], { encoding: "utf8", env: { PATH: "" } });

describe("the baton command", () => {
  test("exits 0 for help, and 2 for a wrong call", () => {
    const calls = [
      ["--help"],
      ["stauts"],
      ["replace"],
      ["status", "--nope"],
      ["hook", "constructor"],
      ["restore"],
      ["restore", "x", "--cancel"],
    ];
    assert.deepEqual(
      calls.map((args) => baton(...args).status),
      [0, 2, 2, 2, 2, 2, 2],
    );
  });

  test("exits 1 with one line when pulumi is missing", () => {
    const { status, stderr } = baton("status");
    assert.equal(status, 1);
    assert.match(stderr, /^error: .*pulumi command is not on the PATH.*\n$/);
  });
});

test("baton recover may forget a machine's pending create, and not a vnet's", () => {
  const [set, vnet] = [
    { type: "azure-native:compute:VirtualMachineScaleSet" },
    { type: "azure-native:network:VirtualNetwork" },
  ];
  assert.deepEqual(
    [isForgettable("creating", set), isForgettable("creating", vnet), isForgettable("updating", vnet)],
    [true, false, true],
  );
});
