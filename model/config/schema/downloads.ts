import { documented, field, list, named, Refused, ROLLS, section, STRING, text } from "./fields";
import type { Field } from "./fields";
import { filePath } from "./values";

const HOST = String.raw`[a-z0-9]([a-z0-9.-]*[a-z0-9])?(:\d{1,5})?`;

function url(schemes: string, path: string, example: string): Field<string> {
  const pattern = new RegExp(`^(${schemes})://${HOST}${path}$`, "i");
  return field(STRING, (value) => {
    const typed = typeof value === "string" ? value.replace(/\/+$/, "") : "";
    if (typed.includes("@"))
      return new Refused("a stack file holds no password. Admit the machines by their addresses.");
    return pattern.test(typed) ? typed : new Refused(`it must be an address such as ${example}. Write it so.`);
  });
}

const mirror = url("https", String.raw`(/[\w.~+-]+)*`, "https://mirror.example.com/kubernetes");

const registry = text(new RegExp(`^${HOST}$`), "it must be a registry's host, such as registry.k8s.io. Rename it.");

const exempt = text(/^[\w.:/-]{1,253}$/, "each entry is one host, domain or range. Write it like .example.com.");

export const downloads = section("DownloadsArgs", {
  fileMirror: documented(
    mirror.optional(),
    "Serves https://HOST/PATH as MIRROR/HOST/PATH. Checksums still apply.",
    ROLLS,
  ),
  registryMirrors: documented(
    named(registry, mirror, "{ registry.k8s.io: https://registry.example.com }").optional(),
    "A mirror's address, by the registry's host.",
    ROLLS,
  ),
  httpsProxy: documented(
    url("https?", "", "http://proxy.example.com:3128").optional(),
    "For machines, the control plane and Azure's addons.",
    ROLLS,
  ),
  noProxy: documented(list(exempt, "[.example.com]").optional(), "The cluster's own ranges are added.", ROLLS),
  trustedCaFile: documented(filePath.optional(), "Certificates in PEM form, which every machine trusts.", ROLLS),
});
