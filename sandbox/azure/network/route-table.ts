import { z } from "zod";
import { API_VERSIONS } from "../arm/api-versions";
import { badRequest } from "../arm/errors";
import type { Kind } from "../arm/resource";
import { envelope, itemEnvelope, properties, readOnly } from "../arm/schema";
import type { JsonObject } from "../json";
import { cidr } from "./cidr";
import { NetworkResource } from "./network-resource";

const route = z.strictObject({
  ...itemEnvelope,
  properties: properties({
    addressPrefix: cidr,
    nextHopType: z.enum(["VirtualAppliance", "VirtualNetworkGateway", "VnetLocal", "Internet", "None"]),
    nextHopIpAddress: z.ipv4().optional(),
    hasBgpOverride: readOnly,
  }),
});

const schema = z.strictObject({
  ...envelope,
  properties: properties({
    disableBgpRoutePropagation: z.boolean().default(false),
    routes: z.array(route).max(400).default([]),
    subnets: readOnly,
  }).prefault({}),
});
type TableBody = z.infer<typeof schema>;

export class RouteTable extends NetworkResource<TableBody> {
  readonly kind: Kind = routeTableKind;

  override admit(): void {
    const seen = new Set<string>();
    for (const { name, properties } of this.body.properties.routes) {
      if ((properties.nextHopType === "VirtualAppliance") !== Boolean(properties.nextHopIpAddress)) {
        throw badRequest("InvalidNextHopIpAddress", `${name}: an appliance, and only that, has a next hop address.`);
      }
      if (seen.has(properties.addressPrefix)) {
        throw badRequest("RouteConflict", `Two routes have the prefix ${properties.addressPrefix}.`);
      }
      seen.add(properties.addressPrefix);
    }
  }

  protected override computed(): JsonObject {
    return {
      resourceGuid: this.guid,
      routes: this.renderItems("routes", this.body.properties.routes),
      subnets: this.renderUsers("/subnets"),
    };
  }
}

export const routeTableKind: Kind<TableBody> = {
  type: "Microsoft.Network/routeTables",
  apiVersions: API_VERSIONS.network,
  schema,
  inUseCode: "InUseRouteTableCannotBeDeleted",
  create: (cloud, id, body) => new RouteTable(cloud, id, body),
};
