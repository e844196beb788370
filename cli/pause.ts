import { changeRecord } from "../hooks/common/record";
import { journaled, openSession, reasonIn, type StackOptions, upCommand } from "./session";
import type { Terminal } from "./terminal";

export async function pause(
  terminal: Terminal,
  options: StackOptions & { clear?: boolean; reason?: string },
): Promise<boolean> {
  const reason = reasonIn(options.reason);
  const session = await openSession(terminal, options, "pause");
  const { context } = session;
  const because = reason ? ` (${reason})` : "";
  const by = `${context.host.operator()} at ${new Date(context.clock.now()).toISOString()}${because}`;
  // The first pause stands, unless a later one has a reason to give.
  const wanted = (before: string | undefined): string | undefined =>
    options.clear ? undefined : reason ? by : (before ?? by);
  await journaled(session, `pause${options.clear ? " --clear" : ""}${because}`, () =>
    changeRecord(context, (record) => ({ ...record, pause: wanted(record.pause) })),
  );
  terminal.print(
    options.clear
      ? `The pause is cleared. To continue, run ${upCommand(session)}`
      : "Paused. A running update stops at its next safe point. Until you run baton pause --clear, no update can " +
          "start but one that only adds workers.",
  );
  return true;
}
