import { documented, field, list, named, Refused, ROLLS, section, STRING, text } from "./fields";
import type { Field } from "./fields";
import { filePath } from "./values";

const HOST = String.raw`[a-z0-9]([a-z0-9.-]*[a-z0-9])?(:\d{1,5})?`;

const HOST_RULE = "its host must be a DNS name or an IPv4 address, and its port from 1 to 65535.";

function isReachable(url: string): boolean {
  return URL.canParse(url) && new URL(url).port !== "0" && !new URL(url).hostname.includes("..");
}

function url(schemes: string, path: string, example: string): Field<string> {
  const pattern = new RegExp(`^(${schemes})://${HOST}${path}$`, "i");
  return field(STRING, (value) => {
    const typed = typeof value === "string" ? value.replace(/(?<!\/)\/+$/, "") : "";
    if (typed.includes("@"))
      return new Refused(
        "a URL must not hold a password. Remove it. Only a registry takes one, in downloads.registryCredentials.",
      );
    if (!pattern.test(typed)) return new Refused(`it must be a URL. Write it like ${example}.`);
    return isReachable(typed) ? typed : new Refused(`${HOST_RULE} Write it like ${example}.`);
  });
}

const mirror = url("https", String.raw`(/[\w.~+-]+)*`, "https://mirror.example.com/kubernetes");

const registry = text(
  new RegExp(`^${HOST}$`),
  "it must be a registry's host, such as registry.k8s.io. Rename it.",
).refine((host) => isReachable(`https://${host}`), { error: `${HOST_RULE} Rename it.` });

const exempt = text(/^[\w.:/-]{1,253}$/, "each entry is one host, domain or range. Write it like .example.com.");

const login = section("RegistryCredentialArgs", {
  username: documented(
    text(/^[^:\p{Cc}]{1,256}$/u, "a user's name is one line, with no colon. Correct it."),
    "The name with which every machine signs in to this [registry](machines.md#registries).",
    ROLLS,
  ),
  password: documented(
    text(/^[^\0]+$/, "a password must be text. Set it with pulumi config set --secret --path."),
    "Its password or token. Set it with `--secret`.",
    ROLLS,
  ),
});

export const downloads = section("DownloadsArgs", {
  fileMirror: documented(
    mirror.optional(),
    "A mirror that serves https://HOST/PATH as MIRROR/HOST/PATH. Checksums still apply.",
    ROLLS,
  ),
  registryMirrors: documented(
    named(registry, mirror, "{ registry.k8s.io: https://registry.example.com }").optional(),
    "The URL of a mirror for each container registry, by the registry's host.",
    ROLLS,
  ),
  registryCredentials: named(
    registry,
    login,
    "{ registry.example.com: { username: NAME, password: SECRET } }",
  ).optional(),
  httpsProxy: documented(
    url("https?", "", "http://proxy.example.com:3128").optional(),
    "The proxy that machines, the control plane and the Azure addons use.",
    ROLLS,
  ),
  noProxy: documented(
    list(exempt, "[.example.com]").optional(),
    "The hosts and ranges that bypass the proxy. Baton adds the cluster's own ranges.",
    ROLLS,
  ),
  trustedCaFile: documented(filePath.optional(), "A PEM file of CA certificates that every machine trusts.", ROLLS),
});
