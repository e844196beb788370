import type { Machine, ScriptOptions, ScriptResult } from "../../support/hardware";
import { ArmError, conflict } from "../arm/errors";
import { type ActionResult, type Body, Resource } from "../arm/resource";
import type { PowerState } from "../control";
import type { JsonObject } from "../json";
import type { NetworkInterface } from "../network/network-interface";
import { Subnet } from "../network/virtual-network";

const OUTPUT_LIMIT = 4096;

export function outputTail(output: string): string {
  return Buffer.from(output).subarray(-OUTPUT_LIMIT).toString();
}

/** A VM or a scale set's instance: a resource with a real machine behind it. */
export abstract class Computer<B extends Body = Body> extends Resource<B> {
  abstract readonly hostName: string;
  abstract readonly size: string;
  abstract readonly identityIds: readonly string[];
  protected abstract readonly nic: NetworkInterface | undefined;
  powerState: PowerState = "starting";
  protected failure: ArmError | undefined;
  private machine: Promise<Machine> | undefined;
  private destroyed: Promise<void> | undefined;
  private failsScripts = false;

  get address(): string {
    return this.nic?.endpoint.address ?? "";
  }

  get isSpot(): boolean {
    return false;
  }

  protected get dataDiskLuns(): number[] {
    return [];
  }

  /** Runs a script for the guest agent, which an injected fault may break. */
  async runAsAgent(script: string, options: ScriptOptions): Promise<ScriptResult> {
    if (this.failsScripts) return { exitCode: 1, stdout: "", stderr: "The sandbox was asked to fail this boot.\n" };
    return this.run(script, options);
  }

  async run(script: string, options: ScriptOptions): Promise<ScriptResult> {
    return (await this.hardware()).runScript(script, options);
  }

  async powerOff(): Promise<void> {
    const machine = await this.hardware();
    if (this.powerState === "stopped") return;
    this.powerState = "stopped";
    await machine.powerOff();
    this.cloud.journal.machine("powered-off", this.hostName);
  }

  async powerOn(): Promise<void> {
    const machine = await this.hardware();
    if (this.powerState !== "stopped") return;
    this.powerState = "starting";
    try {
      await machine.powerOn();
    } catch (error) {
      this.powerState = "stopped";
      throw error;
    }
    this.powerState = "running";
    this.cloud.journal.machine("powered-on", this.hostName);
  }

  override async release(): Promise<void> {
    this.destroyed ??= this.destroyMachine().catch((error: unknown) => {
      this.destroyed = undefined;
      throw error;
    });
    await this.destroyed;
  }

  override act(action: string): ActionResult | undefined {
    switch (action) {
      case "GET instanceview":
        return { body: this.instanceView() };
      case "POST start":
        return { work: () => this.powerOn() };
      case "POST poweroff":
        return { work: () => this.powerOff() };
      case "POST restart":
        return { work: () => this.powerOff().then(() => this.powerOn()) };
      default:
        return undefined;
    }
  }

  protected instanceView(): JsonObject {
    const { state, failure, powerState } = this;
    const provisioning =
      state === "Failed" && failure
        ? { code: `ProvisioningState/failed/${failure.code}`, level: "Error", message: failure.message }
        : { code: `ProvisioningState/${state.toLowerCase()}`, level: "Info" };
    // Azure reports a machine as stopped for a moment while it creates it. Here that lasts until it runs.
    const shown = state === "Creating" && powerState === "starting" ? "stopped" : powerState;
    const power = { code: `PowerState/${shown}`, level: "Info", displayStatus: `VM ${shown}` };
    const agent = powerState === "running" ? "Ready" : "Not Ready";
    return {
      computerName: this.hostName,
      platformFaultDomain: 0,
      platformUpdateDomain: 0,
      vmAgent: { statuses: [{ displayStatus: agent }] },
      statuses: [{ ...provisioning, time: this.createdAt }, power],
    };
  }

  protected async boot(): Promise<void> {
    const { store, hardware, faults, journal, fabric } = this.cloud;
    const subnet = store.referenced(Subnet, this.nic?.endpoint.subnetId ?? "").prefix;
    if (faults.noHardware && !this.machine) {
      this.powerState = "stopped";
      this.failure = new ArmError(500, "AllocationFailed", `No hardware could be found for ${this.hostName}.`);
      throw this.failure;
    }
    this.failsScripts = faults.failsBootOf(this.hostName);
    this.machine ??= hardware.createMachine({
      hostName: this.hostName,
      address: this.address,
      subnet,
      dataDiskLuns: this.dataDiskLuns,
    });
    try {
      const [machine, sabotage] = [await this.machine, faults.sabotageOf(this.hostName)];
      if (sabotage) await machine.runScript(sabotage, { environment: {}, signal: new AbortController().signal });
    } catch (error) {
      this.powerState = "stopped";
      this.failure = new ArmError(500, "OSProvisioningTimedOut", `${this.hostName} did not boot: ${String(error)}`);
      throw this.failure;
    }
    this.powerState = "running";
    journal.machine("created", this.hostName);
    await fabric.sync();
  }

  private async hardware(): Promise<Machine> {
    if (!this.machine || this.destroyed) throw conflict("OperationNotAllowed", `${this.hostName} is being deleted.`);
    return this.machine;
  }

  private async destroyMachine(): Promise<void> {
    const machine = await this.machine?.catch(() => undefined);
    if (!machine) return;
    this.powerState = "stopped";
    await machine.destroy();
    this.cloud.journal.machine("deleted", this.hostName);
  }
}
