import { text } from "node:stream/consumers";
import { setFlagsFromString } from "node:v8";
import { labelOfSlot, poolOfSlot } from "../model/spec/names";
import { HOOK_VARIABLES, type HookInput, type HookStep, type HookTarget } from "../model/stored/hook-protocol";
import type { Keyring } from "../model/stored/keyring";
import type { Plan } from "../model/stored/plan";
import type { Reading } from "../model/update/reading";
import { SECOND } from "../model/util/time";
import type { CloudContext } from "./common/context";
import { endHold } from "./common/holder";
import { keysInUseAmong } from "./common/keys";
import { LockLost } from "./common/lock";
import { readCluster } from "./common/reading";
import { connectToCloud } from "./connect";
import { explainFailure } from "./explain";
import { type Invocation, STEPS } from "./steps";
import { systemClock } from "./support/clock";
import { asFailure, describeFailure } from "./support/failure";
import { Progress } from "./support/progress";

/** These hooks print a result on standard output, so their progress goes to standard error. */
const PRINTS_RESULT: readonly string[] = [
  "pki",
  "keyring",
  "find",
  "claim",
  "teardown",
  "observe",
  "begin",
  "generation",
];
const TAKES_NO_KEYS: readonly string[] = ["pki", "claim", "check-destroy", "teardown", "generation"];

export function isHookStep(step: string): step is HookStep {
  return Object.hasOwn(STEPS, step);
}

/** Runs one hook as this process's whole job, and returns its exit status. */
export async function runHook(step: HookStep): Promise<number> {
  // On a computer with much memory, V8 lets the heap grow to four times what is in use. This makes it twice.
  setFlagsFromString("--heap-growing-percent=100");
  const slot = process.env[HOOK_VARIABLES.slot];
  const stream = PRINTS_RESULT.includes(step) ? process.stderr : process.stdout;
  const progress = Progress.start(slot ? labelOfSlot(slot) : step, systemClock, (line) => stream.write(`${line}\n`));
  setInterval(() => progress.tick(), 3 * SECOND).unref();
  const target = JSON.parse(variable(HOOK_VARIABLES.target)) as HookTarget;
  const input = TAKES_NO_KEYS.includes(step) ? undefined : parseInput(await text(process.stdin));
  const outcome = await invokeHook(step, { context: connectToCloud(target, systemClock, progress), input, variable });
  progress.end();
  if ("error" in outcome) process.stderr.write(`${outcome.error}\n`);
  else if (outcome.result !== undefined) process.stdout.write(`${outcome.result}\n`);
  return "error" in outcome ? 1 : 0;
}

/** Returns what the hook prints as its result, or its error in words for an operator. */
export async function invokeHook(
  step: HookStep,
  invocation: Invocation,
): Promise<{ result: string | undefined } | { error: string }> {
  const { context, input } = invocation;
  try {
    return { result: await STEPS[step](invocation) };
  } catch (thrown) {
    const [failure, slot] = [asFailure(thrown), invocation.variable(HOOK_VARIABLES.slot, "")];
    if (!input || PRINTS_RESULT.includes(step) || failure instanceof LockLost)
      return { error: `error: ${describeFailure(failure)}` };
    const subject = poolOfSlot(slot) ? `pool ${poolOfSlot(slot)}` : slot || step;
    return {
      error: explainFailure(failure, subject, context.target, await readNow(context, input).catch(() => undefined)),
    };
  } finally {
    if (step === "verify") await endHold(context, (JSON.parse(invocation.variable(HOOK_VARIABLES.plan)) as Plan).id);
  }
}

function variable(name: string, ifUnset?: string): string {
  const value = process.env[name] ?? ifUnset;
  if (value === undefined) throw new Error(`${name} is not set. Hooks are run by pulumi up, not by hand.`);
  return value;
}

function parseInput(input: string): HookInput | undefined {
  try {
    return input.trim() === "" ? undefined : (JSON.parse(input) as HookInput);
  } catch {
    // The parser's own message would quote the input.
    throw new Error("Standard input does not hold the cluster's keys.");
  }
}

async function readNow(context: CloudContext, keyring: Keyring): Promise<Reading | undefined> {
  const record = await context.store.read();
  return (
    record && readCluster(context.connect(keysInUseAmong(keyring, record), record.apiAddress, 10 * SECOND), record)
  );
}
