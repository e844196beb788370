// The `pulumi` command, which alone can read and write a stack's state.
import { spawn } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { outputOfPulumi, PULUMI_MISSING, runPulumi } from "../hooks/clients/pulumi";
import type { EngineStep } from "../model/report/engine-steps";
import type { ReportOfComponent } from "../model/report/stack";
import { REPORT_FILE_VARIABLE, stackNameOf } from "../model/stored/hook-protocol";
import type { StackState } from "../model/stored/stack-state";
import { MINUTE } from "../model/util/time";

const PREVIEW_LIMIT = 30 * MINUTE;
const UNASKED = ["--yes", "--skip-preview"];

/** For an update whose state lacks objects that the cluster has. The Kubernetes provider would refuse to create those. */
export const OVER_EXISTING_OBJECTS = { PULUMI_K8S_UPSERT_EXISTING_OBJECTS: "true" };

export type StackCommands = Pick<
  Pulumi,
  "selectedStack" | "exportState" | "importState" | "cancel" | "up" | "withReports" | "refresh"
>;

type Variables = Readonly<Record<string, string>>;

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
    return stackNameOf((await this.capture(["stack", "--show-name", "--fully-qualify-stack-names"])).trim());
  }

  async cancel(): Promise<void> {
    await this.capture(["cancel", "--yes"]);
  }

  /** Runs `pulumi up` on this terminal. Returns true if it succeeded. */
  up(variables: Variables = {}, flags: readonly string[] = []): Promise<boolean> {
    return this.onTerminal(["up", ...UNASKED, ...flags], variables);
  }

  /** Runs a preview or an update on this terminal, and also gives the report of each cluster that it came to. */
  async withReports(
    command: "preview" | "up",
    variables: Variables,
    flags: readonly string[],
  ): Promise<{ succeeded: boolean; reports: ReportOfComponent[] }> {
    const args = [command, ...(command === "up" ? UNASKED : []), ...flags];
    const [succeeded, reports] = await collectingReports((own) => this.onTerminal(args, { ...variables, ...own }));
    return { succeeded, reports };
  }

  refresh(): Promise<boolean> {
    return this.onTerminal(["refresh", ...UNASKED], {});
  }

  /** Returns a step for every resource, changed or not, and the errors. A failed preview always has at least one. */
  async preview(variables: Variables): Promise<{ steps: EngineStep[]; errors: string[] }> {
    // Only the order of a replacement's own steps shows that it deletes first.
    const args = this.withStack(["preview", "--json", "--color=never", "--show-sames", "--show-replacement-steps"]);
    const { succeeded, output, errors } = await runPulumi(args, {
      variables: { ...variables, PULUMI_ENABLE_STREAMING_JSON_PREVIEW: "false" },
      within: PREVIEW_LIMIT,
    });
    const { steps = [], diagnostics = [] } = JSON.parse(succeeded || output.startsWith("{") ? output : "{}") as {
      steps?: EngineStep[];
      diagnostics?: { severity: string; message: string }[];
    };
    if (succeeded) return { steps, errors: [] };
    const messages = diagnostics.filter(({ severity }) => severity === "error").map(({ message }) => message);
    const causes = messages.length > 0 ? messages : [errors || "pulumi preview failed."];
    return { steps, errors: causes.map((message) => message.trim().replace(/^error: /, "")) };
  }

  // This has no time limit of its own. Each step has one, and killing the engine would leave the stack locked.
  private onTerminal(command: readonly string[], variables: Variables): Promise<boolean> {
    const args = this.withStack(command);
    return new Promise((resolve, reject) => {
      spawn("pulumi", args, { stdio: "inherit", env: { ...process.env, ...variables } })
        .on("close", (status) => resolve(status === 0))
        .on("error", () => reject(new Error(PULUMI_MISSING)));
    });
  }

  private capture(args: readonly string[], input?: string): Promise<string> {
    return outputOfPulumi(this.withStack(args), { input });
  }

  private withStack(args: readonly string[]): string[] {
    return this.stack ? [...args, `--stack=${this.stack}`] : [...args];
  }
}

/** Runs the program with the variables that make each cluster write its report, and reads those back. */
export async function collectingReports<T>(
  run: (variables: Variables) => Promise<T>,
): Promise<[T, ReportOfComponent[]]> {
  const folder = mkdtempSync(join(tmpdir(), "baton-"));
  const file = join(folder, "reports");
  try {
    writeFileSync(file, "");
    const result = await run({ [REPORT_FILE_VARIABLE]: file });
    const reports = readFileSync(file, "utf8")
      .split("\n")
      .filter(Boolean)
      .map((line) => JSON.parse(line) as ReportOfComponent);
    return [result, reports.sort((a, b) => (a.cluster < b.cluster ? -1 : 1))];
  } finally {
    rmSync(folder, { recursive: true });
  }
}
