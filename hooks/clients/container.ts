import { ContainerClient, StorageSharedKeyCredential } from "@azure/storage-blob";
import { RECORD_CONTAINER, storageAccountNameOf } from "../../model/names";
import { type ResourceManager, statusOf, unlessNotFound } from "./resource-manager";

const STORAGE_API = "2024-01-01";

/** The cluster's blob container, opened once with whichever credential Azure accepts. */
export class Container {
  private readonly account: string;
  private readonly path: string;
  private opened?: Promise<ContainerClient | undefined>;

  constructor(private readonly arm: ResourceManager) {
    this.account = storageAccountNameOf(arm.address);
    this.path = `Microsoft.Storage/storageAccounts/${this.account}`;
  }

  /** Undefined only when Azure says that the account does not exist. */
  find(): Promise<ContainerClient | undefined> {
    return (this.opened ??= this.open());
  }

  async require(): Promise<ContainerClient> {
    const container = await this.find();
    if (container) return container;
    throw new Error(`The storage account ${this.account}, which holds the cluster's record, does not exist.`);
  }

  /** A client that holds the account's key, and so can sign addresses. */
  async withKey(url: string): Promise<ContainerClient> {
    const { keys } = await this.arm.call<{ keys: [{ value: string }] }>("POST", `${this.path}/listKeys`, STORAGE_API);
    return new ContainerClient(url, new StorageSharedKeyCredential(this.account, keys[0].value));
  }

  private async open(): Promise<ContainerClient | undefined> {
    const account = await unlessNotFound(
      this.arm.call<{ properties: { primaryEndpoints: { blob: string } } }>("GET", this.path, STORAGE_API),
    );
    if (!account) return undefined;
    const url = new URL(RECORD_CONTAINER, account.properties.primaryEndpoints.blob).href;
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
