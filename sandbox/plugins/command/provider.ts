import { randomBytes } from "node:crypto";
import type { Attempt, Checked, Difference, Provider, Stored, Subject } from "../provider";
import { changesBetween, type Properties, revealSecrets, UNKNOWN } from "../values";
import { runShell, type ShellOutput, type ShellSettings } from "./shell";

const SHARED_INPUTS = ["addPreviousOutputInEnv", "dir", "environment", "interpreter", "logging", "stdin"];
const COMMAND_INPUTS = [...SHARED_INPUTS, "create", "update", "delete", "triggers"];
const RUN_INPUTS = [...SHARED_INPUTS, "command"];
const UNKNOWN_OUTPUT = { stdout: UNKNOWN, stderr: UNKNOWN };

interface CommandInputs extends ShellSettings {
  readonly create?: string;
  readonly update?: string;
  readonly delete?: string;
  readonly addPreviousOutputInEnv?: boolean;
}

/** `local.Command` and `local.run`, as version 1.2.1 of the command provider behaves. */
export class CommandProvider implements Provider {
  readonly version = "1.2.1";
  readonly acceptsSecrets = true;

  constructor(
    private readonly show: (urn: string, line: string) => Promise<void>,
    private readonly run = runShell,
  ) {}

  async check({ type }: Subject, _olds: Properties, news: Properties): Promise<Checked> {
    if (type !== "command:local:Command") throw new Error(`The sandbox's command provider has no ${type}.`);
    return { inputs: news, failures: failuresOf(news, COMMAND_INPUTS) };
  }

  diff(_subject: Subject, olds: Properties, news: Properties): Difference {
    const changes = changesBetween(revealSecrets(olds) as Properties, revealSecrets(news) as Properties);
    const replaces = changes.some(({ property }) => property === "triggers") ? ["triggers"] : [];
    return { changes, replaces, deleteBeforeReplace: false };
  }

  async create(subject: Subject, inputs: Properties, { preview, signal }: Attempt): Promise<Omit<Stored, "inputs">> {
    if (preview) return { id: "", outputs: { ...inputs, ...UNKNOWN_OUTPUT } };
    const settings = revealSecrets(inputs) as CommandInputs;
    const output = await this.step(subject, settings.create, settings, {}, signal);
    return { id: subject.name + randomBytes(4).toString("hex"), outputs: { ...inputs, ...output } };
  }

  async read(_subject: Subject, stored: Stored): Promise<Stored> {
    return stored;
  }

  async update(
    subject: Subject,
    stored: Stored,
    inputs: Properties,
    { preview, signal }: Attempt,
  ): Promise<Properties> {
    if (preview) return { ...inputs, ...UNKNOWN_OUTPUT };
    const settings = revealSecrets(inputs) as CommandInputs;
    const output = await this.step(subject, settings.update ?? settings.create, settings, stored.outputs, signal);
    return { ...inputs, ...output };
  }

  async delete(subject: Subject, { outputs }: Stored, signal: AbortSignal): Promise<void> {
    const settings = revealSecrets(outputs) as CommandInputs;
    await this.step(subject, settings.delete, settings, outputs, signal);
  }

  async invoke(token: string, inputs: Properties, signal: AbortSignal): Promise<Properties> {
    if (token !== "command:local:run") throw new Error(`The sandbox's command provider has no ${token}.`);
    const [failure] = failuresOf(inputs, RUN_INPUTS);
    if (failure) throw new Error(`${failure.property}: ${failure.reason}`);
    const settings = revealSecrets(inputs) as ShellSettings & { command: string };
    return { ...inputs, ...(await this.run(settings.command, settings, (line) => this.show("", line), signal)) };
  }

  private async step(
    { urn }: Subject,
    command: string | undefined,
    settings: CommandInputs,
    lastOutputs: Properties,
    signal: AbortSignal,
  ): Promise<ShellOutput> {
    const { stdout = "", stderr = "" } = revealSecrets(lastOutputs) as Partial<ShellOutput>;
    if (command === undefined) return { stdout, stderr };
    const previous = {
      ...(stdout && { PULUMI_COMMAND_STDOUT: stdout }),
      ...(stderr && { PULUMI_COMMAND_STDERR: stderr }),
    };
    const environment = { ...settings.environment, ...(settings.addPreviousOutputInEnv !== false && previous) };
    return this.run(command, { ...settings, environment }, (line) => this.show(urn, line), signal);
  }
}

function failuresOf(inputs: Properties, supported: readonly string[]): Checked["failures"] {
  const unsupported = Object.keys(inputs).filter((property) => !supported.includes(property));
  const { environment = {} } = revealSecrets(inputs) as { environment?: Properties };
  const notText = Object.keys(environment).filter((name) => typeof environment[name] !== "string");
  return [
    ...unsupported.map((property) => ({ property, reason: "The sandbox's command provider lacks this input." })),
    ...notText.map((name) => ({ property: `environment.${name}`, reason: "The value must be a string." })),
  ];
}
