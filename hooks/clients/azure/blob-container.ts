import { ContainerClient, StorageSharedKeyCredential } from "@azure/storage-blob";
import { nameOf } from "../../../model/azure/existing-resources";
import { type ResourceManager, statusOf, unlessNotFound } from "./resource-manager";

const STORAGE_API = "2024-01-01";

/** A blob container, opened once with whichever credential Azure accepts. */
export class Container {
  private opened?: Promise<ContainerClient | undefined>;

  constructor(
    private readonly arm: ResourceManager,
    private readonly accountId: string,
    private readonly name: string,
  ) {}

  /** Undefined only when Azure says that the account does not exist. */
  find(): Promise<ContainerClient | undefined> {
    return (this.opened ??= this.open());
  }

  async require(): Promise<ContainerClient> {
    const container = await this.find();
    if (container) return container;
    throw new Error(
      `The storage account ${nameOf(this.accountId)}, which holds the container ${this.name}, does not exist.`,
    );
  }

  /** Returns a client that holds the account's key, and so can issue SAS URLs. */
  async withKey(url: string): Promise<ContainerClient> {
    const { keys } = await this.arm.call<{ keys: [{ value: string }] }>(
      "POST",
      `${this.accountId}/listKeys`,
      STORAGE_API,
    );
    return new ContainerClient(url, new StorageSharedKeyCredential(nameOf(this.accountId), keys[0].value));
  }

  private async open(): Promise<ContainerClient | undefined> {
    const account = await unlessNotFound(
      this.arm.get<{ properties: { primaryEndpoints: { blob: string } } }>(this.accountId, STORAGE_API),
    );
    if (!account) return undefined;
    const url = new URL(this.name, account.properties.primaryEndpoints.blob).href;
    const withToken = new ContainerClient(url, this.arm.credential);
    try {
      await withToken.getBlobClient("any").exists();
      return withToken;
    } catch (thrown) {
      if (statusOf(thrown) !== 403) throw thrown;
      // Contributor has no rights on blobs, but may read the account's key.
      return this.withKey(url);
    }
  }
}
