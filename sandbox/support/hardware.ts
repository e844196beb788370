/** What the resource manager (`azure/`) needs from the machines and their network (`machines/`). */
export interface Hardware {
  /** Makes a disk and powers the machine on. Resolves once it can run scripts. */
  createMachine(spec: MachineSpec): Promise<Machine>;
  /** Makes the wiring match `wiring`. Calls take effect in order, and leave established flows alone. */
  applyWiring(wiring: Wiring): Promise<void>;
}

export interface MachineSpec {
  readonly hostName: string;
  readonly address: string;
  /** The subnet that holds `address`, in CIDR form. */
  readonly subnet: string;
  readonly dataDiskLuns?: readonly number[];
}

export interface Machine {
  /** Runs a script as root, as the guest agent does. Rejects if the machine is, or goes, off. */
  runScript(script: string, options: ScriptOptions): Promise<ScriptResult>;
  /** Pulls the plug: nothing shuts down gracefully. The disk stays. */
  powerOff(): Promise<void>;
  powerOn(): Promise<void>;
  /** Powers off and removes everything of the machine. Safe to repeat. */
  destroy(): Promise<void>;
}

export interface ScriptOptions {
  /** Never appears on a command line. */
  readonly environment: Readonly<Record<string, string>>;
  /** Aborting kills the script. */
  readonly signal: AbortSignal;
}

export interface ScriptResult {
  readonly exitCode: number;
  readonly stdout: string;
  readonly stderr: string;
}

export interface Wiring {
  readonly loadBalancerRules: readonly LoadBalancerRule[];
  readonly routes: readonly Route[];
}

export interface LoadBalancerRule {
  readonly frontendAddress: string;
  readonly frontendPort: number;
  readonly backendPort: number;
  /** Only those that pass the probe. With none, new connections hang. */
  readonly backendAddresses: readonly string[];
  /** A backend then gets packets that are still addressed to the frontend. */
  readonly isFloating?: boolean;
}

export interface Route {
  readonly prefix: string;
  readonly nextHopAddress: string;
}
