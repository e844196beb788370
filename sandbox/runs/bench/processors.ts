// Where the host's processors spent a run.
import { readdirSync, readFileSync } from "node:fs";
import { cpus } from "node:os";

const TICKS_A_SECOND = 100;

export interface ProcessorUse {
  /** Of all cores, from 0 to 1. */
  readonly busyShare: number;
  /** Of the programs that ran throughout and used a second or more. */
  readonly cpuSeconds: Record<string, number>;
}

/** Gives the function that ends the reading. */
export function readProcessors(): () => ProcessorUse {
  const [before, timesBefore] = [ticksByProcess(), coreTimes()];
  return () => {
    const seconds = new Map<string, number>();
    for (const [pid, { name, ticks }] of ticksByProcess())
      seconds.set(name, (seconds.get(name) ?? 0) + (ticks - (before.get(pid)?.ticks ?? 0)) / TICKS_A_SECOND);
    const { idle, total } = coreTimes();
    const ranked = [...seconds].filter(([, used]) => used >= 1).sort(([, a], [, b]) => b - a);
    return {
      busyShare: 1 - (idle - timesBefore.idle) / (total - timesBefore.total),
      cpuSeconds: Object.fromEntries(ranked),
    };
  };
}

function coreTimes(): { idle: number; total: number } {
  const all = cpus().map(({ times }) => times);
  const sum = (values: number[]): number => values.reduce((total, value) => total + value, 0);
  return { idle: sum(all.map(({ idle }) => idle)), total: sum(all.flatMap(Object.values)) };
}

function ticksByProcess(): Map<string, { name: string; ticks: number }> {
  const entries = readdirSync("/proc")
    .filter(Number)
    .flatMap((pid) => {
      try {
        const [, name = "", rest = ""] = /\((.*)\) (.*)/.exec(readFileSync(`/proc/${pid}/stat`, "utf8")) ?? [];
        const [user, system] = rest.split(" ").slice(11, 13);
        return [[pid, { name, ticks: Number(user) + Number(system) }] as const];
      } catch {
        // It has ended.
        return [];
      }
    });
  return new Map(entries);
}
