import { failedStepIn } from "../model/boot/script";
import type { CloudContext } from "./context";
import { Failure } from "./failure";

const LINES_SHOWN = 12;

/** Keeps the machine's log, which must outlive it, and names the machine, the step and the log's last lines. */
export async function bootFailure(
  { store }: CloudContext,
  machine: string,
  log: string,
  reason?: string,
): Promise<Failure> {
  await store.saveLog(machine, log);
  const step = failedStepIn(log);
  const what = reason
    ? `${machine} did not become healthy: ${reason}.`
    : `${machine} failed to boot${step ? `, at the step "${step}"` : ""}.`;
  const lines = log
    .split("\n")
    .filter((line) => line.trim() !== "" && !/^(FAILED STEP: |\[std(out|err)\]$)/.test(line));
  const cause = [`${what} Its log ends:`, ...lines.slice(-LINES_SHOWN).map((line) => `  ${line}`)].join("\n");
  return new Failure(reason ? "unhealthy-successor" : "boot-failed", cause, "Mend the cause");
}
