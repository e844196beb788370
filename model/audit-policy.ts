import { parseDocument } from "yaml";
import { error, type Finding, quote } from "./finding";
import { canonicalJson, isMap, messageOf } from "./text";

/** Gives the text of a file that the stack file names, or throws. */
export type ReadFile = (path: string) => string;

const KEY = "baton:controlPlane.auditPolicyFile";
// The plan, which holds it, travels in one environment variable.
const LONGEST_POLICY = 32_000;

/** The policy as JSON, or why the API server would not start with it. */
export function readAuditPolicy(path: string, readFile: ReadFile): string | Finding {
  const refused = (because: string): Finding => error("invalid-value", KEY, `${KEY} is ${quote(path)}, but ${because}`);
  let policy: unknown;
  try {
    const document = parseDocument(readFile(path));
    const [problem] = document.errors;
    if (problem) return refused(`it is not valid YAML: ${problem.message.replace(/:?\n[^]*/, "")}. Correct that line.`);
    policy = document.toJS();
  } catch (thrown) {
    return refused(`it cannot be read (${messageOf(thrown)}). Give its path from the project's folder.`);
  }
  if (!isMap(policy) || policy.apiVersion !== "audit.k8s.io/v1" || policy.kind !== "Policy") {
    return refused("it is no audit policy. Start it with apiVersion: audit.k8s.io/v1 and kind: Policy.");
  }
  const levels: unknown[] = ["None", "Metadata", "Request", "RequestResponse"];
  const { rules } = policy;
  if (
    !Array.isArray(rules) ||
    rules.length === 0 ||
    !rules.every((rule) => isMap(rule) && levels.includes(rule.level))
  ) {
    return refused(`a policy has rules, each with a level. Give each one of: ${levels.join(", ")}.`);
  }
  const json = canonicalJson(policy);
  return json.length <= LONGEST_POLICY
    ? json
    : refused(`it is over ${LONGEST_POLICY} characters long as JSON. Shorten it.`);
}
