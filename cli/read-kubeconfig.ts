// Reads the kubeconfig that `baton check --live` signs in with. It takes only a certificate, and so starts no program.
import { X509Certificate } from "node:crypto";
import * as fs from "node:fs";
import { dirname } from "node:path";
import { createSecureContext } from "node:tls";
import type { Credentials } from "../hooks/clients/kubernetes/http";
import { NEW_KUBECONFIG } from "../hooks/clients/kubernetes/reader";
import { Failure } from "../hooks/support/failure";
import { mergedContextsIn } from "../model/commands/merge-kubeconfig";
import { LARGEST_FILE, readBytes } from "../model/config/read-file";
import { decode } from "../model/util/decode";
import { type Finding, warning } from "../model/util/finding";
import { DAY } from "../model/util/time";
import { reading } from "./files";

const WARN_WITHIN = 30 * DAY;

export interface Access {
  readonly endpoint: string;
  readonly credentials: Credentials;
  readonly warnings: readonly Finding[];
}

/** An empty file counts as none, because that is what a pipeline writes until its secret is set. */
export async function readKubeconfig(path: string, now: number, stack?: string): Promise<Access | undefined> {
  const text = textOf(path);
  if (text.trim() === "") return undefined;
  const unusable = (because: string): Failure =>
    new Failure("invalid-kubeconfig", `The kubeconfig ${path} ${because}.`, NEW_KUBECONFIG);
  // A library's own message could quote the key.
  const orUnusable = <T>(because: string, work: () => T): T => {
    try {
      return work();
    } catch {
      throw unusable(because);
    }
  };
  const config = new (await import("@kubernetes/client-node")).KubeConfig();
  orUnusable("cannot be parsed", () => {
    config.loadFromString(text);
    config.makePathsAbsolute(dirname(path));
  });
  // One file may serve a whole fleet, and a stack that is not built yet has no context in it.
  const contexts = orUnusable("cannot be parsed", () => mergedContextsIn(text));
  if (contexts.size > 0 && !contexts.has(stack)) return undefined;
  config.setCurrentContext(contexts.get(stack) ?? config.getCurrentContext());
  const [cluster, user] = [config.getCurrentCluster(), config.getCurrentUser()];
  if (!cluster || !user) throw unusable("has no current context with a cluster and a user");
  if (user.exec || user.authProvider) throw unusable("signs in with a plugin, but a review starts no program");
  if (URL.parse(cluster.server)?.protocol !== "https:") throw unusable("has no https:// address for its server");
  const pem = (what: string, data: string | undefined, file: string | undefined): string => {
    if (data) return Buffer.from(String(data), "base64").toString();
    if (file) return textOf(file);
    throw unusable(`has no ${what}`);
  };
  const credentials = {
    ca: pem("certificate authority", cluster.caData, cluster.caFile),
    cert: pem("client certificate", user.certData, user.certFile),
    key: pem("client key", user.keyData, user.keyFile),
  };
  const expiresAt = orUnusable("has a damaged certificate or key", () => {
    createSecureContext(credentials);
    return Date.parse(new X509Certificate(credentials.cert).validTo);
  });
  const day = new Date(expiresAt).toISOString().slice(0, 10);
  if (expiresAt <= now) throw new Failure("kubeconfig-expired", `The kubeconfig expired on ${day}.`, NEW_KUBECONFIG);
  const soon = warning("kubeconfig-expiry", "", `This review's kubeconfig expires on ${day}. ${NEW_KUBECONFIG}.`);
  return { endpoint: cluster.server, credentials, warnings: expiresAt - now <= WARN_WITHIN ? [soon] : [] };
}

function textOf(path: string): string {
  const remedies = { ifMissing: NEW_KUBECONFIG, ifTooLarge: "Check that it is the right file" };
  return decode(reading(() => readBytes(fs, path, { shown: path, largest: LARGEST_FILE, ...remedies })));
}
