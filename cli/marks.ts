// Marks on single machines, which the next update acts on.
import { readActivity, stillRunning } from "../hooks/common/holder";
import { changeRecord } from "../hooks/common/record";
import { Failure } from "../hooks/support/failure";
import { poolInSlot, poolPath } from "../model/spec/cluster-spec";
import { labelOfSlot } from "../model/spec/names";
import { boundMachinesOf, withMarkForReplacement } from "../model/stored/record";
import { someOf } from "../model/util/text";
import { findMachine } from "./machine";
import { journaled, lastRunOf, openSession, type Session, type StackOptions, upCommand } from "./session";
import type { Terminal } from "./terminal";

type MarkOptions = StackOptions & { readonly cancel?: boolean };

const MARKS = {
  replace: { key: "condemned", purpose: "replacement" },
  remove: { key: "markedForRemoval", purpose: "removal" },
} as const;

export async function replace(terminal: Terminal, typed: string, options: MarkOptions): Promise<boolean> {
  const name = typed.toLowerCase();
  const session = await openSession(terminal, options, "replace");
  if (options.cancel) return withdraw(session, "replace", name);
  if (!name.startsWith("master-") || !boundMachinesOf(session.record).includes(name))
    await findMachine(session, name, ". If it was deleted, the next pulumi up replaces it without being asked");
  await journaled(session, `replace ${name}`, () =>
    changeRecord(session.context, (record) => withMarkForReplacement(record, name)),
  );
  terminal.print(`${name} is marked for replacement. To rebuild it, run ${upCommand(session)}`);
  return true;
}

export async function remove(terminal: Terminal, typed: string, options: MarkOptions): Promise<boolean> {
  const session = await openSession(terminal, options, "remove");
  if (options.cancel) return withdraw(session, "remove", typed.toLowerCase());
  const machine = await findMachine(session, typed);
  const { name, slot } = machine;
  if (!("scaleSet" in machine)) {
    const cause = `${name} is a control plane node, and a lower baton:controlPlane.count always removes the last of those.`;
    throw new Failure("not-a-worker", cause, `To be rid of this one, run baton replace ${name}`);
  }
  await journaled(session, `remove ${name}`, () =>
    changeRecord(session.context, (record) => ({
      ...record,
      markedForRemoval: [...new Set([...(record.markedForRemoval ?? []), name])],
    })),
  );
  const isAutoscaled = poolInSlot(lastRunOf(session).plan.spec, slot)?.maxCount !== undefined;
  const key = `${poolPath(labelOfSlot(slot))}.${isAutoscaled ? "maxCount below the pool's size" : "count"}`;
  terminal.print(`${name} goes first when its pool shrinks. To remove it, lower ${key}, and run ${upCommand(session)}`);
  if (isAutoscaled) terminal.print("The autoscaler does not know of this mark, and picks nodes by its own rules.");
  return true;
}

async function withdraw(session: Session, command: keyof typeof MARKS, name: string): Promise<boolean> {
  const { context, record, print } = session;
  const { key, purpose } = MARKS[command];
  const marked = record[key] ?? [];
  if (!marked.includes(name)) {
    const remedy = marked.length > 0 ? `Name one of: ${someOf(marked, 10)}` : undefined;
    throw new Failure("not-marked", `${name} is not marked for ${purpose}.`, remedy);
  }
  // An update reads the marks when it begins, and would go on with this one.
  const activity = await readActivity(context);
  if (activity) throw stillRunning(context, activity, activity.state === "running");
  await journaled(session, `${command} --cancel ${name}`, () =>
    changeRecord(context, (current) => ({ ...current, [key]: current[key]?.filter((other) => other !== name) })),
  );
  print(`${name} is no longer marked for ${purpose}.`);
  return true;
}
