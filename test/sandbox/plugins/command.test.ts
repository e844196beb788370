import assert from "node:assert/strict";
import { test } from "node:test";
import { CommandProvider } from "../../../sandbox/plugins/command/provider";
import { UNKNOWN } from "../../../sandbox/plugins/values";

const subject = { urn: "urn", type: "command:local:Command", name: "hook" };
const attempt = { preview: false, signal: new AbortController().signal };
const secret = (value: unknown): object => ({
  "4dabf18193072939515e22adb298388d": "1b47061264138c4ac30d75fd1eb44270",
  value,
});
const quiet = new CommandProvider(async () => undefined);

test("a Command gets its input and environment, logs as told, and keeps a secret input secret", async () => {
  const lines: string[] = [];
  const provider = new CommandProvider(async (_urn, line) => void lines.push(line));
  const inputs = {
    create: 'cat; echo "$A"; echo; echo note >&2',
    stdin: secret("in "),
    environment: { A: secret("a") },
    logging: "stderr",
  };
  const { id, outputs } = await provider.create(subject, inputs, attempt);
  assert.match(id, /^hook[0-9a-f]{8}$/);
  assert.deepEqual(outputs, { ...inputs, stdout: "in a\n", stderr: "note" });
  assert.deepEqual(lines, ["note"]);
});

test("a preview runs nothing", async () => {
  const { outputs } = await quiet.create(subject, { create: "exit 1" }, { ...attempt, preview: true });
  assert.equal(outputs.stdout, UNKNOWN);
});

test("only triggers replace, and an update falls back on create with the last output", async () => {
  assert.deepEqual(quiet.diff(subject, { triggers: ["a"] }, { triggers: [UNKNOWN] }).replaces, ["triggers"]);
  assert.deepEqual(quiet.diff(subject, { create: "a" }, { create: "b" }).replaces, []);
  assert.deepEqual(quiet.diff(subject, { stdin: "a" }, { stdin: secret("a") }).changes, []);
  const stored = { id: "hook", inputs: {}, outputs: { stdout: "before" } };
  const create = 'echo "[$PULUMI_COMMAND_STDOUT]"';
  assert.equal((await quiet.update(subject, stored, { create }, attempt)).stdout, "[before]");
  assert.equal((await quiet.update(subject, stored, { create, addPreviousOutputInEnv: false }, attempt)).stdout, "[]");
});

test("a failure tells the command line and its output, whatever logging says", async () => {
  const run = quiet.invoke("command:local:run", { command: "echo why; exit 3", logging: "none" }, attempt.signal);
  await assert.rejects(run, { message: 'exit status 3: running "echo why; exit 3":\nwhy\n' });
});

test("lines are shown while the command runs, and cancelling kills it", async () => {
  const cancellation = new AbortController();
  const provider = new CommandProvider(async () => cancellation.abort());
  const running = provider.create(
    subject,
    { create: "echo started; exec sleep 60" },
    { preview: false, signal: cancellation.signal },
  );
  await assert.rejects(running, /signal: killed/);
});
