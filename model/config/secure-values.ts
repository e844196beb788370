// The values that Pulumi has encrypted. A stack file holds each as a map with the one key `secure`.
import { isAlwaysSecret, mayBeSecret } from "../spec/attachments";
import { error, type Finding, warning } from "../util/finding";
import { isMap, mapTexts } from "../util/text";
import { describePath, isChartValues } from "../spec/key-paths";
import { DEEPEST_NESTING } from "./limits";
import { clusterKeysOf, type StackFile } from "./stack-file";

type Path = readonly string[];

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
  if (isOpaque(path)) return keys;
  if (Array.isArray(keys)) return keys.map((item, index) => withStandIns(item, [...path, String(index)]));
  if (!isMap(keys)) return keys;
  return Object.fromEntries(Object.entries(keys).map(([key, inner]) => [key, withStandIns(inner, [...path, key])]));
}

/** Finds the secrets that would end up in a name, an id, a tag, a report or a command line. */
export function exposedSecretsIn(file: StackFile | undefined, project: StackFile | undefined): Finding[] {
  return securePathsIn(clusterKeysOf(file, project))
    .filter((path) => !mayBeSecret(path))
    .map((steps) => cannotBeSecret(steps, "Set it again without --secret, which replaces no machine."));
}

export function cannotBeSecret(steps: Path, remedy: string): Finding {
  const message =
    `${pathOf(steps)} is a secret, but this setting cannot be kept secret. Only a file's content, registryCredentials, ` +
    `a command of upgradeSettings, sshPublicKey, an extension's protectedSettings and an addon's values can. ${remedy}`;
  return error("secret-setting", pathOf(steps), message);
}

/** Baton keeps such a value secret, but it cannot take it out of the file, or of Git's history. */
export function plainPasswordsIn(file: StackFile | undefined, project: StackFile | undefined): Finding[] {
  const findings: Finding[] = [];
  mapTexts(clusterKeysOf(file, project).downloads, (text, below) => {
    const [steps, path] = [["downloads", ...below], pathOf(["downloads", ...below])];
    const message = `${path} stands in the file in the clear. Set it with pulumi config set --secret --path '${path}'.`;
    if (isAlwaysSecret(steps)) findings.push(warning("plain-password", path, message));
    return text;
  });
  return findings;
}

function pathOf(steps: Path): string {
  return describePath(steps.map((step) => (/^\d+$/.test(step) ? Number(step) : step)));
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
