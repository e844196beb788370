// `baton status --watch`. It reads only the cluster's storage, so it works from any computer, and with the API down.
import { readActivity } from "../hooks/common/holder";
import { readRecord, withStorage } from "../hooks/common/record";
import { progressOf, type RunProgress } from "../model/journal/run-progress";
import { progressAsText } from "../model/journal/watch-text";
import { type Event, parseEvents } from "../model/stored/events";
import { MINUTE, SECOND } from "../model/util/time";
import { openSession, type Session, type StackOptions } from "./session";
import { status } from "./status";
import type { Terminal } from "./terminal";

const TIME_BETWEEN_LOOKS = 2 * SECOND;
/** In a log, a screen is repeated no sooner than the first, and no later than the second. */
const [SHORTEST_PAUSE, LONGEST_PAUSE] = [10 * SECOND, MINUTE];
/** For `baton upgrade` to begin its next stage. */
const TIME_BETWEEN_STAGES = 3 * MINUTE;
/** For a hook that has let go of the cluster to write how it ended. */
const TIME_FOR_THE_END = 10 * SECOND;

type WatchOptions = StackOptions & { readonly json?: boolean };

/** Follows what is running until it ends, and then gives the status. Returns false unless both are fine. */
export async function watch(terminal: Terminal, options: WatchOptions): Promise<boolean> {
  const session = await openSession(terminal, options, undefined);
  const outcome = await follow(session, screenOf(session, options));
  if (!options.json) terminal.print(outcome ? "" : "No update is running.\n");
  const print = (text: string): void => terminal.print(options.json ? JSON.stringify(JSON.parse(text)) : text);
  return (await status({ ...terminal, print }, options)) && (outcome ?? "succeeded") === "succeeded";
}

type Screen = (progress: RunProgress, pause: string | undefined) => void;

async function follow({ context }: Session, show: Screen): Promise<RunProgress["outcome"] | undefined> {
  const { clock, journal } = context;
  let run: { id: string; events: Event[]; offset: number } | undefined;
  let [activeAt, shownAs]: [number, RunProgress["outcome"] | undefined] = [-Infinity, undefined];
  for (; ; await clock.sleep(TIME_BETWEEN_LOOKS)) {
    const activity = await readActivity(context);
    const { holder, pause } = await readRecord(context);
    const isActive = activity !== undefined && !activity.isSilent;
    if (isActive) activeAt = clock.now();
    if (!run && !isActive) return undefined;
    // A run takes the lease a little before it names itself, and until then the holder is the last one.
    const command = activity?.description.replace(/ \(process .*/, " by ") ?? "";
    const hasHold = isActive && (activity.isLastUpdate || holder?.description.startsWith(command));
    if (hasHold && holder && holder.id !== run?.id)
      [run, shownAs] = [{ id: holder.id, events: [], offset: 0 }, undefined];
    if (!run) continue;
    const { id, offset } = run;
    const added = await withStorage(context, () => journal.read(id, offset));
    run = { id, events: run.events.concat(parseEvents(String(added))), offset: offset + added.length };
    const idle = clock.now() - activeAt;
    const progress = progressOf(id, run.events, idle < TIME_FOR_THE_END, clock.now());
    const outcome = progress?.outcome ?? (isActive ? "running" : "interrupted");
    if (progress && (outcome === "running" || outcome !== shownAs)) show(progress, pause);
    shownAs = outcome;
    const goesOn = outcome === "succeeded" && progress?.later !== undefined && idle < TIME_BETWEEN_STAGES;
    if (outcome !== "running" && !goesOn) return outcome;
  }
}

function screenOf({ context: { clock }, print, redraw }: Session, { json }: WatchOptions): Screen {
  let [shownAt, shown] = [-Infinity, ""];
  return (progress, pause) => {
    const [now, { id, doing, inFlight, last, outcome }] = [clock.now(), progress];
    if (redraw && !json) return redraw(progressAsText(progress, now, pause));
    const news = JSON.stringify([id, doing, inFlight, last, pause]);
    if (outcome === "running" && now - shownAt < (news === shown ? LONGEST_PAUSE : json ? 0 : SHORTEST_PAUSE)) return;
    [shownAt, shown] = [now, news];
    print(json ? JSON.stringify({ progress: { ...progress, pause } }) : `${progressAsText(progress, now, pause)}\n`);
  };
}
