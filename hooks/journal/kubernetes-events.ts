import { type Event, type MachinePhase, shortRunId } from "../../model/stored/events";
import { SECOND } from "../../model/util/time";
import type { KubernetesEvent } from "../clients/kubernetes/events";
import type { ClusterContext } from "../common/context";
import { atMost } from "../support/at-most";
import { firstLineOf } from "../support/each-of";
import type { Listener } from "../support/progress";

const AT_ONCE = 4;
const LONGEST_CLOSE = 3 * SECOND;

const OF_NODE: Partial<Record<MachinePhase, readonly [reason: string, verb: string]>> = {
  draining: ["Draining", "is draining"],
  deleting: ["Deleting", "is deleting the machine of"],
  kept: ["Kept", "has stopped draining"],
};

/** Tells an application's team, in `kubectl get events`, why a pod has moved. No step waits for that. */
export class KubernetesEvents implements Listener {
  private readonly queue: KubernetesEvent[] = [];
  private readonly senders = new Set<Promise<void>>();
  private obstacle?: string;

  constructor(
    private readonly context: ClusterContext,
    private readonly run: string,
  ) {}

  hear(event: Event): void {
    const told = this.wordsFor(event);
    if (!told) return;
    const by = this.context.host.job?.actor ?? this.context.host.operator();
    this.queue.push({
      ...told,
      time: event.time,
      message: `${told.message} Begun by ${by}, as ${shortRunId(this.run)}.`,
    });
    if (this.senders.size >= AT_ONCE) return;
    const sender: Promise<void> = this.send().finally(() => this.senders.delete(sender));
    this.senders.add(sender);
  }

  async close(): Promise<void> {
    await atMost(this.context.clock, LONGEST_CLOSE, Promise.all([...this.senders, this.send()]));
    if (this.obstacle) this.context.progress.warn(`some Kubernetes Events were not recorded: ${this.obstacle}`);
  }

  private wordsFor(event: Event): Omit<KubernetesEvent, "time"> | undefined {
    if (event.type === "pod") {
      const { pod, phase, machine, reason } = event;
      const [namespace, name = ""] = pod.name.split("/");
      return {
        regarding: { kind: "Pod", namespace, name, uid: pod.uid },
        reason: phase === "evicted" ? "Evicted" : "Deleted",
        message: `Baton ${phase} this pod on ${machine}: ${reason}.`,
      };
    }
    const words = event.type === "machine" && OF_NODE[event.phase];
    if (!words) return undefined;
    // A kubelet gives its Node's name as the uid, and `kubectl describe node` looks for that.
    const regarding = { kind: "Node", name: event.machine, uid: event.machine } as const;
    return {
      regarding,
      reason: words[0],
      message: `Baton ${words[1]} this node${event.reason ? `: ${event.reason}` : ""}.`,
    };
  }

  private async send(): Promise<void> {
    for (let next = this.queue.shift(); next; next = this.queue.shift())
      await this.context.recordEvent(next).catch((thrown: unknown) => void (this.obstacle = firstLineOf(thrown)));
  }
}
