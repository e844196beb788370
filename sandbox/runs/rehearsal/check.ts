import { existsSync, readFileSync } from "node:fs";
import { rm, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { parse, stringify } from "yaml";
import { decode } from "../../../model/util/decode";
import type { JsonObject } from "../../azure/json";
import { compiledFile } from "../../support/paths";
import { attempt } from "../../support/processes";

interface Finding {
  readonly rule: string;
  readonly severity: string;
  readonly message: string;
}

/**
 * Runs `baton check` on the file, and then on the real upgrade, which the sandbox may only approximate. Returns the
 * config.
 */
export async function judgeUpgrade(file: string, to: string): Promise<JsonObject> {
  await requirePass(file, [file]);
  const config = configIn(file);
  if (config["baton:kubernetesVersion"] === undefined)
    throw new Error(`${file} does not set baton:kubernetesVersion. Copy into it the keys that it inherits.`);

  // The copy is beside the original, so that it finds the same files. Both are checked under one stack name, so that
  // they are the same cluster.
  const bumped = join(dirname(file), `Pulumi.rehearsal-${process.pid}.yaml`);
  await writeFile(bumped, stringify({ config: { ...config, "baton:kubernetesVersion": to } }), { flag: "wx" });
  try {
    await requirePass(`the upgrade to ${to}`, [bumped, "--from", file]);
  } finally {
    await rm(bumped);
  }
  return config;
}

async function requirePass(what: string, args: readonly string[]): Promise<void> {
  const { stdout } = await attempt([process.execPath, compiledFile("cli/main.js"), "check", "--json", ...args]);
  const errors = (JSON.parse(stdout) as { findings: Finding[] }).findings.filter(
    ({ severity }) => severity === "error",
  );
  if (errors.length > 0)
    throw new Error(
      [`baton check refuses ${what}:`, ...errors.map(({ rule, message }) => `${rule}: ${message}`)].join("\n"),
    );
}

function configIn(file: string): JsonObject {
  const text = decode(readFileSync(file)).replace(/\r\n?/g, "\n");
  const { config } = parse(text, { merge: true }) as { config: JsonObject };
  // In a project named baton, Pulumi gives that prefix to a key that has none.
  const project = join(dirname(file), "Pulumi.yaml");
  const isBaton = !existsSync(project) || /^name:\s*["']?baton\b(?![.-])/m.test(decode(readFileSync(project)));
  const qualified = (key: string): string => (isBaton && !key.includes(":") ? `baton:${key}` : key);
  return Object.fromEntries(Object.entries(config).map(([key, value]) => [qualified(key), value]));
}
