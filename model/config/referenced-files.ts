// Reads the files that a stack file names. Each is normalised, so that its comments and line endings replace no
// machine.
import { X509Certificate } from "node:crypto";
import { error, type Finding, quote } from "../util/finding";
import { canonicalJson, isMap, messageOf } from "../util/text";
import type { ProjectFiles } from "./project";
import { UnreadableFile } from "./read-file";
import { Refused } from "./schema/fields";
import { YamlText } from "./yaml";

export type { ProjectFiles };

// These files are part of the plan, which must fit in one environment variable.
export const LONGEST_FILE = 32_000;

/** Collects a finding for each file that cannot be used. */
export class FileReader {
  readonly findings: Finding[] = [];
  /** What went into the spec, by the key that names the file. */
  readonly embedded = new Map<string, string>();

  constructor(readonly files: ProjectFiles) {}

  /** For a file that goes into the spec. */
  embed(key: string, path: string | undefined, digest: (text: string) => string | Refused): string | undefined {
    const content = this.take(key, path, (known) => usable(digest(this.files.read(known))));
    if (content !== undefined) this.embedded.set(key, content);
    return content;
  }

  take<T>(key: string, path: string | undefined, load: (path: string) => T | Refused): T | undefined {
    if (path === undefined) return undefined;
    let result: T | Refused;
    try {
      result = load(path);
    } catch (thrown) {
      result = new Refused(
        thrown instanceof UnreadableFile
          ? `it cannot be read. ${thrown.message}`
          : `it cannot be read (${messageOf(thrown)}). Give its path from the project's folder.`,
      );
    }
    if (!(result instanceof Refused)) return result;
    this.findings.push(error("invalid-value", key, `${key} is ${quote(path)}, but ${result.because}`));
    return undefined;
  }
}

function usable(content: string | Refused): string | Refused {
  if (content instanceof Refused) return content;
  if (content.length > LONGEST_FILE) return new Refused(`it is over ${LONGEST_FILE} characters long. Shorten it.`);
  // In a comment such a character does no harm, and to correct it would replace machines.
  return content.split("\n").some((line) => line.includes("\uFFFD") && !line.trimStart().startsWith("#"))
    ? new Refused("it has a character that is not in UTF-8, and would be damaged. Save the file as UTF-8.")
    : content;
}

/** Returns the policy as JSON. It is refused if the API server would not start with it. */
export function asAuditPolicy(text: string): string | Refused {
  // The result is part of a template hash, so a file's values must stay those that earlier releases read.
  const yaml = new YamlText(text, { read: ({ value }) => value, isMerge: () => false });
  const [problem] = yaml.problems;
  if (problem) return new Refused(`its line ${yaml.lineAt(problem.offset)} ${problem.cause}`);
  if (yaml.documents.length > 1) return new Refused("it holds more than one document. Keep only the policy in it.");
  const policy = yaml.documents[0]?.root.value;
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

/** What a # means in such a file is not known, so no letter of it may be damaged. */
export function asFile(text: string): string | Refused {
  return /[\0\uFFFD]/.test(text)
    ? new Refused("it is not text in UTF-8, and would be damaged. Save it as UTF-8, or fetch it in preJoinScriptFile.")
    : asScript(text);
}
