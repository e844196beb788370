import { WriteBudget } from "../../model/azure/write-budget";
import type { InstanceFacts, ScaleSetFacts } from "../../model/cluster/facts";
import type { PermitFor } from "../../model/guard/verdict";
import type { CloudContext } from "../common/context";
import { listInstances } from "../common/machines";

type AskToDelete = () => Promise<PermitFor<"machine"> | undefined>;
type AskToResize = (capacity: number) => Promise<PermitFor<"capacity"> | undefined>;

/**
 * One scale set's instances as last read, and the writes to it. In Azure a newer write pre-empts a running one. That is
 * harmless for growth, because the newer capacity includes the older. So only deletions wait for earlier writes.
 */
export class ScaleSet {
  instances: readonly InstanceFacts[] = [];
  /** Since when Azure has counted more machines than it lists, while that holds up a write. */
  listBehindSince: number | undefined;
  private capacityAsked = 0;
  private isOrdering = false;
  private queue: Promise<unknown> = Promise.resolve();
  private reads: Promise<unknown> = Promise.resolve();
  private growth?: { readonly superseded: AbortController; readonly done: Promise<void> };
  private nextDeletion?: { readonly asks: Map<string, AskToDelete>; readonly deleted: Promise<ReadonlySet<string>> };
  private readonly updates = new WriteBudget();
  private readonly deletes = new WriteBudget();

  constructor(
    private readonly context: Pick<CloudContext, "cloud" | "clock" | "target">,
    readonly facts: ScaleSetFacts,
  ) {}

  /** How many instances were requested but are not in the last list. */
  get ordered(): number {
    return Math.max(0, this.capacityAsked - this.instances.length);
  }

  private get size(): number {
    return Math.max(this.capacityAsked, this.instances.length);
  }

  /** False while a request for instances is in flight, or while the write budget calls for a pause. */
  get takesOrders(): boolean {
    return !this.isOrdering && this.context.clock.now() >= this.updates.nextAt;
  }

  // Reads run one at a time, so that an older list never overwrites a newer one.
  refresh(): Promise<void> {
    const read = this.reads.then(async () => void (this.instances = await listInstances(this.context, this.facts)));
    this.reads = read.catch(() => undefined);
    return read;
  }

  /** Resolves once the machines have booted, or a later request has superseded this one. */
  async grow(by: number, ask: AskToResize): Promise<void> {
    this.isOrdering = true;
    const sizeWhenDecided = this.size;
    const { done } = await this.inTurn(() => this.order(by, sizeWhenDecided, ask)).finally(
      () => (this.isOrdering = false),
    );
    await done;
  }

  /**
   * Instances that are passed in while another write runs are deleted together, in one call. The wait can be long, so
   * each permit is asked for just before that call. Returns false if it was refused.
   */
  async delete({ instanceId }: InstanceFacts, ask: AskToDelete): Promise<boolean> {
    const { cloud, clock } = this.context;
    if (!this.nextDeletion) {
      const asks = new Map<string, AskToDelete>();
      const deleted = this.inTurn(async () => {
        await this.growth?.done.catch(() => undefined);
        await clock.sleep(Math.max(0, this.deletes.nextAt - clock.now()));
        this.nextDeletion = undefined;
        const answers = await Promise.all([...asks].map(async ([id, each]) => [id, await each()] as const));
        const permits = new Map(answers.flatMap(([id, permit]) => (permit ? [[id, permit] as const] : [])));
        if (permits.size > 0) {
          this.deletes.spend(clock.now());
          await cloud.deleteInstances(this.facts.name, permits);
          await this.refresh();
        }
        return new Set(permits.keys());
      });
      this.nextDeletion = { asks, deleted };
    }
    this.nextDeletion.asks.set(instanceId, ask);
    return (await this.nextDeletion.deleted).has(instanceId);
  }

  private async order(by: number, sizeWhenDecided: number, ask: AskToResize): Promise<{ done?: Promise<void> }> {
    const { cloud, clock } = this.context;
    await this.refresh();
    // Machines that have gone since are not made up for here, and those that someone else has added count.
    const capacity = Math.min(sizeWhenDecided, this.size) + by;
    const permit = await ask(capacity);
    if (!permit) return {};
    this.updates.spend(clock.now());
    const booted = await cloud.setCapacity(permit);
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
