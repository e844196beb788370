import { WriteBudget } from "../../model/azure/write-budget";
import type { InstanceFacts, ScaleSetFacts } from "../../model/cluster/facts";
import type { PermitFor } from "../../model/guard/verdict";
import { SECOND } from "../../model/util/time";
import type { CloudContext } from "../common/context";
import { listInstances } from "../common/machines";
import { coalesced } from "../support/coalesce";

type AskToDelete = () => Promise<PermitFor<"machine"> | undefined>;
type AskToResize = (capacity: number) => Promise<PermitFor<"capacity"> | undefined>;

/** A permit takes a reading of the whole pool, so a larger one gathers its deletions for longer. */
const PAUSE_FOR_EACH_INSTANCE = SECOND / 100;
const PERMIT_LASTS = 5 * SECOND;
const PAUSE_FOR_A_LATE_LIST = 10 * SECOND;

interface Deletion {
  readonly ask: AskToDelete;
  /** Whether Azure has deleted the instance, or else the guard has refused. */
  settle(outcome: Promise<boolean>): void;
}

/**
 * One scale set's instances as last read, and the writes to it, which are sent in turn. A growth need not wait for
 * another to end, because the newer capacity includes the older. Nor need a deletion wait for another. But a deletion
 * would pre-empt a growth, which then reports no failed boot. And a capacity is absolute, so it must not be sent while
 * deletions are lowering it.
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
  private readonly unsent = new Map<InstanceFacts, Deletion>();
  private readonly deletions = new Set<Promise<unknown>>();
  private nextPermitsAt = 0;
  readonly refresh = coalesced(() => this.relist(() => listInstances(this.context, this.facts)));
  private readonly updates = new WriteBudget();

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
  takesOrder(by: number, count: number): boolean {
    return !this.isOrdering && this.updates.allows(this.context.clock.now(), by / Math.max(by, count - this.size));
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

  /** The wait for its turn can be long, so the permit is asked for only then. Returns false if it was refused. */
  delete(instance: InstanceFacts, ask: AskToDelete): Promise<boolean> {
    return new Promise((settle) => {
      this.unsent.set(instance, { ask, settle });
      void this.inTurn(() => this.sendDeletions());
    });
  }

  private async sendDeletions(): Promise<void> {
    const { clock } = this.context;
    if (this.unsent.size === 0) return;
    await this.growth?.done.catch(() => undefined);
    await clock.sleep(Math.max(0, this.nextPermitsAt - clock.now()));
    this.nextPermitsAt = clock.now() + this.instances.length * PAUSE_FOR_EACH_INSTANCE;
    const asked = [...this.unsent].map(([instance, { ask, settle }]) => ({ instance, settle, permit: ask() }));
    await Promise.allSettled(asked.map(({ permit }) => permit));
    const lapsesAt = clock.now() + PERMIT_LASTS;
    for (const { instance, settle, permit } of asked) {
      const accepted = permit.then((given) => given && this.context.cloud.deleteInstance(instance, given));
      const deletion = accepted.then((awaitEnd) => awaitEnd !== undefined && this.forgetAfter(awaitEnd(), instance));
      const ended: Promise<unknown> = deletion.catch(() => undefined).finally(() => this.deletions.delete(ended));
      this.deletions.add(ended);
      this.unsent.delete(instance);
      settle(deletion);
      await accepted.catch(() => undefined);
      // Each of the others has a turn of its own to come.
      if (clock.now() > lapsesAt) return;
    }
  }

  private async forgetAfter(deletion: Promise<void>, { instanceId }: InstanceFacts): Promise<true> {
    await deletion;
    await this.relist(async () => this.instances.filter((each) => each.instanceId !== instanceId));
    return true;
  }

  // Reads run one at a time, so that an older list never overwrites a newer one.
  private relist(list: () => Promise<readonly InstanceFacts[]>): Promise<void> {
    const read = this.reads.then(async () => void (this.instances = await list()));
    this.reads = read.catch(() => undefined);
    return read;
  }

  private async order(by: number, sizeWhenDecided: number, ask: AskToResize): Promise<{ done?: Promise<void> }> {
    const { cloud, clock } = this.context;
    await Promise.all(this.deletions);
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
        // A list that lags would have the same capacity asked for again at once, until the write budget is spent.
        if (!signal.aborted && this.ordered > 0) await clock.sleep(PAUSE_FOR_A_LATE_LIST).then(this.refresh);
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
