// Pulumi reads a stack file with Go's YAML library, and hands a program the result: 0300 has by then become 192.
import { isScalar, type Scalar } from "yaml";
import { error, type Finding } from "../util/finding";
import { isTime, readAsPulumi } from "./go-yaml";
import { describePath, isChartValues } from "../spec/key-paths";
import type { Steps } from "./limits";
import { takesNumberOrSwitch } from "./schema/reference";
import type { StackFile } from "./stack-file";
import { type Item, offsetOf } from "./yaml";

interface Typed {
  readonly scalar: Scalar;
  readonly steps: Steps;
  readonly isName: boolean;
}

/** `items` are values in `file`, by their keys in the config. */
export function rewrittenValuesIn(file: StackFile, items: ReadonlyMap<string, Item>, isProject: boolean): Finding[] {
  const typed = [...items].flatMap(([key, item]) =>
    key.startsWith("baton:") ? scalarsIn(item, [key.slice("baton:".length)]) : [],
  );
  return typed.flatMap((each) => {
    const { scalar, steps, isName } = each;
    const read = rewritingOf(each, isProject);
    if (read === undefined) return [];
    const path = describePath(steps);
    const remedy = typeof read === "string" ? "Put it in quotes." : `Put it in quotes, or write ${read}.`;
    const message = `${path} is ${isName ? "named" : "written"} ${scalar.source?.slice(0, 40)}, but YAML reads that as ${read}. ${remedy}`;
    return [{ ...error("rewritten-number", path, message), line: file.lineAt(offsetOf(scalar)) }];
  });
}

/** Returns what the value becomes, or undefined if it keeps its meaning. A string result is a description in words. */
function rewritingOf({ scalar, steps, isName }: Typed, isProject: boolean): number | boolean | string | undefined {
  const source = scalar.source ?? "";
  if (isTime(scalar)) {
    // `configValueOf` gives a stack's dates their spelling back. `pulumi config set` adds a time, which a day's key accepts.
    const isDay = ["waivers expires", "maintenanceWindows notAllowedDates"].includes(`${steps[0]} ${steps[2]}`);
    const isKept = isDay
      ? /^\d{4}-\d\d-\d\d(T00:00:00Z)?$/.test(source)
      : /^\d{4}-\d\d-\d\d$/.test(source) && !isProject;
    return isKept ? undefined : "a timestamp, which it rewrites in another format";
  }
  const read = readAsPulumi(scalar);
  if (read === null || typeof read === "string" || String(read) === source) return undefined;
  return !isName && keepsItsMeaning(source, read, steps) ? undefined : read;
}

// A price of 0.10 is 0.1, but a count of 010 is 8. A chart's 1.10 may well be an image's tag.
function keepsItsMeaning(source: string, read: number | boolean, steps: Steps): boolean {
  const isChartValue = isChartValues(steps);
  const isTyped =
    !isChartValue &&
    (steps.includes("kubeletConfig") || steps.includes("azureOverrides") || takesNumberOrSwitch(steps));
  return typeof read === "boolean" ? isChartValue || isTyped : isTyped && Number(source) === read;
}

/** Each key and value below an item, behind aliases and merges too. */
function scalarsIn({ node, entries = new Map() }: Item, steps: Steps, found: Typed[] = []): Typed[] {
  if (isScalar(node)) found.push({ scalar: node, steps, isName: false });
  for (const [name, { key, item }] of entries) {
    const below = [...steps, key?.source ?? name];
    if (key) found.push({ scalar: key, steps: below, isName: true });
    scalarsIn(item, below, found);
  }
  return found;
}
