import type { InstanceFacts, ScaleSetFacts } from "../model/facts";
import type { Cloud } from "./clients/azure";

/** One scale set's instances as last read, and its writes in turn: in Azure a newer write pre-empts a running one. */
export class ScaleSet {
  instances: readonly InstanceFacts[] = [];
  private capacityAsked = 0;
  private queue: Promise<unknown> = Promise.resolve();
  private reads: Promise<unknown> = Promise.resolve();
  private nextDeletion?: { readonly ids: string[]; readonly done: Promise<void> };

  constructor(
    private readonly cloud: Cloud,
    readonly facts: ScaleSetFacts,
  ) {}

  /** Instances asked for that were not in the last list. */
  get ordered(): number {
    return Math.max(0, this.capacityAsked - this.instances.length);
  }

  // In turn, so that an older list never overwrites a newer one.
  refresh(): Promise<void> {
    const read = this.reads.then(async () => void (this.instances = await this.cloud.listInstances(this.facts)));
    this.reads = read.catch(() => undefined);
    return read;
  }

  grow(by: number): Promise<void> {
    return this.inTurn(async () => {
      // Capacity is absolute: a stale count would have Azure delete nodes undrained.
      await this.refresh();
      this.capacityAsked = this.instances.length + by;
      try {
        await this.cloud.setCapacity(this.facts.name, this.capacityAsked);
      } finally {
        await this.refresh();
        this.capacityAsked = 0;
      }
    });
  }

  /** Instances that are handed in while another write runs go in one call. */
  delete({ instanceId }: InstanceFacts): Promise<void> {
    if (!this.nextDeletion) {
      const ids: string[] = [];
      const done = this.inTurn(async () => {
        this.nextDeletion = undefined;
        await this.cloud.deleteInstances(this.facts.name, ids);
        await this.refresh();
      });
      this.nextDeletion = { ids, done };
    }
    this.nextDeletion.ids.push(instanceId);
    return this.nextDeletion.done;
  }

  private inTurn(write: () => Promise<void>): Promise<void> {
    const done = this.queue.then(write);
    this.queue = done.catch(() => undefined);
    return done;
  }
}
