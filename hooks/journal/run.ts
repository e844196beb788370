// The beginning and the end of a run, which is an update or a command, and who listens in between.
import { attached, type Attachments } from "../../model/spec/attachments";
import type { ClusterSpec } from "../../model/spec/cluster-spec";
import { eventCommandsOf } from "../../model/journal/event-commands";
import type { Outcome, Outline } from "../../model/stored/events";
import { isPlannedStop } from "../../model/stored/record";
import { withoutOutput } from "../../model/update/last-failure";
import type { CloudContext } from "../common/context";
import { asFailure } from "../support/failure";
import { JournalWriter } from "./writer";

/** Runs one process's part of a run. If that fails, it ends the run. Nothing here can fail the work. */
export async function asPartOfRun<T>(context: CloudContext, run: string, work: () => Promise<T>): Promise<T> {
  const { progress, courier } = context;
  progress.listen(new JournalWriter(context, run));
  progress.listen({
    hear: (event) => courier.send(run, event),
    close: async () => courier.failuresOf(run).forEach((text) => progress.warn(text)),
  });
  try {
    return await work();
  } catch (thrown) {
    const failure = asFailure(thrown);
    const failures = [failure, ...failure.alongside].map(withoutOutput);
    for (const { kind, subject, message, remedy } of failures)
      (subject ? progress.about(subject) : progress).emit({ type: "error", kind, remedy }, message);
    endRun(context, failures.every(({ kind }) => isPlannedStop(kind)) ? "stopped" : "failed");
    throw thrown;
  } finally {
    await progress.close();
  }
}

export interface RunSettings {
  readonly spec: ClusterSpec | undefined;
  readonly attachments: Attachments;
  /** An update lasts as long as its engine, and a command as long as this process. */
  readonly enginePort?: number;
}

export async function beginRun(
  context: CloudContext,
  run: string,
  outline: Outline,
  { spec, attachments, enginePort }: RunSettings,
): Promise<void> {
  const { courier, git, host, progress } = context;
  const commands = spec && eventCommandsOf(spec);
  if (commands) courier.start(run, attached(commands, attachments), enginePort);
  const [commit, signedInAs] = await Promise.all([git.head(), context.signedInAs()]);
  const beginning = { ...outline, by: host.operator(), signedInAs, job: host.job, commit };
  progress.emit({ type: "stage", phase: "began", ...beginning }, `${outline.what} began`);
  await progress.save();
}

export function endRun({ progress }: CloudContext, outcome: Outcome): void {
  progress.emit({ type: "stage", phase: "ended", outcome }, outcome);
}
