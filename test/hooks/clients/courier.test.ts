import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { existsSync, mkdtempSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { deliver } from "../../../hooks/clients/courier/deliver";
import { commandsFor } from "../../../model/journal/event-commands";
import { MINUTE } from "../../../model/util/time";
import { compiledFile } from "../../../sandbox/support/paths";
import { VirtualClock } from "../../simulation/clock";
import { NOW } from "../../support/model";
import { TARGET } from "../../simulation/world";

const event = (message, rest = {}, at = Date.now()) => ({
  time: new Date(at).toISOString(),
  subject: "test",
  message,
  type: "stage",
  phase: "progress",
  ...rest,
});
const END = { phase: "ended", outcome: "succeeded" };

/** Each list of events is a run, told by a process that then exits. Gives what the command has written to `got`. */
async function throughCourier(t, command, ...runs) {
  const folder = mkdtempSync(join(tmpdir(), "baton-"));
  t.after(() => rmSync(folder, { recursive: true }));
  const program = `const [target, run, command, events] = JSON.parse(require("fs").readFileSync(0, "utf8"));
    const courier = require(${JSON.stringify(compiledFile("hooks/clients/courier/spool.js"))}).localCourier(target);
    courier.start(run, { cluster: command, pools: {} }, undefined);
    for (const event of events) courier.send(run, event);
    process.exit();`;
  for (const [index, events] of runs.entries()) {
    const input = JSON.stringify([TARGET, `run${index}`, command, events]);
    assert.equal(
      spawnSync(process.execPath, ["-e", program], { cwd: folder, input, env: { ...process.env, TMPDIR: folder } })
        .status,
      0,
    );
  }
  // The hooks have ended, though the command may still wait for this.
  spawnSync("touch", [join(folder, "go")]);
  while (readdirSync(folder).some((name) => name.startsWith("baton-"))) await sleep(50);
  return existsSync(join(folder, "got")) ? readFileSync(join(folder, "got"), "utf8").trim().split("\n") : [];
}

test("the command gets each event as JSON and in order, also from two runs, and holds up neither", async (t) => {
  const text = 'größer "$(touch ran)"\n';
  const command = "until [ -e go ]; do sleep 0.1; done; cat >>got";
  const got = (
    await throughCourier(t, command, [event(text), event("b"), event("c", END)], [event("d"), event("e", END)])
  ).map((line) => JSON.parse(line));
  assert.deepEqual(
    got.map(({ run, message }) => `${run} ${message}`),
    [`run0 ${text}`, "run0 b", "run0 c", "run1 d", "run1 e"],
  );
  assert.deepEqual([got[0].cluster, got[0].stack], [TARGET.clusterName, TARGET.stack]);
});

test("a command that fails still gets the rest, and hears of a run that was killed", async (t) => {
  const command = 'echo "$BATON_EVENT_TYPE $BATON_EVENT_PHASE $(grep -o interrupted | head -n 1)." >>got; exit 1';
  assert.deepEqual(
    await throughCourier(t, command, [event("a"), event("b", { type: "warning", phase: undefined })]).then((lines) =>
      lines.map((line) => line.replace(/ +/g, " ")),
    ),
    ["stage progress .", "warning .", "stage ended interrupted."],
  );
});

test("a command that hangs is reported once, and soon gets only the beginning, the errors and the end", async () => {
  const [clock, got, reports] = [new VirtualClock(), [], []];
  const events = [
    event("began", { phase: "began" }, NOW),
    ...Array.from({ length: 500 }, (_, index) => event(`note ${index}`, {}, NOW)),
    event("error", { type: "error" }, NOW),
    event("end", END, NOW),
  ];
  const shell = async ({ input, timeout }) => {
    got.push(JSON.parse(input).message);
    await clock.sleep(timeout);
    return { succeeded: false, output: "https://chat.example.com/secret" };
  };
  const commands = { cluster: "./notify.sh", pools: {} };
  await deliver({
    clock,
    shell,
    commands,
    origin: {},
    read: () => events.splice(0),
    isRunning: async () => true,
    report: (text) => reports.push(text),
  });
  assert.deepEqual(
    [got[0], ...got.slice(-2), reports],
    ["began", "error", "end", ["eventCommand did not end within 30 s, which stops nothing"]],
  );
  assert.ok(clock.now() - NOW < 7 * MINUTE);
});

test("an event about a machine goes to its group's command, and any other to each", () => {
  const commands = { cluster: "all", controlPlane: "all", pools: { apps: "all", data: "own", constructor: undefined } };
  const to = (rest) => commandsFor(event("", rest), commands);
  assert.deepEqual(
    [
      to({}),
      to({ machine: "master-0-a" }),
      to({ machine: "m", pool: "data" }),
      to({ machine: "m", pool: "removed" }),
      to({ machine: "m", pool: "constructor" }),
    ],
    [["all", "own"], ["all"], ["own"], ["all"], []],
  );
});
