import { DAY } from "../../model/util/time";
import { NOW } from "../support/model";

export const NEVER = () => new Promise(() => undefined);

/** Wakes its sleepers in time order, one each time that the event loop falls idle. Nothing really waits. */
export class VirtualClock {
  time = NOW;
  /** The latest first. Timers that are due at the same time fire in the order in which they were set. */
  timers = [];
  isScheduled = false;
  /** Real processes that the simulation waits for. */
  outsideWork = 0;
  /** Those of them during which no time passes. */
  instantWork = 0;
  limit = NOW + DAY;
  onStuck = (why) => {
    if (why === "waits for ever") throw new Error("A day has passed: something waits for ever.");
  };

  now() {
    return this.time;
  }

  /** `owner` is a process. One that is dead is never woken. */
  sleep(milliseconds, signal = undefined, owner = undefined) {
    if (signal?.aborted) return Promise.resolve();
    return new Promise((resolve) => {
      const wake = () => {
        timer.action = undefined;
        signal?.removeEventListener("abort", wake);
        if (!owner?.isDead) resolve(undefined);
      };
      const timer = this.after(milliseconds, wake);
      signal?.addEventListener("abort", wake);
    });
  }

  after(milliseconds, action) {
    const timer = { at: this.time + Math.max(0, milliseconds), action };
    let index = this.timers.length;
    while (index > 0 && this.timers[index - 1].at <= timer.at) index--;
    this.timers.splice(index, 0, timer);
    this.schedule();
    return timer;
  }

  /** Resolves to why the work cannot end, if it cannot: it waits beyond this long, or nothing is left to wake it. */
  finish(work, within) {
    this.limit = this.time + within;
    this.schedule();
    return new Promise((resolve, reject) => {
      this.onStuck = resolve;
      work.then(() => resolve(undefined), reject);
    });
  }

  async outside(work) {
    this.outsideWork++;
    try {
      return await work;
    } finally {
      this.outsideWork--;
      this.schedule();
    }
  }

  /** For work that waits for nothing in the simulation. A timer that repeats would otherwise race ahead meanwhile. */
  async instantly(work) {
    this.instantWork++;
    return this.outside(work.finally(() => this.instantWork--));
  }

  schedule() {
    if (this.isScheduled) return;
    this.isScheduled = true;
    setImmediate(this.tick);
  }

  tick = () => {
    this.isScheduled = false;
    if (this.instantWork > 0) return undefined;
    let timer = this.timers.pop();
    while (timer && !timer.action) timer = this.timers.pop();
    if (!timer && this.outsideWork > 0) return undefined;
    if (!timer || timer.at > this.limit) return this.onStuck(timer ? "waits for ever" : "nothing wakes it");
    this.time = timer.at;
    timer.action();
    return this.schedule();
  };
}
