import "reflect-metadata";
import { generateKeyPairSync, KeyObject, randomBytes, webcrypto } from "node:crypto";
import * as x509 from "@peculiar/x509";
import {
  type Authorities,
  type FirstKeys,
  type KeyPair,
  KEYS_FORMAT,
  type ServiceAccountKey,
} from "../../model/stored/keys";
import { DAY, MINUTE } from "../../model/util/time";

const ALGORITHM = { name: "ECDSA", namedCurve: "P-256", hash: "SHA-256" };
const CA_LIFETIME = 3653 * DAY;
const CLOCK_SKEW = 5 * MINUTE;
const { digitalSignature, keyCertSign, cRLSign } = x509.KeyUsageFlags;

export async function makeKeys(now: number): Promise<FirstKeys> {
  return {
    formatVersion: KEYS_FORMAT,
    ...(await makeAuthorities(now)),
    serviceAccountKeys: [makeServiceAccountKey()],
    encryptionKeys: [makeEncryptionKey()],
    sshPublicKey: unusableSshKey(),
  };
}

/** `id` goes into the CAs' names, since OpenSSL may try only the first CA of a name in a bundle. */
export async function makeAuthorities(now: number, id?: string): Promise<Authorities> {
  const make = (name: string): Promise<KeyPair> => makeCa(id ? `${name}-${id}` : name, now);
  const [clusterCa, etcdCa, frontProxyCa] = await Promise.all([
    make("kubernetes"),
    make("etcd-ca"),
    make("front-proxy-ca"),
  ]);
  return withHooksCredentials({ clusterCas: [clusterCa], etcdCas: [etcdCa], frontProxyCas: [frontProxyCa] }, now);
}

export async function withHooksCredentials(
  cas: Pick<Authorities, "clusterCas" | "etcdCas" | "frontProxyCas">,
  now: number,
): Promise<Authorities> {
  return {
    ...cas,
    // The group is system:masters, so that no change to RBAC can lock Baton out.
    hooksClient: await issueClientCertificate(cas.clusterCas[0], "O=system:masters, CN=baton", now),
    hooksEtcdClient: await issueClientCertificate(cas.etcdCas[0], "CN=baton", now),
    tokenSeed: randomBytes(32).toString("base64"),
  };
}

/** RSA, because Entra ID federates only with RS256 tokens. */
export function makeServiceAccountKey(): ServiceAccountKey {
  const { privateKey: key, publicKey } = generateKeyPairSync("rsa", {
    modulusLength: 2048,
    publicKeyEncoding: { type: "spki", format: "pem" },
    privateKeyEncoding: { type: "pkcs8", format: "pem" },
  });
  return { key, publicKey };
}

export function makeEncryptionKey(): string {
  return randomBytes(32).toString("base64");
}

export async function issueClientCertificate(
  ca: KeyPair,
  subject: string,
  now: number,
  lifetime = CA_LIFETIME,
): Promise<KeyPair> {
  const keys = await generateKeys();
  const caKey = x509.PemConverter.decodeFirst(ca.key);
  const certificate = await x509.X509CertificateGenerator.create({
    ...validity(now, lifetime),
    subject,
    issuer: new x509.X509Certificate(ca.certificate).subjectName,
    publicKey: keys.publicKey,
    signingKey: await webcrypto.subtle.importKey("pkcs8", caKey, ALGORITHM, false, ["sign"]),
    signingAlgorithm: ALGORITHM,
    extensions: [
      new x509.BasicConstraintsExtension(false, undefined, true),
      new x509.KeyUsagesExtension(digitalSignature, true),
      new x509.ExtendedKeyUsageExtension([x509.ExtendedKeyUsage.clientAuth]),
    ],
  });
  return pairOf(certificate, keys);
}

async function makeCa(name: string, now: number): Promise<KeyPair> {
  const keys = await generateKeys();
  const certificate = await x509.X509CertificateGenerator.createSelfSigned({
    ...validity(now, CA_LIFETIME),
    name: `CN=${name}`,
    keys,
    signingAlgorithm: ALGORITHM,
    extensions: [
      new x509.BasicConstraintsExtension(true, undefined, true),
      new x509.KeyUsagesExtension(digitalSignature | keyCertSign | cRLSign, true),
      await x509.SubjectKeyIdentifierExtension.create(keys.publicKey),
    ],
  });
  return pairOf(certificate, keys);
}

function generateKeys(): Promise<webcrypto.CryptoKeyPair> {
  return webcrypto.subtle.generateKey(ALGORITHM, true, ["sign", "verify"]);
}

function validity(now: number, lifetime: number): { notBefore: Date; notAfter: Date } {
  return { notBefore: new Date(now - CLOCK_SKEW), notAfter: new Date(now + lifetime) };
}

function pairOf(certificate: x509.X509Certificate, keys: webcrypto.CryptoKeyPair): KeyPair {
  const key = KeyObject.from(keys.privateKey).export({ type: "pkcs8", format: "pem" }).toString();
  return { certificate: `${certificate.toString("pem")}\n`, key };
}

export function unusableSshKey(): string {
  const { x = "" } = generateKeyPairSync("ed25519").publicKey.export({ format: "jwk" });
  const fields = [Buffer.from("ssh-ed25519"), Buffer.from(x, "base64url")];
  return `ssh-ed25519 ${Buffer.concat(fields.flatMap((field) => [Buffer.of(0, 0, 0, field.length), field])).toString("base64")}`;
}

/** Its rights come through RBAC, and the audit log names the user. */
export function issueAdminCertificate(ca: KeyPair, user: string, now: number, lifetime: number): Promise<KeyPair> {
  return issueClientCertificate(ca, `O=kubeadm:cluster-admins, CN=${user.replace(/[^\w.@:-]/g, "_")}`, now, lifetime);
}
