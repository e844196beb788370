// Creates the resources that other teams would own, as the subscription's owner.
import { randomUUID } from "node:crypto";
import { ROLE_IDS } from "../azure/identity/roles";
import { SUBSCRIPTION_ID } from "../azure/tenant";
import type { Sandbox } from "../workspace/sandbox";
import { callAzure } from "./hub-vnet";

const SUBSCRIPTION = `/subscriptions/${SUBSCRIPTION_ID}`;
const NETWORK_API = "2024-05-01";

export function groupId(name: string): string {
  return `${SUBSCRIPTION}/resourceGroups/${name}`;
}

export class Owner {
  constructor(
    private readonly sandbox: Sandbox,
    private readonly location: string,
  ) {}

  async group(id: string): Promise<void> {
    await this.put(id, "2024-03-01", { location: this.location });
  }

  /** Any resource of Microsoft.Network. A child, such as a subnet, has no location. */
  async network(id: string, properties: object, more: object = {}): Promise<void> {
    const isChild = id.split("/").length > 9;
    await this.put(id, NETWORK_API, { ...(!isChild && { location: this.location }), ...more, properties });
  }

  vnet(id: string, range: string): Promise<void> {
    return this.network(id, { addressSpace: { addressPrefixes: [range] } });
  }

  /** Returns the identity's principal id. */
  async identity(id: string): Promise<string> {
    const made = await this.put<{ properties: { principalId: string } }>(id, "2023-01-31", { location: this.location });
    return made.properties.principalId;
  }

  /** Also creates its storage account. */
  async container(id: string): Promise<void> {
    const account = { location: this.location, kind: "StorageV2", sku: { name: "Standard_LRS" } };
    await this.put(id.replace(/\/blobServices\/.*/, ""), "2024-01-01", account);
    await this.put(id, "2024-01-01", { properties: {} });
  }

  /** Gives a function that takes the role away again. */
  async grant(principalId: string, role: keyof typeof ROLE_IDS, scope = SUBSCRIPTION): Promise<() => Promise<void>> {
    const roleDefinitionId = `${SUBSCRIPTION}/providers/Microsoft.Authorization/roleDefinitions/${ROLE_IDS[role]}`;
    const id = `${scope}/providers/Microsoft.Authorization/roleAssignments/${randomUUID()}`;
    await this.put(id, "2022-04-01", {
      properties: { principalId, principalType: "ServicePrincipal", roleDefinitionId },
    });
    return () => callAzure(this.sandbox, "DELETE", id, "2022-04-01");
  }

  private put<Body>(id: string, apiVersion: string, body: object): Promise<Body> {
    return callAzure(this.sandbox, "PUT", id, apiVersion, body);
  }
}
