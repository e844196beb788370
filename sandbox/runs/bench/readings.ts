// The CPU time and the memory of Baton's own processes.
import { readFileSync, writeFileSync } from "node:fs";
import { compiledFile } from "../../support/paths";
import type { Variables } from "../../workspace/environment";
import type { Sandbox } from "../../workspace/sandbox";

export const PROGRAM = "program";

export interface Reading {
  /** A hook's name, or PROGRAM. */
  readonly step: string;
  readonly cpuSeconds: number;
  readonly megabytes: number;
}

/** Commands that run with these variables are measured. */
export function startMeter(sandbox: Sandbox): { variables: Variables; read(): Reading[] } {
  const file = sandbox.layout.path("meter");
  writeFileSync(file, "");
  return {
    variables: {
      NODE_OPTIONS: `--require ${JSON.stringify(compiledFile("sandbox/runs/bench/meter.js"))}`,
      BENCH_METER_FILE: file,
    },
    read: () =>
      readFileSync(file, "utf8")
        .trim()
        .split("\n")
        .map((line) => JSON.parse(line) as Reading),
  };
}
