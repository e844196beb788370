import { DAY } from "../../model/util/time";
import { NOW } from "./model";

/** Wakes its sleepers in time order, one each time that the event loop falls idle. Nothing really waits. */
export class VirtualClock {
  time = NOW;
  sleepers = [];
  scheduled = false;

  now() {
    return this.time;
  }

  sleep(milliseconds, signal = undefined) {
    if (signal?.aborted) return Promise.resolve();
    return new Promise((resolve) => {
      const wake = () => {
        this.sleepers = this.sleepers.filter((other) => other !== sleeper);
        signal?.removeEventListener("abort", wake);
        resolve(undefined);
      };
      const sleeper = { at: this.time + Math.max(0, milliseconds), wake };
      signal?.addEventListener("abort", wake);
      this.sleepers.push(sleeper);
      this.schedule();
    });
  }

  after(milliseconds, action) {
    void this.sleep(milliseconds).then(action);
  }

  schedule() {
    if (this.scheduled) return;
    this.scheduled = true;
    setImmediate(() => {
      this.scheduled = false;
      if (this.sleepers.length === 0) return;
      const first = this.sleepers.reduce((best, other) => (other.at < best.at ? other : best));
      if (first.at > NOW + DAY) throw new Error("A day has passed: something waits for ever.");
      this.time = first.at;
      first.wake();
      this.schedule();
    });
  }
}
