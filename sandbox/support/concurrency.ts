import { once } from "node:events";
import { mkdirSync } from "node:fs";
import { dirname } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { start } from "./processes";

/** Runs tasks one at a time, in the order given. A failure does not stop the later ones. */
export class Queue {
  private last: Promise<unknown> = Promise.resolve();

  add<T>(task: () => Promise<T>): Promise<T> {
    const result = this.last.then(task);
    this.last = result.catch(() => undefined);
    return result;
  }
}

/** Whether `condition` came true in time. */
export async function eventually(
  condition: () => boolean | Promise<boolean>,
  timeoutMs: number,
  pauseMs = 50,
): Promise<boolean> {
  const deadline = Date.now() + timeoutMs;
  while (!(await condition())) {
    if (Date.now() > deadline) return false;
    await sleep(pauseMs);
  }
  return true;
}

/** Keeps other processes out during `task`. The holder ends when its input closes, so a kill frees the lock too. */
export async function withLock<T>(file: string, onWait: () => void, task: () => Promise<T>): Promise<T> {
  mkdirSync(dirname(file), { recursive: true });
  const holder = start(["flock", file, "sh", "-c", "echo locked; exec cat"], { stdio: ["pipe", "pipe", "ignore"] });
  const notice = setTimeout(onWait, 2000);
  try {
    await new Promise((resolve, reject) => {
      holder.stdout?.once("data", resolve);
      once(holder, "exit").then(() => reject(new Error(`Could not lock ${file}.`)), reject);
    });
    clearTimeout(notice);
    return await task();
  } finally {
    clearTimeout(notice);
    holder.stdin?.end();
  }
}
