// The kinds of value that a stack file holds.
import { alignedRange, isRange, prefixLengthOf } from "../../azure/cidr";
import { isIdOfKind, type ExistingKind, existingIdRule } from "../../azure/existing-resources";
import { imageReferenceOf } from "../../azure/node-image";
import { NEWEST_PROFILE, NODE_PROFILES } from "../../kubernetes/node-profiles";
import type { Deferred, Taint } from "../../spec/cluster-spec";
import { AWAITS_LABELS, parseVirtualNetworkId } from "../../spec/names";
import { identityOfTaint } from "../../spec/node-settings";
import { MANAGED_ANNOTATIONS, MANAGED_LABELS, PASSING_TAINTS } from "../../spec/reserved";
import { asNumber, field, type Field, list, named, NUMBER, Refused, STRING, text, typedAs } from "./fields";

const THREE_PARTS = /^v?((?:0|[1-9]\d{0,5})\.(?:0|[1-9]\d{0,5})\.(?:0|[1-9]\d{0,5}))$/;

export function version(example: string): Field<string> {
  const remedy = `Write all three parts in quotes, such as "${example}".`;
  return field({ type: "string", pattern: THREE_PARTS.source }, (value) => {
    if (typeof value === "number") return new Refused(`YAML read it as a number (so 1.30 becomes 1.3). ${remedy}`);
    const typed = typeof value === "string" ? value.trim() : "";
    if (/^v?\d+\.\d+\.\d+[-+]/.test(typed)) return new Refused(`Baton runs only final releases. ${remedy}`);
    return (
      THREE_PARTS.exec(typed)?.[1] ??
      new Refused(`a version has three parts (and without quotes YAML turns 1.30 into 1.3). ${remedy}`)
    );
  });
}

export const location = field(STRING, (value) => {
  const name = typeof value === "string" ? value.replaceAll(" ", "").toLowerCase() : "";
  return /^[a-z][a-z0-9]+$/.test(name) ? name : new Refused("it must be an Azure region. Set one, such as westeurope.");
});

export const clusterName = text(
  /^(?!.*-internal$)[a-z0-9]([a-z0-9-]{0,38}[a-z0-9])?$/,
  "a cluster's name (by default the stack's) has up to 40 lower-case letters, digits and inner hyphens, " +
    "and does not end in -internal. Set baton:clusterName, such as prod-weu.",
);

export const entryName = text(
  /^(?!master-\d)[a-z]([a-z0-9-]{0,28}[a-z0-9])?$/,
  "a name must start with a letter, and have up to 30 lower-case letters, digits and inner hyphens. Names " +
    "such as master-0 are reserved. Rename it.",
);

export const vmSize = text(
  /^Standard_[\w-]{1,60}$/i,
  "it must be an Azure VM size. Set one, such as Standard_D4ds_v5.",
);

export const nodeImage = field(STRING, (value) =>
  typeof value === "string" && imageReferenceOf(value)
    ? value
    : new Refused(
        `it must be a URN or the id of a gallery image's version. Set one, such as ${NODE_PROFILES[NEWEST_PROFILE].nodeImage}.`,
      ),
);

export const zones = list(text(/^[1-3]$/, "zones are numbered 1 to 3. Use one of those."), '["1", "2", "3"]').transform(
  (typed) => [...new Set(typed)].sort(),
);

export const masterCount = field({ enum: [1, 3, 5, "1", "3", "5"] }, (value) =>
  [1, 3, 5].includes(asNumber(value)) ? asNumber(value) : new Refused("etcd needs an odd count. Set 1, 3 or 5."),
);

export function range(widest: number, narrowest: number, example: string): Field<string> {
  return field(STRING, (value) => {
    if (typeof value !== "string" || !isRange(value)) {
      return new Refused(`it must be an IPv4 range in CIDR form. Write it like ${example}.`);
    }
    if (prefixLengthOf(value) < widest || prefixLengthOf(value) > narrowest) {
      return new Refused(`its size must be from /${widest} to /${narrowest}. Set a range such as ${example}.`);
    }
    const aligned = alignedRange(value);
    return aligned === value ? value : new Refused(`a range starts at its first address. Set ${aligned}.`);
  });
}

