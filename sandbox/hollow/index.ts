import type { Hardware, Machine, MachineSpec, Wiring } from "../hardware";
import type { HollowRequest } from "./diary";
import { HollowFleet } from "./fleet";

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

  control(request: HollowRequest): unknown {
    if (request.action === "enable") this.fleet ??= new HollowFleet(request.kubeconfig);
    if (!this.fleet) throw new Error("Hollow machines are not enabled.");
    if (request.action === "begin") this.fleet.begin(request.seed);
    return request.action === "ready-pods" ? this.fleet.readyPods : this.fleet.diary;
  }
}
