import { z } from "zod";
import { API_VERSIONS } from "../arm/api-versions";
import { badRequest } from "../arm/errors";
import { parentOf } from "../arm/ids";
import type { Kind } from "../arm/resource";
import { childEnvelope, envelope, inlineChildren, properties, readOnly } from "../arm/schema";
import type { JsonObject } from "../json";
import { NetworkResource } from "./network-resource";

const groupSchema = z.strictObject({
  ...envelope,
  properties: properties({
    securityRules: inlineChildren,
    defaultSecurityRules: readOnly,
    subnets: readOnly,
    networkInterfaces: readOnly,
  }).optional(),
});
type GroupBody = z.infer<typeof groupSchema>;

export class SecurityGroup extends NetworkResource<GroupBody> {
  readonly kind: Kind = securityGroupKind;

  /** Whether anyone outside the vnet may open this TCP port. The sandbox does not tell outsiders apart. */
  admitsOutsiders(port: number): boolean {
    const deciding = this.cloud.store
      .all(SecurityRule, this.id)
      .filter((rule) => rule.decidesForOutsiders(port))
      .sort((a, b) => a.body.properties.priority - b.body.properties.priority);
    return deciding[0]?.body.properties.access === "Allow";
  }

  protected override computed(): JsonObject {
    return {
      resourceGuid: this.guid,
      securityRules: this.renderChildren("securityRules"),
      subnets: this.renderUsers("/subnets"),
    };
  }
}

export const securityGroupKind: Kind<GroupBody> = {
  type: "Microsoft.Network/networkSecurityGroups",
  apiVersions: API_VERSIONS.network,
  schema: groupSchema,
  inline: ["securityRules"],
  inUseCode: "InUseNetworkSecurityGroupCannotBeDeleted",
  create: (cloud, id, body) => new SecurityGroup(cloud, id, body),
};

const portRange = z.string().regex(/^(\*|\d{1,5}(-\d{1,5})?)$/);
const addressRange = z.union([z.ipv4(), z.cidrv4()]);
/** Service tags and `*` are allowed only in the singular fields. */
const addressOrTag = z.union([addressRange, z.string().regex(/^(\*|[A-Z][A-Za-z.0-9]+)$/)]);

const ruleSchema = z.strictObject({
  ...childEnvelope,
  properties: properties({
    description: z.string().max(140).optional(),
    priority: z.int().min(100).max(4096),
    direction: z.enum(["Inbound", "Outbound"]),
    access: z.enum(["Allow", "Deny"]),
    protocol: z.enum(["Tcp", "Udp", "Icmp", "Esp", "Ah", "*"]),
    sourceAddressPrefix: addressOrTag.optional(),
    sourceAddressPrefixes: z.array(addressRange).optional(),
    sourcePortRange: portRange.optional(),
    sourcePortRanges: z.array(portRange).optional(),
    destinationAddressPrefix: addressOrTag.optional(),
    destinationAddressPrefixes: z.array(addressRange).optional(),
    destinationPortRange: portRange.optional(),
    destinationPortRanges: z.array(portRange).optional(),
  }),
});
type RuleBody = z.infer<typeof ruleSchema>;

const SINGULAR_AND_PLURAL = [
  ["sourceAddressPrefix", "sourceAddressPrefixes"],
  ["sourcePortRange", "sourcePortRanges"],
  ["destinationAddressPrefix", "destinationAddressPrefixes"],
  ["destinationPortRange", "destinationPortRanges"],
] as const;

export class SecurityRule extends NetworkResource<RuleBody> {
  readonly kind: Kind = securityRuleKind;

  override admit(): void {
    const rule = this.body.properties;
    for (const [singular, plural] of SINGULAR_AND_PLURAL) {
      if (Boolean(rule[singular]) === Boolean(rule[plural]?.length)) {
        throw badRequest("SecurityRuleParametersMissing", `Give exactly one of ${singular} and ${plural}.`);
      }
    }
    const clash = this.cloud.store
      .all(SecurityRule, parentOf(this.id))
      .filter((other) => other !== this && other.body.properties.direction === rule.direction)
      .find((other) => other.body.properties.priority === rule.priority);
    if (clash) throw badRequest("SecurityRuleConflict", `${clash.name} has the same priority and direction.`);
  }

  decidesForOutsiders(port: number): boolean {
    const rule = this.body.properties;
    const source = rule.sourceAddressPrefix ?? "";
    const coversAll = ["*", "Internet", "0.0.0.0/0"].includes(source);
    const coversSome = !["VirtualNetwork", "AzureLoadBalancer"].includes(source);
    const ranges = rule.destinationPortRange ? [rule.destinationPortRange] : (rule.destinationPortRanges ?? []);
    return (
      rule.direction === "Inbound" &&
      ["Tcp", "*"].includes(rule.protocol) &&
      (rule.access === "Allow" ? coversSome : coversAll) &&
      ranges.some((range) => inPortRange(range, port))
    );
  }
}

function inPortRange(range: string, port: number): boolean {
  const [from = 0, to = from] = range.split("-").map(Number);
  return range === "*" || (from <= port && port <= to);
}

export const securityRuleKind: Kind<RuleBody> = {
  type: "Microsoft.Network/networkSecurityGroups/securityRules",
  apiVersions: API_VERSIONS.network,
  schema: ruleSchema,
  create: (cloud, id, body) => new SecurityRule(cloud, id, body),
};
