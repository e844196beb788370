// The list of stacks in a pipeline that `baton init` has written. Their order is that of a promotion.
import { isScalar, isSeq, parseDocument } from "yaml";

export type PipelineKind = "github" | "azure";

interface List {
  readonly stacks: readonly string[];
  /** The text with another list, and all else as it was. */
  with(stacks: readonly string[]): string;
}

/** Undefined if the pipeline has no such list. */
export function stackListIn(text: string, kind: PipelineKind): List | undefined {
  const document = parseDocument(text);
  const node = document.getIn(kind === "github" ? ["env", "STACKS"] : ["parameters", 0, "default"], true);
  const isFound =
    kind === "github"
      ? isScalar(node)
      : isSeq(node) && node.flow && document.getIn(["parameters", 0, "name"]) === "stacks";
  if (document.errors.length > 0 || !isFound || !(isScalar(node) || isSeq(node)) || !node.range) return undefined;
  const [start, end] = node.range;
  const spelled = (stacks: readonly string[]): string =>
    kind === "github"
      ? JSON.stringify(stacks.join(" "))
      : `[${stacks.map((stack) => JSON.stringify(stack)).join(", ")}]`;
  const lineEnd = /\r?\n$/.exec(text.slice(start, end))?.[0] ?? "";
  return {
    stacks: isScalar(node) ? (String(node.value ?? "").match(/\S+/g) ?? []) : node.items.map(String),
    with: (stacks) => text.slice(0, start) + spelled(stacks) + lineEnd + text.slice(end),
  };
}
