import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { describe, test } from "node:test";
import { commands } from "../../cli/commands";
import { EXAMPLES } from "../../cli/examples";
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
      ["status", "--all", "--stack=a"],
      ["logs", "x", "--since=today"],
      ["history", "--limit=0"],
      ["run", "x"],
    ];
    assert.deepEqual(
      calls.map((args) => baton(...args).status),
      [0, ...Array(10).fill(2)],
    );
  });

  test("prints its version", () => {
    assert.equal(baton("--version").stdout, `${JSON.parse(readFileSync("package.json", "utf8")).version}\n`);
  });

  test("has an example in each command's help, which that command takes", () => {
    const names = [...baton("--help").stdout.matchAll(/^ {2}([a-z]+) +[[<\w].* {2}/gm)].map(([, name]) => name);
    assert.deepEqual(names.filter((name) => !["help", "baton"].includes(name)).sort(), Object.keys(EXAMPLES).sort());
    for (const [name, [[first], ...others]] of Object.entries(EXAMPLES)) {
      assert.ok(baton(name, "--help").stdout.includes(`\n  baton ${first}\n`), name);
      for (const typed of name === "completion" ? [] : [first, ...others.map(([each]) => each)]) {
        const program = commands();
        for (const command of program.commands) command.action(() => undefined);
        program.parse(typed.match(/'[^']*'|\S+/g), { from: "user" });
      }
    }
  });

  test("completes commands and options in bash", () => {
    const script = `baton() { "$NODE" "$MAIN" "$@"; }; source <(baton completion bash); complete -p baton; baton complete -- his; baton complete -- status --w`;
    const { stdout } = spawnSync("bash", ["-c", script], {
      encoding: "utf8",
      env: { ...process.env, NODE: process.execPath, MAIN: compiledFile("cli/main.js") },
    });
    assert.match(stdout, /^complete -F \S+ baton\nhistory\t[^]*\n--watch\t/);
  });

  test("prints an error as JSON under --json, also for a wrong call", () => {
    const errorOf = (...args) => JSON.parse(baton(...args, "--json").stdout).error;
    assert.match(errorOf("history").message, /pulumi command is not on the PATH/);
    assert.deepEqual(
      [errorOf("status", "--all", "--watch").kind, errorOf("status", "--nope").kind],
      ["wrong-call", "wrong-call"],
    );
    assert.equal(baton("run", "x", "--", "ip", "--json").stdout, "");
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
