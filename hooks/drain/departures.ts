// Every pod and machine that Baton stops goes through here, and so into the stream of events, with the reason.
import { isLive, isPerNode, podName, type PodFacts, workloadKeyOf } from "../../model/cluster/pod";
import { groupNameOf, poolOfMachine, slotOfMachine } from "../../model/spec/names";
import type { EventOf, MachinePhase, PodReference } from "../../model/stored/events";
import { SECOND } from "../../model/util/time";
import type { Eviction } from "../clients/kubernetes/client";
import type { PlanContext } from "../common/context";
import { atMost } from "../support/at-most";

const LONGEST_LOOK = 5 * SECOND;

type PodPhase = EventOf<"pod">["phase"];

export class Departures {
  /** Why nodes are drained, where the plan does not tell. */
  usualReason: string | undefined;
  private readonly reasons = new Map<string, string>();
  private readonly phases = new Map<string, MachinePhase>();
  /** Each pod's node, by its uid. The journal has a pod's name before the pod is stopped, so that a kill cannot lose it. */
  private readonly named = new Map<string, string | undefined>();
  private readonly stopped = new Set<string>();

  constructor(private readonly context: PlanContext) {}

  /** Gives the reason for one node, in words that can follow "because". */
  explain(node: string, reason: string): void {
    this.reasons.set(node, reason);
  }

  hasBegun(node: string): boolean {
    return this.phases.has(node);
  }

  /** Resolves once the pods may be evicted. */
  async beginDrain(node: string, pods: readonly PodFacts[]): Promise<void> {
    if (this.hasBegun(node)) return;
    this.enter("draining", node, `draining ${node}`, pods);
    await this.context.progress.save();
  }

  endDrain(node: string): void {
    if (this.phases.get(node) === "draining") this.enter("drained", node, `drained ${node}`);
  }

  /** For a node that stays after all, or for every node. */
  keep(node?: string): void {
    for (const [name, phase] of this.phases) {
      if (name !== (node ?? name) || phase === "deleting") continue;
      this.context.progress.machine("kept", name, `kept ${name}`);
      this.phases.delete(name);
      for (const [uid, on] of this.named) if (on === name) this.named.delete(uid);
    }
  }

  /** `pods` stop with the machine. `deletion` returns false if it was refused. */
  async deleteMachine(node: string, pods: readonly PodFacts[], deletion: () => Promise<boolean>): Promise<boolean> {
    const left = pods.filter((pod) => isLive(pod) && !isPerNode(pod) && !this.stopped.has(pod.uid));
    const isNew = !this.hasBegun(node) || left.some(({ uid }) => !this.named.has(uid));
    if (this.phases.get(node) !== "deleting") this.enter("deleting", node, `deleting ${node}`, left);
    if (isNew) await this.context.progress.save();
    if (!(await deletion())) {
      this.phases.set(node, "drained");
      return false;
    }
    for (const pod of left) this.report("deleted", pod);
    // Azure may give the name to a later instance.
    for (const known of [this.phases, this.reasons]) known.delete(node);
    return true;
  }

  async evict(pod: PodFacts, { grace, reason }: { grace?: number; reason?: string } = {}): Promise<Eviction> {
    if (this.isUnnamed(pod)) await this.name(pod);
    const answer = await this.ask(this.context.kubernetes.evict(pod, grace), "evicted", pod, reason);
    if (answer.accepted) this.report("evicted", pod, reason);
    return answer;
  }

  async delete(pod: PodFacts, reason: string): Promise<void> {
    if (this.isUnnamed(pod)) await this.name(pod);
    await this.ask(this.context.kubernetes.deletePod(pod), "deleted", pod, reason);
    this.report("deleted", pod, reason);
  }

  /** A request whose reply was lost may have stopped the pod all the same. */
  private async ask<T>(request: Promise<T>, phase: PodPhase, pod: PodFacts, reason?: string): Promise<T> {
    try {
      return await request;
    } catch (thrown) {
      const { kubernetes, clock } = this.context;
      const look = async (): Promise<void> => {
        const pods = await kubernetes.listPodsOn(pod.nodeName ?? "");
        if (!pods.some((each) => each.uid === pod.uid && isLive(each))) this.report(phase, pod, reason);
      };
      await atMost(clock, LONGEST_LOOK, look());
      throw thrown;
    }
  }

  private reasonFor(node: string): string {
    const { outline, replacements } = this.context.plan;
    const group = groupNameOf(poolOfMachine(node));
    return (
      this.reasons.get(node) ??
      this.usualReason ??
      outline?.steps.find(({ what, reason }) => what === group && reason)?.reason ??
      replacements[slotOfMachine(node)] ??
      "it is no longer needed"
    );
  }

  private enter(phase: MachinePhase, node: string, text: string, pods?: readonly PodFacts[]): void {
    const unnamed = pods?.filter((pod) => isLive(pod) && this.isUnnamed(pod));
    for (const { uid } of unnamed ?? []) this.named.set(uid, node);
    this.phases.set(node, phase);
    const details = unnamed && { reason: this.reasonFor(node), pods: unnamed.map(referenceTo) };
    this.context.progress.machine(phase, node, text, details);
  }

  private isUnnamed(pod: PodFacts): boolean {
    return !isPerNode(pod) && !this.named.has(pod.uid);
  }

  private name(pod: PodFacts): Promise<void> {
    const { progress } = this.context;
    this.named.set(pod.uid, pod.nodeName);
    progress.emit({ type: "wait", machine: pod.nodeName, pods: [referenceTo(pod)] }, `pod ${podName(pod)} is to stop`);
    return progress.save();
  }

  private report(phase: PodPhase, pod: PodFacts, reason?: string): void {
    if (this.stopped.has(pod.uid)) return;
    this.stopped.add(pod.uid);
    const machine = pod.nodeName ?? "";
    const body = { phase, machine, pod: referenceTo(pod), reason: reason ?? this.reasonFor(machine) };
    this.context.progress.emit({ type: "pod", ...body }, `${phase} ${podName(pod)}`);
  }
}

function referenceTo(pod: PodFacts): PodReference {
  return { name: podName(pod), uid: pod.uid, workload: workloadKeyOf(pod) || undefined };
}
