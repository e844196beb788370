import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Report } from "../model/report";
import { escaped, reportAsMarkdown } from "../model/report/markdown";
import { REPORT_FILE_VARIABLE } from "../model/stored/hook-protocol";
import { Pulumi } from "./pulumi";
import type { StackOptions } from "./session";

/** Runs a real preview, because only the user's program knows the cluster's arguments. */
export async function plan(options: StackOptions & { json?: boolean }): Promise<boolean> {
  const { reports, errors } = await preview(new Pulumi(options.stack));
  const clusters = reports.filter(({ cluster }) => !options.cluster || cluster === options.cluster);
  if (clusters.length === 0 && errors.length === 0)
    errors.push(`no-cluster: The program declares no cluster${options.cluster ? ` named ${options.cluster}` : ""}.`);
  // A refusal is already part of its report, so it is not printed again.
  const others = clusters.some(({ isRefused }) => isRefused) ? [] : errors;
  const failure =
    others.length > 0
      ? [
          "### The preview failed",
          others
            .flatMap((text) => text.split("\n"))
            .map((line) => `- ${escaped(line)}`)
            .join("\n"),
        ]
      : [];
  console.log(
    options.json
      ? JSON.stringify({ clusters, errors }, undefined, 2)
      : [...clusters.map(reportAsMarkdown), ...failure].join("\n\n"),
  );
  return errors.length === 0;
}

async function preview(pulumi: Pulumi): Promise<{ reports: Report[]; errors: string[] }> {
  const folder = mkdtempSync(join(tmpdir(), "baton-"));
  const file = join(folder, "reports");
  try {
    writeFileSync(file, "");
    const errors = await pulumi.preview({ [REPORT_FILE_VARIABLE]: file });
    const reports = readFileSync(file, "utf8")
      .split("\n")
      .filter(Boolean)
      .map((line) => JSON.parse(line) as Report);
    return { reports: reports.sort((a, b) => (a.cluster < b.cluster ? -1 : 1)), errors };
  } finally {
    rmSync(folder, { recursive: true });
  }
}
