// A copy of the cluster's Nodes, pods and disruption budgets that watches keep current.
import { createInterface } from "node:readline";
import type { NodeFacts, Workloads } from "../../../model/cluster/facts";
import { type PodFacts, workloadKeyOf } from "../../../model/cluster/pod";
import type { Metadata } from "../../../model/kubernetes/api-objects";
import { SECOND } from "../../../model/util/time";
import type { Budget } from "../../../model/workloads/surroundings";
import { backoff } from "../../support/clock";
import { withDeadline } from "../../support/deadline";
import { type ApiServer, CALL_LIMIT, hasStatus, SILENCE_LIMIT } from "./http";
import { budgetFacts, BUDGETS, nodeFacts } from "./objects";
import { podFacts } from "./pods";

// A control plane node that loses power does not close its connections. Short watches limit how long that goes
// unnoticed.
const WATCH_SECONDS = 15;

export interface LiveWorkloads extends Workloads {
  /** Takes what `workloadKeyOf` gives. It returns the same array until one of those pods changes. */
  podsOf(workload: string): readonly PodFacts[];
  budgetsIn(namespace: string): readonly Budget[];
  /** Resolves at the next change, or after this long. If a node is given, only changes to it and to its pods count. */
  changed(within: number, node?: string): Promise<void>;
  close(): void;
}

interface Collection<Item, Facts> {
  readonly path: string;
  factsOf(item: Item): Facts;
  reset(all: Facts[]): void;
  change(facts: Facts, deleted: boolean): void;
}

/** Objects by a key that many share, and then by a name of their own. */
class Index<Facts> {
  private readonly groups = new Map<string, Map<string, Facts>>();
  private readonly lists = new Map<string, readonly Facts[]>();

  get(key: string): readonly Facts[] {
    const list = this.lists.get(key) ?? [...(this.groups.get(key)?.values() ?? [])];
    this.lists.set(key, list);
    return list;
  }

  set(key: string, name: string, facts: Facts): void {
    this.groups.set(key, (this.groups.get(key) ?? new Map<string, Facts>()).set(name, facts));
    this.lists.delete(key);
  }

  delete(key: string, name: string): void {
    this.groups.get(key)?.delete(name);
    this.lists.delete(key);
  }

  clear(): void {
    this.groups.clear();
    this.lists.clear();
  }
}

export class WorkloadCopy implements LiveWorkloads {
  readonly nodes = new Map<string, NodeFacts>();
  private readonly pods = new Map<string, PodFacts>();
  private readonly podsByNode = new Index<PodFacts>();
  private readonly podsByWorkload = new Index<PodFacts>();
  private readonly budgets = new Index<Budget>();
  private readonly closed = new AbortController();
  private readonly waiting = new Map<string | undefined, AbortController>();

  constructor(private readonly api: ApiServer) {}

  /** Lists the Nodes and pods. With `follow`, it lists the budgets too, and goes on watching all three until closed. */
  async load(follow: boolean): Promise<this> {
    const start = async <Item extends { metadata: Metadata }, Facts>(
      collection: Collection<Item, Facts>,
    ): Promise<void> => {
      const resourceVersion = await this.relist(collection);
      if (follow) void this.follow(collection, resourceVersion);
    };
    await Promise.all([
      start({
        path: "/api/v1/nodes",
        factsOf: nodeFacts,
        reset: (all) => {
          this.nodes.clear();
          for (const node of all) this.nodes.set(node.name, node);
        },
        change: (node, deleted) => {
          if (deleted) this.nodes.delete(node.name);
          else this.nodes.set(node.name, node);
          this.announce([node.name, undefined]);
        },
      }),
      start({
        path: "/api/v1/pods",
        factsOf: podFacts,
        reset: (all) => {
          this.pods.clear();
          this.podsByNode.clear();
          this.podsByWorkload.clear();
          for (const pod of all) this.changePod(pod, false);
        },
        change: (pod, deleted) => {
          this.changePod(pod, deleted);
          this.announce([pod.nodeName, undefined]);
        },
      }),
      follow &&
        start({
          path: BUDGETS,
          factsOf: budgetFacts,
          reset: (all) => {
            this.budgets.clear();
            for (const budget of all) this.budgets.set(budget.namespace, budget.name, budget);
          },
          change: (budget, deleted) => {
            if (deleted) this.budgets.delete(budget.namespace, budget.name);
            else this.budgets.set(budget.namespace, budget.name, budget);
          },
        }),
    ]);
    return this;
  }

  allPods(): Iterable<PodFacts> {
    return this.pods.values();
  }

  podsOn(node: string): readonly PodFacts[] {
    return this.podsByNode.get(node);
  }

  podsOf(workload: string): readonly PodFacts[] {
    return this.podsByWorkload.get(workload);
  }

  budgetsIn(namespace: string): readonly Budget[] {
    return this.budgets.get(namespace);
  }

  changed(within: number, node?: string): Promise<void> {
    const next = this.waiting.get(node) ?? new AbortController();
    this.waiting.set(node, next);
    return this.api.clock.sleep(within, next.signal);
  }

  close(): void {
    this.closed.abort();
  }

  private changePod(pod: PodFacts, deleted: boolean): void {
    const before = this.pods.get(pod.uid) ?? pod;
    this.podsByNode.delete(before.nodeName ?? "", pod.uid);
    this.podsByWorkload.delete(workloadKeyOf(before), pod.uid);
    this.pods.delete(pod.uid);
    if (deleted) return;
    this.pods.set(pod.uid, pod);
    if (pod.nodeName) this.podsByNode.set(pod.nodeName, pod.uid, pod);
    if (pod.controller) this.podsByWorkload.set(workloadKeyOf(pod), pod.uid, pod);
  }

  private announce(nodes: readonly (string | undefined)[]): void {
    for (const node of nodes) {
      this.waiting.get(node)?.abort("changed");
      this.waiting.delete(node);
    }
  }

  private async relist<Item, Facts>(collection: Collection<Item, Facts>): Promise<string> {
    const { items, resourceVersion } = await this.api.list(collection.path, collection.factsOf);
    collection.reset(items);
    this.announce([...this.waiting.keys()]);
    return resourceVersion;
  }

  private async follow<Item extends { metadata: Metadata }, Facts>(
    collection: Collection<Item, Facts>,
    from: string,
  ): Promise<void> {
    let resourceVersion: string | undefined = from;
    for (let failures = 0; !this.closed.signal.aborted; failures++) {
      try {
        resourceVersion ??= await this.relist(collection);
        const query = `?watch=true&allowWatchBookmarks=true&timeoutSeconds=${WATCH_SECONDS}&resourceVersion=${resourceVersion}`;
        await withDeadline(CALL_LIMIT, async (late) => {
          const signal = AbortSignal.any([this.closed.signal, late]);
          const timeout = WATCH_SECONDS * SECOND + SILENCE_LIMIT;
          const response = await this.api.open(collection.path + query, { signal, timeout });
          for await (const line of createInterface({ input: response })) {
            const { type, object } = JSON.parse(line) as { type: string; object: Item };
            resourceVersion = type === "ERROR" ? undefined : object.metadata.resourceVersion;
            if (type === "ERROR" || type === "BOOKMARK") continue;
            collection.change(collection.factsOf(object), type === "DELETED");
          }
        });
        failures = 0;
      } catch (thrown) {
        // Whoever waits on this copy has a deadline of its own, and confirms with a fresh list before it deletes.
        if (hasStatus(thrown, 410, 504)) resourceVersion = undefined;
      }
      await this.api.clock.sleep(backoff(failures, 5 * SECOND), this.closed.signal);
    }
  }
}
