// Mistakes that only a stack file's text shows. They are gone from the config that Pulumi hands to a program.
import { errorsIn, type Finding } from "../util/finding";
import { misplacedKeysIn } from "./misplaced-keys";
import { inProjectFile, problemsIn } from "./project-config";
import { rewrittenValuesIn } from "./rewritten-values";
import { exposedSecretsIn, plainPasswordsIn } from "./secure-values";
import { inheritedItemsOf, type StackFile } from "./stack-file";

/** Adds those mistakes to `found`. A value that is already refused is not reported a second time. */
export function withYamlMistakes(found: readonly Finding[], file?: StackFile, project?: StackFile): Finding[] {
  const problems = problemsIn(file, project);
  if (problems.length > 0) return problems;
  if (found.length > 0 && found.every(({ rule }) => rule === "too-large")) return [...found];
  const items = new Map([...(file?.entries ?? [])].map(([key, { item }]) => [key, item]));
  const own = file ? [...misplacedKeysIn(file), ...rewrittenValuesIn(file, items, false)] : [];
  const inherited = project
    ? [
        ...misplacedKeysIn(project).filter(({ path }) => !items.has(path)),
        ...rewrittenValuesIn(project, inheritedItemsOf(file, project), true),
      ].map(inProjectFile)
    : [];
  const refused = new Set(errorsIn(found).map(({ path }) => path));
  const isNew = ({ rule, path }: Finding): boolean => rule !== "rewritten-number" || !refused.has(path);
  // Any other finding on such a value would quote it.
  const exposed = exposedSecretsIn(file, project);
  const secrets = new Set(exposed.map(({ path }) => path));
  return [
    ...found.filter(({ path }) => !secrets.has(path)),
    ...exposed,
    ...[...own, ...inherited].filter(isNew),
    ...plainPasswordsIn(file, project),
  ];
}
