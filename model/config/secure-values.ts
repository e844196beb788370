// The values that Pulumi has encrypted. A stack file holds each as a map with the one key `secure`.
import { mayBeSecret } from "../spec/attachments";
import { error, type Finding } from "../util/finding";
import { isMap, mapTexts } from "../util/text";
import { DEEPEST_NESTING } from "./limits";
import { describePath, isChartValues } from "./parse";
import { clusterKeysOf, type StackFile } from "./stack-file";

type Path = readonly string[];

/** That of a pool's healthCheckCommand. */
const LONGEST_SECRET_PATH = 4;

/** What `baton check` reads in the place of a secret, which it cannot decrypt. */
export const STAND_IN = { text: "secret", sshPublicKey: `ssh-ed25519 AAAAC3NzaC1lZDI1NTE5${"A".repeat(48)}` };

/** `keys` are a file's `baton:` keys without that prefix. */
export function securePathsIn(keys: unknown, path: Path = []): Path[] {
  if (isSecure(keys)) return [path];
  const isNested = typeof keys === "object" && keys !== null && !isOpaque(path);
  return isNested ? Object.entries(keys).flatMap(([key, inner]) => securePathsIn(inner, [...path, key])) : [];
}

export function withStandIns(keys: unknown, path: Path = []): unknown {
  if (isSecure(keys)) return path[0] === "sshPublicKey" ? STAND_IN.sshPublicKey : STAND_IN.text;
  if (!isMap(keys) || isOpaque(path)) return keys;
  return Object.fromEntries(Object.entries(keys).map(([key, inner]) => [key, withStandIns(inner, [...path, key])]));
}

/** Finds the secrets that would end up in a name, an id, a tag, a report or a command line. */
export function exposedSecretsIn(file: StackFile | undefined, project: StackFile | undefined): Finding[] {
  return securePathsIn(clusterKeysOf(file, project))
    .filter((path) => path.length > LONGEST_SECRET_PATH || !mayBeSecret(path))
    .map((steps) => {
      const path = describePath(steps.map((step) => (/^\d+$/.test(step) ? Number(step) : step)));
      const message =
        `${path} is a secret, but this setting cannot be kept secret. Only healthCheckCommand, sshPublicKey and ` +
        "an addon's values can. Set it again without --secret, which replaces no machine.";
      return error("secret-setting", path, message);
    });
}

/**
 * The text of each secret setting. `keys` are as the engine hands them over, in the clear. It says only which top-level
 * keys hold a secret, so if the file does not say where, as with Pulumi ESC, all that may be secret in them count.
 */
export function secretTextsIn(
  keys: Readonly<Record<string, unknown>>,
  secretKeys: readonly string[],
  file?: StackFile,
): string[] {
  const marked = file ? securePathsIn(clusterKeysOf(file, undefined)) : [];
  const [markedKeys, markedPaths] = [new Set(marked.map(([key]) => key)), new Set(marked.map((path) => path.join()))];
  const texts: string[] = [];
  mapTexts(keys, (text, path) => {
    const isSecret = markedKeys.has(path[0])
      ? markedPaths.has(path.join())
      : secretKeys.includes(path[0] ?? "") && mayBeSecret(path);
    if (isSecret) texts.push(text);
    return text;
  });
  return texts;
}

export function isSecure(value: unknown): boolean {
  return isMap(value) && typeof value.secure === "string" && Object.keys(value).length === 1;
}

// A chart's values go to Pulumi as they are, and never into a plan. What is nested too deeply is refused.
function isOpaque(path: Path): boolean {
  return isChartValues(path) || path.length > DEEPEST_NESTING;
}
