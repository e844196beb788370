import { SecretClient } from "@azure/keyvault-secrets";
import { deadlineOfCall, deadlineOfTry } from "./deadlines";
import { type ResourceManager, unlessNotFound } from "./resource-manager";

const VAULT_API = "2024-11-01";

/** The secrets of one key vault. */
export interface KeyVault {
  names(): Promise<string[]>;
  read(name: string): Promise<string | undefined>;
  save(name: string, json: string): Promise<void>;
}

export async function openKeyVault(arm: ResourceManager, id: string): Promise<KeyVault> {
  const { properties } = await arm.get<{ properties: { vaultUri: string } }>(id, VAULT_API);
  const client = new SecretClient(properties.vaultUri, arm.credential, {
    additionalPolicies: [
      { policy: deadlineOfCall(arm.clock), position: "perCall" },
      { policy: deadlineOfTry(arm.clock), position: "perRetry" },
    ],
  });
  return {
    async names() {
      const names: string[] = [];
      for await (const { name } of client.listPropertiesOfSecrets()) names.push(name);
      return names;
    },
    read: async (name) => (await unlessNotFound(client.getSecret(name)))?.value,
    save: async (name, json) => void (await client.setSecret(name, json, { contentType: "application/json" })),
  };
}
