// Which `eventCommand` gets which event. The courier loads this, so it imports only types.
import type { ClusterSpec } from "../spec/cluster-spec";
import type { Event } from "../stored/events";

export interface EventCommands {
  readonly cluster?: string;
  readonly controlPlane?: string;
  readonly pools: Readonly<Record<string, string | undefined>>;
}

/** Undefined if the stack has none. */
export function eventCommandsOf({ upgradeSettings, controlPlane, nodePools }: ClusterSpec): EventCommands | undefined {
  const commands = {
    cluster: upgradeSettings.eventCommand,
    controlPlane: controlPlane.upgradeSettings.eventCommand,
    pools: Object.fromEntries(
      Object.entries(nodePools).map(([name, pool]) => [name, pool.upgradeSettings.eventCommand]),
    ),
  };
  return allOf(commands).length > 0 ? commands : undefined;
}

/** An event about a machine, or a pod on it, goes to the command of that machine's group. Any other goes to each command. */
export function commandsFor(event: Event, commands: EventCommands): string[] {
  if (!("machine" in event) || !event.machine) return allOf(commands);
  const { pool } = event;
  const ofPool = pool && Object.hasOwn(commands.pools, pool) ? commands.pools[pool] : commands.cluster;
  return [pool ? ofPool : commands.controlPlane].filter((command) => command !== undefined);
}

function allOf({ cluster, controlPlane, pools }: EventCommands): string[] {
  return [...new Set([cluster, controlPlane, ...Object.values(pools)])].filter((command) => command !== undefined);
}
