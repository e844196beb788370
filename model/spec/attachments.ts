// A plan is stored in the clear. So the files and secrets of a spec, its attachments, stand in it as salted digests.
// Their text reaches the hooks on standard input.
import { createHmac } from "node:crypto";
import { type KeyTest, keysLike } from "./key-paths";
import { mapTexts } from "../util/text";
import { type ClusterSpec, USER_COMMANDS } from "./cluster-spec";
import { NOT_KNOWN } from "../util/not-known";
import { hashesOf } from "./revision";

/** Each attachment's text, by the digest that stands for it. */
export type Attachments = Readonly<Record<string, string>>;

/** The project's files, as paths of the spec. */
export const isProjectFile = keysLike(
  `GROUP.preJoinScript GROUP.files.*.text controlPlane.auditPolicy downloads.trustedCas`,
);

const isPassword = keysLike("downloads.registryCredentials.*.password");
const isOverride = keysLike("GROUP.azureOverrides.**");

/** These are kept secret even if the user has not asked for that. Azure never shows those of its own. */
export const isAlwaysSecret: KeyTest = (steps) =>
  isPassword(steps) ||
  (isOverride(steps) &&
    steps.some((step) => ["protectedSettings", "customData", "adminPassword"].includes(String(step))));

const isContentOrUser = keysLike("GROUP.files.*.content downloads.registryCredentials.*.username");

/** A template hash is a tag, which every reader sees. So these go into it as salted digests, secret or not. */
export const isSalted: KeyTest = (steps) => isAlwaysSecret(steps) || isContentOrUser(steps);

const COMMANDS = `upgradeSettings.${USER_COMMANDS.join("|")}`;
const isCommandOrKey = keysLike(`${COMMANDS} GROUP.${COMMANDS} sshPublicKey`);

/**
 * The settings that may be secret, as paths of the stack file or of the spec. No rule or report reads their values.
 * A tag is not among them: Azure shows it to every reader, and a refresh copies it into the state in the clear.
 */
export const mayBeSecret: KeyTest = (steps) => isCommandOrKey(steps) || isSalted(steps);

export function digestOf(text: string, salt: string): string {
  return `attachment:${createHmac("sha256", salt).update(`attachment ${text}`).digest("hex").slice(0, 24)}`;
}

/** `secrets` are the texts that the user has marked as secret. An SSH key stands in a spec without its comment. */
export function detach(
  spec: ClusterSpec,
  secrets: readonly string[],
  salt: string,
): { spec: ClusterSpec; attachments: Attachments } {
  const attachments: Record<string, string> = {};
  const isMarked = (text: string, [key]: readonly string[]): boolean =>
    secrets.some((secret) => (key === "sshPublicKey" ? secret.trim().startsWith(text) : secret === text));
  let isHashed = false;
  const plain = mapTexts(spec, (text, path) => {
    const isAttachment = isProjectFile(path) || isAlwaysSecret(path) || (mayBeSecret(path) && isMarked(text, path));
    isHashed ||= isAttachment || isSalted(path);
    if (!isAttachment || text === NOT_KNOWN) return text;
    const digest = digestOf(text, salt);
    attachments[digest] = text;
    return digest;
  });
  const salted = mapTexts(spec, (text, path) => (isSalted(path) ? digestOf(text, salt) : text));
  return { spec: isHashed ? { ...plain, revisions: hashesOf(salted) } : spec, attachments };
}

/** Puts the text of each attachment back. The result must not be stored or printed. */
export function attached<T>(settings: T, attachments: Attachments): T {
  return mapTexts(settings, (text) => (Object.hasOwn(attachments, text) ? (attachments[text] ?? text) : text));
}

/** The digests that stand in a spec, in their order. */
export function digestsIn(spec: ClusterSpec): string[] {
  return [...new Set(JSON.stringify(spec).match(/attachment:[0-9a-f]{24}/g))];
}
