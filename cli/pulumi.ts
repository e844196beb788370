// The `pulumi` command, which alone can read and write a stack's state.
import { spawn } from "node:child_process";
import { text } from "node:stream/consumers";
import type { StackState } from "../model/stored/stack-state";

export type StackCommands = Pick<Pulumi, "exportState" | "importState" | "cancel" | "up" | "refresh">;

export class Pulumi {
  /** Without a stack's name, commands use the selected stack. */
  constructor(private readonly stack: string | undefined) {}

  async exportState(secrets: "shown" | "encrypted"): Promise<StackState> {
    return JSON.parse(
      await this.capture(["stack", "export", ...(secrets === "shown" ? ["--show-secrets"] : [])]),
    ) as StackState;
  }

  async importState(state: StackState): Promise<void> {
    await this.capture(["stack", "import"], JSON.stringify(state));
  }

  async unprotect(urn: string): Promise<void> {
    await this.capture(["state", "unprotect", urn, "--yes"]);
  }

  async selectedStack(): Promise<string> {
    return (await this.capture(["stack", "--show-name"])).trim();
  }

  async cancel(): Promise<void> {
    await this.capture(["cancel", "--yes"]);
  }

  /** Runs `pulumi up` on this terminal. Returns true if it succeeded. */
  up(variables: Readonly<Record<string, string>> = {}): Promise<boolean> {
    return this.onTerminal("up", variables);
  }

  refresh(): Promise<boolean> {
    return this.onTerminal("refresh", {});
  }

  /** Returns the preview's errors. A failed preview always has at least one. */
  async preview(variables: Readonly<Record<string, string>>): Promise<string[]> {
    const [status, output, errors] = await this.run(["preview", "--json", "--color=never"], undefined, variables);
    if (status === 0) return [];
    const { diagnostics = [] } = JSON.parse(output.startsWith("{") ? output : "{}") as {
      diagnostics?: { severity: string; message: string }[];
    };
    const messages = diagnostics.filter(({ severity }) => severity === "error").map(({ message }) => message);
    return (messages.length > 0 ? messages : [errors || "pulumi preview failed."]).map((message) =>
      message.trim().replace(/^error: /, ""),
    );
  }

  private async onTerminal(command: string, variables: Readonly<Record<string, string>>): Promise<boolean> {
    const args = this.withStack([command, "--yes", "--skip-preview"]);
    return (
      (await this.exitOf(spawn("pulumi", args, { stdio: "inherit", env: { ...process.env, ...variables } }))) === 0
    );
  }

  private run(args: readonly string[], input?: string, variables = {}): Promise<[number | null, string, string]> {
    const child = spawn("pulumi", this.withStack([...args, "--non-interactive"]), {
      env: { ...process.env, ...variables },
    });
    child.stdin.on("error", () => undefined).end(input);
    return Promise.all([this.exitOf(child), text(child.stdout), text(child.stderr)]);
  }

  private async capture(args: readonly string[], input?: string): Promise<string> {
    const [status, output, errors] = await this.run(args, input);
    if (status === 0) return output;
    throw new Error(`pulumi ${args.slice(0, 2).join(" ")} failed: ${errors.trim().replace(/^error: /, "")}`);
  }

  private withStack(args: readonly string[]): string[] {
    return this.stack ? [...args, `--stack=${this.stack}`] : [...args];
  }

  private exitOf(child: ReturnType<typeof spawn>): Promise<number | null> {
    return new Promise((resolve, reject) => {
      child
        .on("close", resolve)
        .on("error", () => reject(new Error("The pulumi command is not on the PATH. Install it, or add it there.")));
    });
  }
}
