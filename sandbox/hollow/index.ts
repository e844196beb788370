import { setTimeout as sleep } from "node:timers/promises";
import type { Hardware, Machine, MachineSpec, Wiring } from "../support/hardware";
import type { HollowRequest } from "./event-log";
import type { HollowFleet } from "./fleet";

/** Real machines, until a benchmark asks that every further worker be hollow. */
export class SwitchableHardware implements Hardware {
  private fleet: HollowFleet | undefined;
  private times = { buildMs: 0, deleteMs: 0 };

  constructor(private readonly real: Hardware) {}

  async createMachine(spec: MachineSpec): Promise<Machine> {
    if (this.fleet && !spec.hostName.startsWith("master-")) return this.fleet.createMachine(spec);
    await sleep(this.times.buildMs);
    const machine = await this.real.createMachine(spec);
    return {
      runScript: (script, options) => machine.runScript(script, options),
      powerOff: () => machine.powerOff(),
      powerOn: () => machine.powerOn(),
      destroy: () => machine.destroy().then(() => sleep(this.times.deleteMs)),
    };
  }

  applyWiring(wiring: Wiring): Promise<void> {
    return this.real.applyWiring(wiring);
  }

  async control(request: HollowRequest): Promise<unknown> {
    if (request.action === "time-vms") return (this.times = request);
    // Loaded late, because the Kubernetes client is slow to load and only a benchmark needs it.
    const { HollowFleet } = await import("./fleet.js");
    if (request.action === "enable") this.fleet ??= new HollowFleet(request.kubeconfig);
    if (!this.fleet) throw new Error("Hollow machines are not enabled.");
    if (request.action === "begin") this.fleet.begin(request.seed);
    return request.action === "ready-pods" ? this.fleet.readyPods : this.fleet.eventLog;
  }
}
