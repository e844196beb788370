import type {
  Hardware,
  Machine,
  MachineSpec,
  ScriptOptions,
  ScriptResult,
  Wiring,
} from "../../../sandbox/support/hardware";

export const SUCCESS: ScriptResult = { exitCode: 0, stdout: "", stderr: "" };

/** Hardware that only keeps notes, and whose steps a test can script. */
export class FakeHardware implements Hardware {
  readonly machines = new Map<string, MachineSpec>();
  readonly scripts: { hostName: string; script: string; environment: ScriptOptions["environment"] }[] = [];
  wiring: Wiring = { loadBalancerRules: [], routes: [] };
  onBoot = async (): Promise<void> => undefined;
  onDestroy = async (): Promise<void> => undefined;
  onScript: (options: ScriptOptions) => Promise<ScriptResult> = async () => SUCCESS;

  async createMachine(spec: MachineSpec): Promise<Machine> {
    await this.onBoot();
    this.machines.set(spec.hostName, spec);
    return {
      runScript: (script, options) => {
        this.scripts.push({ hostName: spec.hostName, script, environment: options.environment });
        return this.onScript(options);
      },
      powerOff: async () => undefined,
      powerOn: async () => undefined,
      destroy: async () => {
        await this.onDestroy();
        this.machines.delete(spec.hostName);
      },
    };
  }

  async applyWiring(wiring: Wiring): Promise<void> {
    this.wiring = wiring;
  }
}

/** A step that waits until the test opens it. */
export function gate(): { wait: () => Promise<void>; open: () => void } {
  let open = (): void => undefined;
  const opened = new Promise<void>((resolve) => (open = resolve));
  return { wait: () => opened, open };
}
