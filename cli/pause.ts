import { changeRecord } from "../hooks/common/record";
import { openSession, type StackOptions, upCommand } from "./session";
import type { Terminal } from "./terminal";

export async function pause(terminal: Terminal, options: StackOptions & { clear?: boolean }): Promise<boolean> {
  const session = await openSession(terminal, options, "pause");
  const by = `${session.context.host.operator()} at ${new Date(session.context.clock.now()).toISOString()}`;
  await changeRecord(session.context, (record) => ({
    ...record,
    pause: options.clear ? undefined : (record.pause ?? by),
  }));
  terminal.print(
    options.clear
      ? `The pause is cleared. To continue, run ${upCommand(session)}`
      : "Paused. A running update stops at its next safe point. No update can start until you run baton pause " +
          "--clear.",
  );
  return true;
}