export const address = field(STRING, (value) =>
  typeof value === "string" && isRange(`${value}/32`)
    ? value
    : new Refused("it must be an IPv4 address. Write it like 10.20.0.10."),
);

export function oneOf<const Choice extends string>(...choices: Choice[]): Field<Choice> {
  return field(
    { enum: choices },
    (value) =>
      choices.find((choice) => typeof value === "string" && choice.toLowerCase() === value.toLowerCase()) ??
      new Refused(`that is not an allowed value. Set ${choices.join(" or ")}.`),
  );
}

export const countOrShare = field<number | string>({ ...NUMBER, ...typedAs("number | string") }, (value) => {
  if (typeof value === "string" && /^([1-9]\d?|100)%$/.test(value)) return value;
  const count = value === "0%" ? 0 : asNumber(value);
  if (Number.isInteger(count) && count >= 0) return count;
  return new Refused("it must be a count, or a percentage up to 100%. Set one, such as 33%.");
});

export const guid = text(
  /^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/i,
  "it must be an id from Entra ID, not a name. Write it like 00000000-0000-0000-0000-000000000001.",
).transform((typed) => typed.toLowerCase());

export const hostName = text(
  /^(?=.{1,253}$)(\*\.)?[a-z0-9]([a-z0-9-]*[a-z0-9])?(\.[a-z0-9]([a-z0-9-]*[a-z0-9])?)*$/i,
  "it must be a DNS name or an address, with no scheme or port. Write it like api.example.com.",
).transform((typed) => typed.toLowerCase());

/** The key's comment is dropped. Otherwise a change to it would replace every machine. */
export const sshPublicKey = field(STRING, (value) => {
  const key = /^(ssh-ed25519 AAAAC3NzaC1lZDI1NTE5[\w+/]{48}|ssh-rsa AAAAB3NzaC1yc2E[\w+/=]{350,2800})(\s.*)?$/;
  return (
    key.exec(typeof value === "string" ? value.trim() : "")?.[1] ??
    new Refused("Azure takes an ed25519 key, or RSA of 2048 bits or more. Paste the one line of the .pub file.")
  );
});

const MINUTES_IN_A_DAY = 1440;

export const timeoutInMinutes = field(NUMBER, (value) =>
  asNumber(value) > 0 && asNumber(value) <= MINUTES_IN_A_DAY
    ? asNumber(value)
    : new Refused(`it must be a number of minutes above 0 and up to ${MINUTES_IN_A_DAY}. Set one, such as 30.`),
);

export const pauseInMinutes = field(NUMBER, (value) =>
  asNumber(value) >= 0 && asNumber(value) <= MINUTES_IN_A_DAY
    ? asNumber(value)
    : new Refused(`it must be a number of minutes from 0 to ${MINUTES_IN_A_DAY}. Set one, such as 5.`),
);

export function day(because: string): Field<string> {
  return field({ type: "string", format: "date" }, (value) => {
    // `pulumi config set` rewrites a date without quotes as a time.
    const typed = /^(\d{4}-\d\d-\d\d)(T00:00:00Z)?$/.exec(typeof value === "string" ? value : "")?.[1];
    const isReal = typed !== undefined && new Date(typed).toJSON()?.startsWith(typed);
    return isReal ? typed : new Refused(because);
  });
}

export const command = text(
  /^(?=\s*\S)[^\0]{1,4096}$/,
  "it must be a shell command of up to 4,096 characters. Set one, such as ./checks/smoke.sh.",
);

export const filePath = text(
  /^\P{Cc}{1,1024}$/u,
  "it must be a file's path, from the project's folder. Set one, such as ./policy.yaml.",
);

export const tags = named(
  text(
    /^(?!baton-)[^<>%&\\?/\p{Cc}]{1,128}$/iu,
    "a tag's name has up to 128 characters, none of < > % & \\ ? /, and does not start with baton-. Rename it.",
  ),
  text(
    /^\P{Cc}{0,256}$/u,
    "a tag's value must be one line of up to 256 characters. Shorten it, or remove its line breaks.",
  ),
  "{ costCenter: research }",
);

