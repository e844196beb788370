import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { describe, test } from "node:test";
import { isForgettable, reinstateScaleSet } from "../../cli/stored-state";
import { compiledFile } from "../../sandbox/support/paths";

const baton = (...args) =>
  spawnSync(process.execPath, [compiledFile("cli/main.js"), ...args], { encoding: "utf8", env: { PATH: "" } });

describe("the baton command", () => {
  test("exits 0 for help, and 2 for a wrong call", () => {
    const calls = [["--help"], ["stauts"], ["replace"], ["status", "--nope"], ["hook", "constructor"]];
    assert.deepEqual(
      calls.map((args) => baton(...args).status),
      [0, 2, 2, 2, 2],
    );
  });

  test("exits 1 with one line when pulumi is missing", () => {
    const { status, stderr } = baton("status");
    assert.equal(status, 1);
    assert.match(stderr, /^error: .*pulumi command is not on the PATH.*\n$/);
  });
});

describe("a stack's state", () => {
  const [COMMAND, SET] = ["command:local:Command", "azure-native:compute:VirtualMachineScaleSet"];
  const resource = (parent, type, name, rest) => ({
    urn: `urn:pulumi:prod::shop::baton:index:Cluster$${parent}${type}::${name}`,
    type,
    ...rest,
  });
  const generation = (pool, id, rest) =>
    resource("baton:index:NodePool$", COMMAND, `prod-pool-${pool}-generation`, {
      inputs: { triggers: [`revision-${id}`, `replacement-${id}`] },
      outputs: { stdout: id },
      ...rest,
    });
  const set = (pool, id, rest) =>
    resource("baton:index:NodePool$", SET, `prod-pool-${pool}`, {
      inputs: { vmScaleSetName: `${pool}-${id}` },
      ...rest,
    });
  const stateOf = (...resources) => ({ version: 3, deployment: { secrets_providers: "kept", resources } });

  test("takes back a pool's old scale set, after any number of failed rolls, and leaves other pools alone", () => {
    const replaced = { delete: true };
    const other = [generation("web", "wwwww"), set("web", "wwwww")];
    const failed = [
      generation("apps", "ddddd"),
      set("apps", "ddddd"),
      generation("apps", "ccccc", replaced),
      set("apps", "ccccc", replaced),
    ];
    const before = stateOf(...failed, generation("apps", "bbbbb", replaced), set("apps", "bbbbb", replaced), ...other);
    const { state, revision, replacementId } = reinstateScaleSet(before, "apps-bbbbb");
    assert.deepEqual(
      JSON.parse(JSON.stringify(state)),
      stateOf(generation("apps", "bbbbb"), set("apps", "bbbbb"), ...other),
    );
    assert.deepEqual([revision, replacementId], ["revision-bbbbb", "replacement-bbbbb"]);
    assert.equal(reinstateScaleSet(before, "apps-zzzzz"), undefined);
  });

  test("may forget a machine's pending create, and not a vnet's", () => {
    const vnet = { type: "azure-native:network:VirtualNetwork" };
    assert.deepEqual(
      [isForgettable("creating", { type: SET }), isForgettable("creating", vnet), isForgettable("updating", vnet)],
      [true, false, true],
    );
  });
});
