// The path of a key in a stack file, in the forms that messages and patterns need.
import { error, type Finding, quote } from "../util/finding";

/** The path as `pulumi config set --path` takes it. */
export function describePath([first, ...rest]: readonly PropertyKey[]): string {
  const steps = rest.map((key) =>
    typeof key === "string" && /^[\w-]{1,200}$/.test(key)
      ? `.${key}`
      : `[${quote(typeof key === "string" ? key.slice(0, 200) : key)}]`,
  );
  return `${first === "location" ? "azure-native" : "baton"}:${String(first ?? "")}${steps.join("")}`;
}

export function clashAt(steps: readonly PropertyKey[], value: unknown, because: string): Finding {
  const path = describePath(steps);
  return error("invalid-value", path, `${path} is ${quote(value)}, but ${because}`);
}

export type KeyTest = (steps: readonly PropertyKey[]) => boolean;

/**
 * Makes a test for keys, from patterns with spaces between them. In a pattern `*` is one step, a final `**` is any number
 * of them, `A|B` is either, and GROUP is the control plane or a pool.
 */
export function keysLike(patterns: string): KeyTest {
  const expanded = patterns
    .trim()
    .split(/\s+/)
    .flatMap((each) => ["controlPlane", "nodePools.*"].map((group) => each.replace("GROUP", group)));
  const parsed = [...new Set(expanded)].map((each) => each.split(".").map((step) => step.split("|")));
  return (steps) =>
    parsed.some((pattern) => {
      const isOpen = pattern.at(-1)?.[0] === "**";
      const fixed = isOpen ? pattern.slice(0, -1) : pattern;
      return (
        (isOpen ? steps.length >= fixed.length : steps.length === fixed.length) &&
        fixed.every((names, index) => names[0] === "*" || names.includes(String(steps[index])))
      );
    });
}

export const isChartValues = keysLike("addons.*.values.**");
