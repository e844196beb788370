import type { Hardware, Machine, MachineSpec, Wiring } from "../support/hardware";
import type { HollowRequest } from "./event-log";
import type { HollowFleet } from "./fleet";

/** Real machines, until a benchmark asks that every further one be hollow. */
export class SwitchableHardware implements Hardware {
  private fleet: HollowFleet | undefined;

  constructor(private readonly real: Hardware) {}

  async createMachine(spec: MachineSpec): Promise<Machine> {
    return this.fleet?.createMachine(spec) ?? this.real.createMachine(spec);
  }

  applyWiring(wiring: Wiring): Promise<void> {
    return this.real.applyWiring(wiring);
  }

  async control(request: HollowRequest): Promise<unknown> {
    // Loaded late, because the Kubernetes client is slow to load and only a benchmark needs it.
    const { HollowFleet } = await import("./fleet.js");
    if (request.action === "enable") this.fleet ??= new HollowFleet(request.kubeconfig);
    if (!this.fleet) throw new Error("Hollow machines are not enabled.");
    if (request.action === "begin") this.fleet.begin(request.seed);
    return request.action === "ready-pods" ? this.fleet.readyPods : this.fleet.eventLog;
  }
}
