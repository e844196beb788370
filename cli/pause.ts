import { changeRecord } from "../hooks/common/record";
import { openSession, operator, type StackOptions, upCommand } from "./session";

export async function pause(options: StackOptions & { clear?: boolean }): Promise<boolean> {
  const session = await openSession(options, "pause");
  const by = `${operator()} at ${new Date(session.context.clock.now()).toISOString()}`;
  await changeRecord(session.context, (record) => ({
    ...record,
    pause: options.clear ? undefined : (record.pause ?? by),
  }));
  console.log(
    options.clear
      ? `The pause is cleared. To continue, run ${upCommand(session)}`
      : "Paused. A running update stops at its next safe point. No update can start until you run baton pause " +
          "--clear.",
  );
  return true;
}
