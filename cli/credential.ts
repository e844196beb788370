// kubectl's credential plugin, for a cluster with no Entra ID. Each call of kubectl runs it, and opening a stack takes
// seconds. So a certificate is kept until it has nearly expired, and the rest of Baton is loaded only to renew it.
import { X509Certificate } from "node:crypto";
import { mkdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join } from "node:path";
import { asFailure, Failure } from "../hooks/support/failure";
import { packageFile } from "../hooks/support/package";
import type { HookTarget } from "../model/stored/hook-protocol";
import type { KeyPair } from "../model/stored/keys";
import { digest } from "../model/util/text";
import { MINUTE } from "../model/util/time";

const API_VERSION = "client.authentication.k8s.io/v1";
const RENEW_BEFORE = 5 * MINUTE;

export interface CredentialOptions {
  readonly project: string;
  readonly stack: string;
  readonly cluster: string;
}

/** A kubeconfig's user who runs this plugin. `first` takes the place of whatever was kept, which may be from a former CA. */
export function renewingUser({ stack, clusterName: cluster }: HookTarget, first: KeyPair): { exec: object } {
  const options = { project: process.cwd(), stack, cluster };
  keep(options, first);
  const main = packageFile("dist/cli/main.js");
  const args = [main, "credential", ...Object.entries(options).map(([name, value]) => `--${name}=${value}`)];
  return { exec: { apiVersion: API_VERSION, command: "node", args, interactiveMode: "Never" } };
}

export async function credential(options: CredentialOptions): Promise<void> {
  const { certificate, key } = kept(options) ?? keep(options, await issue(options));
  const expirationTimestamp = new Date(renewalTimeOf(certificate)).toISOString();
  const status = { clientCertificateData: certificate, clientKeyData: key, expirationTimestamp };
  console.log(JSON.stringify({ apiVersion: API_VERSION, kind: "ExecCredential", status }));
}

async function issue(options: CredentialOptions): Promise<KeyPair> {
  try {
    process.chdir(options.project);
    const [{ adminCertificate }, { openSession }, { localTerminal }] = await Promise.all([
      import("./admin-certificate.js"),
      import("./session.js"),
      import("./terminal.js"),
    ]);
    return await adminCertificate(await openSession(await localTerminal(options.stack), options, undefined));
  } catch (thrown) {
    throw new Failure(
      "not-renewed",
      `Baton could not renew the certificate for ${options.cluster}: ${asFailure(thrown).message}`,
      `Check that baton status -s ${options.stack} works from this shell, in ${options.project}`,
    );
  }
}

function pathOf({ project, stack, cluster }: CredentialOptions): string {
  return join(homedir(), ".kube", "cache", "baton", `${digest([project, stack, cluster], 24)}.json`);
}

function renewalTimeOf(certificate: string): number {
  return Date.parse(new X509Certificate(certificate).validTo) - RENEW_BEFORE;
}

function kept(options: CredentialOptions): KeyPair | undefined {
  try {
    const pair = JSON.parse(readFileSync(pathOf(options), "utf8")) as KeyPair;
    return renewalTimeOf(pair.certificate) > Date.now() ? pair : undefined;
  } catch {
    return undefined;
  }
}

/** Several kubectl may renew at once, so the file is replaced whole. Without it, each call only takes longer. */
function keep(options: CredentialOptions, pair: KeyPair): KeyPair {
  const path = pathOf(options);
  try {
    mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
    writeFileSync(`${path}.${process.pid}`, JSON.stringify(pair), { mode: 0o600 });
    renameSync(`${path}.${process.pid}`, path);
  } catch (thrown) {
    console.error(`warning: The certificate could not be kept: ${asFailure(thrown).message}`);
  }
  return pair;
}
