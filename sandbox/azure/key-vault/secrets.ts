// The operations SetSecret, GetSecret and GetSecrets of Key Vault's REST specification.
import { randomBytes } from "node:crypto";
import { z } from "zod";
import { ArmError, badRequest } from "../arm/errors";
import type { SecretVersion, Vault } from "./vault";

const LARGEST_VALUE_BYTES = 25_600;
const LARGEST_PAGE = 25;
/** Azure promises no full page. The first is tiny here, so that every client must page. */
const FIRST_PAGE_SIZE = 2;

const setParameters = z.strictObject({
  value: z.string(),
  contentType: z.string().max(255).optional(),
  tags: z.record(z.string().max(512), z.string().max(256)).optional(),
  attributes: z.strictObject({ enabled: z.boolean().optional() }).optional(),
});

export function setSecret(vault: Vault, name: string, json: string, now: number): object {
  const versions = versionsOf(vault, name);
  const { attributes, ...given } = parseSetParameters(json);
  if (Buffer.byteLength(given.value) > LARGEST_VALUE_BYTES) {
    throw badParameter(`Secret is beyond the maximum permitted length of ${LARGEST_VALUE_BYTES} characters.`);
  }
  const secret = {
    ...given,
    name: versions[0]?.name ?? name,
    version: randomBytes(16).toString("hex"),
    enabled: attributes?.enabled ?? true,
    created: Math.floor(now / 1000),
  };
  vault.secrets.set(name.toLowerCase(), [...versions, secret]);
  return bundleOf(vault, secret);
}

/** Without a version, the newest. */
export function getSecret(vault: Vault, name: string, version: string | undefined): object {
  const secret = versionsOf(vault, name).findLast((each) => !version || each.version === version);
  if (!secret) throw new ArmError(404, "SecretNotFound", `A secret with (name/id) ${name} was not found.`);
  if (!secret.enabled) throw new ArmError(403, "Forbidden", "Operation get is not allowed on a disabled secret.");
  return bundleOf(vault, secret);
}

/** A list holds no values and no versions. */
export function listSecrets(vault: Vault, query: URLSearchParams): object {
  const size = Number(query.get("maxresults") ?? LARGEST_PAGE);
  if (!Number.isInteger(size) || size < 1 || size > LARGEST_PAGE) throw badParameter("invalid maxresults");
  const after = query.get("$skiptoken") ?? "";
  const remaining = [...vault.secrets.keys()].filter((name) => name > after).sort();
  const shown = remaining.slice(0, after ? size : Math.min(size, FIRST_PAGE_SIZE));
  const next = new URLSearchParams(query);
  next.set("$skiptoken", shown.at(-1) ?? "");
  return {
    value: shown.flatMap((name) => versionsOf(vault, name).slice(-1)).map((secret) => itemOf(vault, secret)),
    nextLink: remaining.length > shown.length ? `https://${vault.host}:443/secrets?${next}` : null,
  };
}

function versionsOf(vault: Vault, name: string): readonly SecretVersion[] {
  if (!/^[0-9a-z-]{1,127}$/i.test(name)) throw badParameter(`The request URI contains an invalid name: ${name}`);
  return vault.secrets.get(name.toLowerCase()) ?? [];
}

function parseSetParameters(json: string): z.infer<typeof setParameters> {
  try {
    return setParameters.parse(JSON.parse(json));
  } catch {
    // A refusal is logged, and the parser's own message could quote the secret.
    throw badParameter("The request's body has a missing or invalid property.");
  }
}

function itemOf(vault: Vault, { name, contentType, tags, enabled, created }: SecretVersion): object {
  const recoverableDays = vault.body.properties.softDeleteRetentionInDays;
  const recoveryLevel = `${recoverableDays < 90 ? "Customized" : ""}Recoverable+Purgeable`;
  const attributes = { enabled, created, updated: created, recoveryLevel, recoverableDays };
  return { id: `https://${vault.host}/secrets/${name}`, contentType, tags, attributes };
}

function bundleOf(vault: Vault, secret: SecretVersion): object {
  const { name, version, value } = secret;
  return { ...itemOf(vault, secret), id: `https://${vault.host}/secrets/${name}/${version}`, value };
}

function badParameter(message: string): ArmError {
  return badRequest("BadParameter", message);
}
