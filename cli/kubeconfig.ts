import * as fs from "node:fs";
import { homedir } from "node:os";
import { delimiter, dirname, join } from "node:path";
import { issueClientCertificate } from "../hooks/common/pki";
import { Failure } from "../hooks/support/failure";
import { mergeKubeconfig } from "../model/commands/merge-kubeconfig";
import { exactTextOf, readBytes } from "../model/config/read-file";
import { READER_LIFETIME, readerUserOf } from "../model/reader/role";
import { ownerOf } from "../model/spec/names";
import { bundleOf, kubeconfigEntriesOf, kubeconfigOf, type KubeconfigUser, kubeloginUser } from "../model/stored/keys";
import { encodeLike } from "../model/util/decode";
import { renewingUser } from "./credential";
import { reading, shortNameOf } from "./files";
import { adminCertificate } from "./admin-certificate";
import { lastRunOf, openSession, type Session, type StackOptions } from "./session";
import type { Terminal } from "./terminal";
import { notWritten, replaceFile } from "./write-file";

const LARGEST_KUBECONFIG = 20_000_000;

export interface KubeconfigOptions extends StackOptions {
  readonly admin?: boolean;
  readonly reader?: boolean;
  readonly merge?: boolean;
  readonly context?: string;
}

export async function kubeconfig(terminal: Terminal, options: KubeconfigOptions): Promise<boolean> {
  const session = await openSession(terminal, options, "kubeconfig");
  const { target, apiAddress, keys } = session.context;
  const [user, name] = [await userFor(session, options), options.context ?? target.clusterName];
  if (options.merge) merge(session, name, user);
  else terminal.print(kubeconfigOf(name, apiAddress, bundleOf(keys.clusterCas), user));
  return true;
}

async function userFor(session: Session, { admin, reader, merge: isKept }: KubeconfigOptions): Promise<KubeconfigUser> {
  const { target, keys, clock } = session.context;
  if (reader) {
    const subject = `CN=${readerUserOf(lastRunOf(session).plan.spec.keys)}`;
    return issueClientCertificate(keys.clusterCas[0], subject, clock.now(), READER_LIFETIME);
  }
  const entraId = admin ? undefined : lastRunOf(session).plan.spec.entraId;
  if (entraId) return kubeloginUser(entraId, target.cloud);
  if (isKept) return renewingUser(target, await adminCertificate(session));
  if (admin) return adminCertificate(session);
  throw new Failure(
    "no-sign-in",
    "The cluster has no Entra ID sign-in.",
    "Set baton:entraId, or add --admin for a one-hour certificate, or --merge for one that renews itself",
  );
}

/** Writes the file that kubectl reads first. */
function merge({ context: { target, apiAddress, keys }, print }: Session, name: string, user: KubeconfigUser): void {
  const path = process.env.KUBECONFIG?.split(delimiter).find(Boolean) ?? join(homedir(), ".kube", "config");
  try {
    fs.mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
    if (!fs.existsSync(path)) fs.writeFileSync(path, "", { flag: "wx", mode: 0o600 });
  } catch (thrown) {
    throw notWritten(path, thrown);
  }
  const remedy = "Set KUBECONFIG to another file";
  const wanted = { shown: path, largest: LARGEST_KUBECONFIG, ifMissing: remedy, ifTooLarge: remedy };
  const bytes = reading(() => readBytes(fs, path, wanted));
  const entries = kubeconfigEntriesOf(apiAddress, bundleOf(keys.clusterCas), user);
  const merged = mergeKubeconfig(
    reading(() => exactTextOf(bytes, path)),
    { ...entries, name, owner: ownerOf(target), stack: shortNameOf(target.stack) },
  );
  if ("problem" in merged)
    throw merged.problem === "name-taken"
      ? new Failure(
          "name-taken",
          `${path} uses the name ${name} for another cluster. Nothing was changed.`,
          "Choose another name with --context",
        )
      : new Failure(
          "invalid-kubeconfig",
          `${path} is not ${merged.line ? `valid YAML at line ${merged.line}` : "a kubeconfig"}. Nothing was changed.`,
          "Mend it, or set KUBECONFIG to another file",
        );
  // A key must not go into a file that others may read.
  if ("key" in user) fs.chmodSync(path, 0o600);
  replaceFile(path, bytes, encodeLike(bytes, merged.text));
  print(`${path} has the context ${name}, which is now the current one.`);
}
