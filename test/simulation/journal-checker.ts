import { isLive, isPerNode } from "../../model/cluster/pod";
import { summariesOf } from "../../model/journal/summary";
import { parseEvents } from "../../model/stored/events";

export function runsIn({ journal }) {
  return [...journal].flatMap(([id, lines]) => summariesOf(id, parseEvents(lines), false));
}

/** Once an update has succeeded, the journal names each pod that Baton has stopped, whatever was killed, and none that runs. */
export function faultOfJournal(world) {
  const runs = runsIn(world);
  // A restore brings pods back.
  if (world.isJournalInDoubt || runs.some(({ what }) => what.startsWith("restore"))) return undefined;
  const named = new Set(runs.flatMap(({ pods }) => pods.map(({ uid }) => uid)));
  const missing = [...world.stoppedPods.values()].find((pod) => !isPerNode(pod) && !named.has(pod.uid));
  const running = [...world.pods.values()].find((pod) => isLive(pod) && named.has(pod.uid));
  return missing ? `it lacks the pod ${missing.name}` : running && `it names the pod ${running.name}, which runs`;
}
