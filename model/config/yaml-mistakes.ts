// Mistakes that only a stack file's text shows. They are gone from the config that Pulumi hands to a program.
import type { Finding } from "../util/finding";
import { misplacedKeysIn } from "./misplaced-keys";
import { rewrittenValuesIn } from "./rewritten-values";
import { exposedSecretsIn } from "./secure-values";
import type { StackFile } from "./stack-file";

/** Adds those mistakes to `found`. A value that is already refused is not reported a second time. */
export function withYamlMistakes(found: readonly Finding[], file?: StackFile, project?: StackFile): Finding[] {
  const mistakesIn = (each: StackFile | undefined): Finding[] =>
    each && each.problems.length === 0 ? [...misplacedKeysIn(each), ...rewrittenValuesIn(each, each === project)] : [];
  const inherited = mistakesIn(project)
    .filter(({ path }) => !Object.hasOwn(file?.config ?? {}, path.split(/[.[]/)[0] ?? ""))
    .map((mistake) => ({ ...mistake, message: `In Pulumi.yaml, ${mistake.message}`, line: undefined }));
  const isNew = ({ rule, path }: Finding): boolean =>
    rule !== "rewritten-number" || !found.some((other) => other.path === path && other.severity === "error");
  // Any other finding on such a value would quote it.
  const exposed = file ? exposedSecretsIn(file) : [];
  const others = found.filter(({ path }) => !exposed.some((secret) => secret.path === path));
  return [...others, ...exposed, ...[...mistakesIn(file), ...inherited].filter(isNew)];
}
