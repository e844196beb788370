import { WriteBudget } from "../../model/azure/write-budget";
import type { InstanceFacts, ScaleSetFacts } from "../../model/cluster/facts";
import type { CloudContext } from "../common/context";

/**
 * One scale set's instances as last read, and the writes to it. In Azure a newer write pre-empts a running one. That is
 * harmless for growth, because the newer capacity includes the older. So only deletions wait for earlier writes.
 */
export class ScaleSet {
  instances: readonly InstanceFacts[] = [];
  private capacityAsked = 0;
  private isOrdering = false;
  private queue: Promise<unknown> = Promise.resolve();
  private reads: Promise<unknown> = Promise.resolve();
  private growth?: { readonly superseded: AbortController; readonly done: Promise<void> };
  private nextDeletion?: { readonly ids: string[]; readonly done: Promise<void> };
  private readonly updates = new WriteBudget();
  private readonly deletes = new WriteBudget();

  constructor(
    private readonly context: Pick<CloudContext, "cloud" | "clock">,
    readonly facts: ScaleSetFacts,
  ) {}

  /** How many instances were requested but are not in the last list. */
  get ordered(): number {
    return Math.max(0, this.capacityAsked - this.instances.length);
  }

  /** False while a request for instances is in flight, or while the write budget calls for a pause. */
  get takesOrders(): boolean {
    return !this.isOrdering && this.context.clock.now() >= this.updates.nextAt;
  }

  // Reads run one at a time, so that an older list never overwrites a newer one.
  refresh(): Promise<void> {
    const { cloud } = this.context;
    const read = this.reads.then(async () => void (this.instances = await cloud.listInstances(this.facts)));
    this.reads = read.catch(() => undefined);
    return read;
  }

  /** Resolves once the machines have booted, or a later request has superseded this one. */
  async grow(by: number): Promise<void> {
    this.isOrdering = true;
    const { done } = await this.inTurn(() => this.order(by)).finally(() => (this.isOrdering = false));
    await done;
  }

  /** Instances that are passed in while another write runs are deleted together, in one call. */
  delete({ instanceId }: InstanceFacts): Promise<void> {
    const { cloud, clock } = this.context;
    if (!this.nextDeletion) {
      const ids: string[] = [];
      const done = this.inTurn(async () => {
        await this.growth?.done.catch(() => undefined);
        await clock.sleep(Math.max(0, this.deletes.nextAt - clock.now()));
        this.nextDeletion = undefined;
        this.deletes.spend(clock.now());
        await cloud.deleteInstances(this.facts.name, ids);
        await this.refresh();
      });
      this.nextDeletion = { ids, done };
    }
    this.nextDeletion.ids.push(instanceId);
    return this.nextDeletion.done;
  }

  private async order(by: number): Promise<{ done: Promise<void> }> {
    const { cloud, clock } = this.context;
    // Capacity is an absolute number, so a stale count would make Azure delete nodes without a drain.
    await this.refresh();
    const capacity = Math.max(this.capacityAsked, this.instances.length) + by;
    this.updates.spend(clock.now());
    const booted = await cloud.setCapacity(this.facts.name, capacity);
    this.growth?.superseded.abort();
    this.capacityAsked = capacity;

    const superseded = new AbortController();
    const { signal } = superseded;
    const done = Promise.all([this.refresh(), booted(signal)])
      .then(() => undefined)
      .finally(async () => {
        if (!signal.aborted) await this.refresh();
        if (!signal.aborted) this.capacityAsked = 0;
      });
    this.growth = { superseded, done };
    return { done };
  }

  private inTurn<T>(write: () => Promise<T>): Promise<T> {
    const done = this.queue.then(write);
    this.queue = done.catch(() => undefined);
    return done;
  }
}