const LABEL_VALUE = "[A-Za-z0-9]([\\w.-]{0,61}[A-Za-z0-9])?";
const DNS_LABEL = "[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?";
const LABEL_KEY = `((?=[^/]{1,253}/)${DNS_LABEL}(\\.${DNS_LABEL})*/)?${LABEL_VALUE}`;

function keyOf(kind: string, whyNot: (key: string) => string | false): Field<string> {
  return field(STRING, (value) => {
    if (typeof value !== "string" || !new RegExp(`^${LABEL_KEY}$`).test(value))
      return new Refused(
        `${kind}'s name is an optional DNS prefix and up to 63 letters, digits, -, _ and dots. Rename it.`,
      );
    const because = whyNot(value);
    return because ? new Refused(because) : value;
  });
}

const labelKey = keyOf("a label", (key) =>
  key === AWAITS_LABELS
    ? "Baton sets this label itself. Remove it."
    : MANAGED_LABELS.test(key) &&
      "Kubernetes decides which Nodes have this label. Remove it, or use a name of your own.",
);

export const annotations = named(
  keyOf(
    "an annotation",
    (key) => MANAGED_ANNOTATIONS.test(key) && "Baton or Kubernetes writes such annotations. Use a prefix of your own.",
  ),
  text(/^[^\0]*$/, "an annotation's value must be text. Put it in quotes."),
  "{ example.com/owner: shop }",
);

export const labels = named(
  labelKey,
  text(
    new RegExp(`^(${LABEL_VALUE})?$`),
    "a label's value has up to 63 letters, digits and inner -, _ and dots. Shorten it, or remove the other " +
      "characters.",
  ),
  "{ example.com/tier: apps }",
);

const TAINT = new RegExp(
  `^(?<key>${LABEL_KEY})(=(?<value>${LABEL_VALUE})?)?:(?<effect>NoSchedule|PreferNoSchedule|NoExecute)$`,
);

const taint = field<Taint>(STRING, (typed) => {
  const { key, value, effect } = (typeof typed === "string" ? TAINT.exec(typed)?.groups : undefined) ?? {};
  if (!key || !effect) {
    return new Refused(
      "a taint is KEY=VALUE:EFFECT, with NoSchedule, PreferNoSchedule or NoExecute. Write it like gpu=true:NoSchedule.",
    );
  }
  if (PASSING_TAINTS.test(key)) {
    return new Refused("such taints mark a node as unfit for use. Use a prefix of your own.");
  }
  return value ? { key, value, effect } : { key, effect };
});

export const taints = list(taint, '["gpu=true:NoSchedule"]')
  .refine((typed) => new Set(typed.map(identityOfTaint)).size === typed.length, {
    error: "a node can have only one taint with the same key and effect. Remove the duplicate.",
  })
  .transform((typed) => typed.toSorted((a, b) => (identityOfTaint(a) < identityOfTaint(b) ? -1 : 1)));

export const VIRTUAL_NETWORK_ID_RULE =
  "it must be a vnet's full resource id. Write it like " +
  "/subscriptions/ID/resourceGroups/GROUP/providers/Microsoft.Network/virtualNetworks/NAME.";

function isDeferred(value: unknown): value is Deferred {
  const { apply, then } = Object(value) as { apply?: unknown; then?: unknown };
  return typeof apply === "function" || typeof then === "function";
}

export const virtualNetworkId = field<string | Deferred>(STRING, (value) =>
  (typeof value === "string" && parseVirtualNetworkId(value)) || isDeferred(value)
    ? (value as string | Deferred)
    : new Refused(VIRTUAL_NETWORK_ID_RULE),
);

export function existingId(kind: ExistingKind): Field<string> {
  return field(STRING, (value) =>
    typeof value === "string" && isIdOfKind(kind, value) ? value.toLowerCase() : new Refused(existingIdRule(kind)),
  );
}
