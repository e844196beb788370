// Pulumi reads a stack file with Go's YAML library, and hands a program the result: 0300 has by then become 192.
import { isAlias, isMap, isScalar, isSeq, type Scalar } from "yaml";
import { error, type Finding } from "../util/finding";
import { describePath } from "./parse";
import { takesNumberOrSwitch } from "./schema/reference";
import type { StackFile } from "./stack-file";

const BOOLEAN = /^(true|True|TRUE|false|False|FALSE)$/;
const NOT_FINITE = /^([-+]?\.(inf|Inf|INF)|\.(nan|NaN|NAN))$/;
const INTEGER = /^([-+]?)(0x[\da-f]+|0o[0-7]+|0b[01]+|0[0-7]*|[1-9]\d*)$/i;
const FLOAT = /^[-+]?(\.\d+|\d+(\.\d*)?)(e[-+]?\d+)?$/i;
const TIME = /^\d{4}-\d\d?-\d\d?([Tt]\d\d?:\d\d?:\d\d?(\.\d+)?(Z|[-+]\d\d:\d\d)| \d\d?:\d\d?:\d\d?(\.\d+)?)?$/;
/** `configValueOf` gives these their spelling back. */
const DATE = /^\d{4}-\d\d-\d\d$/;

type Steps = readonly (string | number)[];

interface Typed {
  readonly scalar: Scalar;
  readonly steps: Steps;
  readonly isName: boolean;
}

/** In a project's file, each value stands below `value` or `default`. */
export function rewrittenValuesIn(file: StackFile, isProject = false): Finding[] {
  return scalarsIn(file).flatMap(({ scalar, steps: [first, ...rest], isName }) => {
    const key = file.qualified(String(first));
    const source = scalar.type === "PLAIN" && !scalar.tag ? scalar.source : undefined;
    const read = source ? readingOf(source) : undefined;
    if (!key.startsWith("baton:") || !source || read === undefined || String(read) === source) return [];
    const steps = [key.slice("baton:".length), ...rest.slice(isProject ? 1 : 0)];
    if (!isName && keepsItsMeaning(source, read, steps)) return [];
    const path = describePath(steps);
    const remedy = typeof read === "string" ? "Put it in quotes." : `Put it in quotes, or write ${read}.`;
    const message = `${path} is ${isName ? "named" : "written"} ${source}, but YAML reads that as ${read}. ${remedy}`;
    return [{ ...error("rewritten-number", path, message), line: file.lineAt(scalar) }];
  });
}

/** Returns what YAML reads the source as, or undefined if it stays text. A string result is a description in words. */
function readingOf(source: string): number | boolean | string | undefined {
  if (BOOLEAN.test(source)) return source.toLowerCase() === "true";
  if (NOT_FINITE.test(source)) return "infinity or not-a-number";
  if (TIME.test(source)) return DATE.test(source) ? undefined : "a timestamp, which it rewrites in another format";
  const digits = /^[-+\d]/.test(source) ? source.replaceAll("_", "") : source;
  const [, sign, whole] = INTEGER.exec(digits) ?? [];
  const unsigned = whole && Number(whole.replace(/^0(?=\d)/, "0o"));
  const number =
    typeof unsigned === "number" ? (sign === "-" ? -unsigned : unsigned) : FLOAT.test(digits) ? Number(digits) : NaN;
  return Number.isFinite(number) ? number : undefined;
}

// A price of 0.10 is 0.1, but a count of 010 is 8. A chart's 1.10 may well be an image's tag.
function keepsItsMeaning(source: string, read: number | boolean | string, steps: Steps): boolean {
  const isChartValue = steps[0] === "addons" && steps[2] === "values";
  const isTyped = !isChartValue && (steps.includes("kubeletConfig") || takesNumberOrSwitch(steps));
  return typeof read === "boolean" ? isChartValue || isTyped : isTyped && Number(source) === read;
}

/** Each key and value below `config`, behind aliases and merges too. */
function scalarsIn({ document }: StackFile): Typed[] {
  const below = (given: unknown, steps: Steps, outer: readonly unknown[]): Typed[] => {
    const node = isAlias(given) ? given.resolve(document) : given;
    if (outer.includes(node)) return [];
    if (isScalar(node)) return [{ scalar: node, steps, isName: false }];
    const path = [...outer, node];
    if (isSeq(node)) return node.items.flatMap((item, index) => below(item, [...steps, index], path));
    if (!isMap(node)) return [];
    return node.items.flatMap(({ key, value }) => {
      if (!isScalar(key)) return [];
      const name = key.source ?? String(key);
      if (name === "<<") return (isSeq(value) ? value.items : [value]).flatMap((merged) => below(merged, steps, path));
      return [{ scalar: key, steps: [...steps, name], isName: true }, ...below(value, [...steps, name], path)];
    });
  };
  return below(document.get("config", true), [], []);
}
