import type { Hardware, Machine, MachineSpec, Wiring } from "../support/hardware";
import type { Layout } from "../support/layout";
import { NamespaceMachine } from "./machine";
import { Network } from "./network";

/** Machines and their network, made of Linux namespaces. It must be used from inside the router. */
export class NamespaceHardware implements Hardware {
  private readonly network = new Network();
  private machinesMade = 0;

  constructor(
    private readonly layout: Layout,
    private readonly baseImage: string,
  ) {}

  async createMachine(spec: MachineSpec): Promise<Machine> {
    const id = `vm${this.machinesMade++}`;
    const machine = new NamespaceMachine(spec, { layout: this.layout, baseImage: this.baseImage, id });
    await machine.install();
    try {
      await this.network.admit(spec);
      await machine.powerOn();
    } catch (error) {
      await machine.destroy();
      throw error;
    }
    return machine;
  }

  applyWiring(wiring: Wiring): Promise<void> {
    return this.network.apply(wiring);
  }
}
