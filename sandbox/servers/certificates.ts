import "reflect-metadata";
import { KeyObject, webcrypto } from "node:crypto";
import { mkdir, writeFile } from "node:fs/promises";
import { dirname } from "node:path";
import * as x509 from "@peculiar/x509";
import { SERVICES_ADDRESS } from "../support/addresses";
import type { Layout } from "../support/layout";
import { SERVED_NAMES } from "./dns";

const ALGORITHM = { name: "ECDSA", namedCurve: "P-256", hash: "SHA-256" };
const DAY_MS = 86_400_000;

/** Makes the sandbox's CA and its one server certificate. The CA's key is not kept, so it can sign nothing else. */
export async function writeCertificates(layout: Layout): Promise<void> {
  const newKeys = (): Promise<webcrypto.CryptoKeyPair> =>
    webcrypto.subtle.generateKey(ALGORITHM, true, ["sign", "verify"]);
  const [caKeys, serverKeys] = [await newKeys(), await newKeys()];
  const common = {
    signingAlgorithm: ALGORITHM,
    signingKey: caKeys.privateKey,
    issuer: `CN=Baton sandbox ${layout.id}`,
    notBefore: new Date(Date.now() - DAY_MS),
    notAfter: new Date(Date.now() + 365 * DAY_MS),
  };

  const ca = await x509.X509CertificateGenerator.create({
    ...common,
    subject: common.issuer,
    publicKey: caKeys.publicKey,
    extensions: [
      new x509.BasicConstraintsExtension(true, 0, true),
      new x509.KeyUsagesExtension(x509.KeyUsageFlags.keyCertSign, true),
    ],
  });
  const server = await x509.X509CertificateGenerator.create({
    ...common,
    subject: "CN=Baton sandbox services",
    publicKey: serverKeys.publicKey,
    extensions: [
      new x509.ExtendedKeyUsageExtension([x509.ExtendedKeyUsage.serverAuth]),
      new x509.SubjectAlternativeNameExtension([
        ...[...SERVED_NAMES, "localhost"].map((value) => ({ type: "dns" as const, value })),
        ...[SERVICES_ADDRESS, "127.0.0.1"].map((value) => ({ type: "ip" as const, value })),
      ]),
    ],
  });

  await mkdir(dirname(layout.caFile), { recursive: true });
  await writeFile(layout.caFile, `${ca.toString("pem")}\n`);
  await writeFile(layout.certFile, `${server.toString("pem")}\n`);
  const key = KeyObject.from(serverKeys.privateKey).export({ type: "pkcs8", format: "pem" });
  await writeFile(layout.keyFile, key, { mode: 0o600 });
}
