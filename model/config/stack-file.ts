// Reads a stack file's text as Pulumi would, and remembers where each key stands.
import {
  type Document,
  isAlias,
  isMap as isYamlMap,
  isNode,
  isScalar,
  isSeq,
  LineCounter,
  type Node,
  parseDocument,
  type Scalar,
  type YAMLError,
} from "yaml";
import { error, type Finding } from "../util/finding";
import { isMap, messageOf } from "../util/text";

export const LARGEST_FILE = 1_000_000;

const LOCATION = "azure-native:location";

export class StackFile {
  /** What keeps the file from being read at all. */
  readonly problems: readonly Finding[];
  /** Its `config`, with Pulumi's own prefix on keys that have none. */
  readonly config: Readonly<Record<string, unknown>> = {};
  readonly document: Document;
  private readonly lines = new LineCounter();

  constructor(
    readonly text: string,
    readonly project = "baton",
  ) {
    // Pulumi takes a lone CR for a line end, and this parser does not.
    this.document = parseDocument(text.replace(/\r(?!\n)/g, "\n"), {
      lineCounter: this.lines,
      merge: true,
      prettyErrors: false,
      logLevel: "error",
    });
    // After one syntax error, most of the parser's other errors follow from it.
    const mistakes = this.document.errors.filter(
      ({ code }, index) => index === 0 || ["TAB_AS_INDENT", "DUPLICATE_KEY"].includes(code),
    );
    const pasted = this.pastedText();
    this.problems = pasted.length > 0 ? pasted : mistakes.map((problem) => this.syntaxError(problem));
    if (this.problems.length > 0) return;
    try {
      const content: unknown = this.document.toJS();
      const config = isMap(content) ? content.config : undefined;
      if (isMap(config))
        this.config = Object.fromEntries(Object.entries(config).map(([key, value]) => [this.qualified(key), value]));
      else
        this.problems = [
          error(
            "syntax",
            "config",
            "The file has no map named config. Start it with a line `config:`, and indent the keys below.",
          ),
        ];
    } catch (thrown) {
      this.problems = [
        error("syntax", "", `${messageOf(thrown)}. Define each anchor before its aliases, and nest them less.`),
      ];
    }
  }

  /** The line of a finding's key, or of the nearest key around it that is there. */
  lineOf(path: string): number | undefined {
    const offset = this.walk(path).offset;
    return offset === undefined ? undefined : this.lines.linePos(offset).line;
  }

  lineAt(node: Node): number {
    return this.lines.linePos(node.range?.[0] ?? 0).line;
  }

  /** The text of one value, behind an alias too. */
  scalarAt(path: string): Scalar | undefined {
    const { node } = this.walk(path);
    return isScalar(node) ? node : undefined;
  }

  qualified(key: string): string {
    return key.includes(":") ? key : `${this.project}:${key}`;
  }

  /** Finds characters that a copy from a web page brings along. */
  private pastedText(): Finding[] {
    const traces = [
      [/^```/m, "is a Markdown fence, which is not part of a stack file. Remove it."],
      [
        /^[ -]*\u00a0|^[ \w:.-]+:\u00a0/m,
        "has a no-break space, which YAML does not treat as a space. Replace it with an ordinary space.",
      ],
    ] as const;
    return traces.flatMap(([pattern, cause]) => {
      const offset = pattern.exec(this.text)?.index;
      const line = offset === undefined ? undefined : this.lines.linePos(offset).line;
      return line ? [{ ...error("syntax", "", `Line ${line} ${cause}`), line }] : [];
    });
  }

  private walk(path: string): { node: unknown; offset: number | undefined } {
    const steps = [...path.matchAll(/\[("(?:[^"\\]|\\.)*"|\d+)\]|([^.[]+)/g)].map(
      ([, quoted, bare]) => bare ?? (JSON.parse(quoted ?? "") as string | number),
    );
    let node: unknown = this.document.contents;
    let offset: number | undefined;
    for (const [depth, step] of ["config", ...steps].entries()) {
      const matches = (key: unknown): boolean => (depth === 1 ? this.qualified(String(key)) : String(key)) === step;
      const pair = isYamlMap(node) ? node.items.find(({ key }) => matches(key)) : undefined;
      node = isSeq(node) && typeof step === "number" ? node.items[step] : pair?.value;
      const marker = pair?.key ?? node;
      if (isNode(marker)) offset = marker.range?.[0];
      if (isAlias(node)) node = node.resolve(this.document);
    }
    return { node, offset };
  }

  private syntaxError({ code, message, pos: [offset] }: YAMLError): Finding {
    const { line } = this.lines.linePos(offset);
    const typed = this.text
      .slice(offset)
      .split(/:\s|:$|\r?\n/m, 1)[0]
      ?.trim();
    const causes: Partial<Record<YAMLError["code"], string>> = {
      TAB_AS_INDENT: "is indented with a tab, but YAML allows only spaces there. Replace it.",
      DUPLICATE_KEY: `has a duplicate key, ${typed}, and one of the two would be lost. Remove or rename one.`,
      MULTIPLE_DOCS: "starts a second document, but a stack file may have only one. Remove the --- line.",
    };
    return {
      ...error("syntax", "", `Line ${line} ${causes[code] ?? `is not valid YAML: ${message}. Correct it.`}`),
      line,
    };
  }
}

/**
 * `location` is an argument of the library but not a `baton:` key. It keeps its prefix, and so is refused as unknown.
 */
export function clusterKeyOf(configKey: string): string {
  return configKey === "baton:location" ? configKey : configKey.slice("baton:".length);
}

/** The engine hands over maps and lists as JSON, a key left empty as "", and everything else as text. */
export function configValueOf(given: string): unknown {
  // It also takes a date without quotes for a time, and prints that in Go's way.
  const asTyped = (_key: string, value: unknown): unknown =>
    typeof value === "string" ? value.replace(/^(\d{4}-\d\d-\d\d) 00:00:00 \+0000 UTC$/, "$1") : value;
  try {
    return /^[[{]/.test(given) ? JSON.parse(given, asTyped) : asTyped("", given || undefined);
  } catch {
    return given;
  }
}

/**
 * Returns the `baton:` keys without their prefix, and the location. A stack's key replaces the project's key as a
 * whole.
 */
export function clusterKeysOf(stack: StackFile, project: StackFile | undefined): Record<string, unknown> {
  const shared = Object.entries(project?.config ?? {}).map(([key, entry]) => [
    key,
    isMap(entry) ? (entry.value ?? entry.default) : entry,
  ]);
  const config = { ...Object.fromEntries(shared), ...stack.config } as Record<string, unknown>;
  const own = Object.entries(config).filter(([key]) => key.startsWith("baton:"));
  const keys = Object.fromEntries(own.map(([key, value]) => [clusterKeyOf(key), value === "" ? undefined : value]));
  return { ...keys, location: config[LOCATION] };
}
