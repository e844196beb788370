// Reads the files that a stack file names. Each is normalised, so that its comments and line endings replace no
// machine.
import { X509Certificate } from "node:crypto";
import { parseDocument } from "yaml";
import { error, type Finding, quote } from "../util/finding";
import { canonicalJson, isMap, messageOf } from "../util/text";
import { Refused } from "./schema/fields";

/** Paths are relative to the project's folder. Both methods throw if the path does not exist. */
export interface ProjectFiles {
  read(path: string): string;
  /** The files in and below a folder, sorted; or the path itself, if that is a file. */
  list(path: string): string[];
}

// These files are part of the plan, which must fit in one environment variable.
const LONGEST_FILE = 32_000;

/** Collects a finding for each file that cannot be used. */
export class FileReader {
  readonly findings: Finding[] = [];

  constructor(readonly files: ProjectFiles) {}

  /** For a file that goes into the spec. */
  embed(key: string, path: string | undefined, digest: (text: string) => string | Refused): string | undefined {
    return this.take(key, path, (known) => {
      const content = digest(this.files.read(known));
      const isTooLong = typeof content === "string" && content.length > LONGEST_FILE;
      return isTooLong ? new Refused(`it is over ${LONGEST_FILE} characters long. Shorten it.`) : content;
    });
  }

  take<T>(key: string, path: string | undefined, load: (path: string) => T | Refused): T | undefined {
    if (path === undefined) return undefined;
    let result: T | Refused;
    try {
      result = load(path);
    } catch (thrown) {
      result = new Refused(`it cannot be read (${messageOf(thrown)}). Give its path from the project's folder.`);
    }
    if (!(result instanceof Refused)) return result;
    this.findings.push(error("invalid-value", key, `${key} is ${quote(path)}, but ${result.because}`));
    return undefined;
  }
}

/** Returns the policy as JSON. It is refused if the API server would not start with it. */
export function asAuditPolicy(text: string): string | Refused {
  const document = parseDocument(text);
  const [problem] = document.errors;
  if (problem)
    return new Refused(`it is not valid YAML: ${problem.message.replace(/:?\n[^]*/, "")}. Correct that line.`);
  const policy: unknown = document.toJS();
  if (!isMap(policy) || policy.apiVersion !== "audit.k8s.io/v1" || policy.kind !== "Policy")
    return new Refused("it is not an audit policy. Start it with apiVersion: audit.k8s.io/v1 and kind: Policy.");
  const levels: unknown[] = ["None", "Metadata", "Request", "RequestResponse"];
  const { rules } = policy;
  return Array.isArray(rules) && rules.length > 0 && rules.every((rule) => isMap(rule) && levels.includes(rule.level))
    ? canonicalJson(policy)
    : new Refused(`a policy needs rules, each with a level. Give each rule one of: ${levels.join(", ")}.`);
}

export function asCertificates(text: string): string | Refused {
  if (text.includes("PRIVATE KEY")) return new Refused("it holds a private key. Keep only the certificates in it.");
  const blocks = text.match(/-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g) ?? [];
  if (blocks.length === 0)
    return new Refused("it holds no certificate in PEM form. Export the CA's certificate as Base64.");
  return blocks.map((block) => new X509Certificate(block).toString()).join("");
}

export function asScript(text: string): string | Refused {
  return text.includes("\0") ? new Refused("it is not text. Name a script.") : text.replace(/\r\n?/g, "\n");
}
