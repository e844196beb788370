import { ContainerClient, StorageSharedKeyCredential } from "@azure/storage-blob";
import { RECORD_CONTAINER, storageAccountNameOf } from "../../model/names";
import { type ClusterRecord, parseRecord } from "../../model/record";
import { MINUTE, SECOND } from "../../model/time";
import { retry } from "../clock";
import { type ResourceManager, unlessNotFound } from "./resource-manager";

const STORAGE_API = "2024-01-01";
const RECORD_BLOB = "record.json";
const LOCK_BLOB = "lock";

/** The shortest that Azure allows, since a killed run holds the lock this long. */
export const LEASE_DURATION = 15 * SECOND;

/** The cluster's record, its lock, and the files kept beside them. */
export interface RecordStore {
  /** Undefined only when Azure says that there is none. */
  read(): Promise<ClusterRecord | undefined>;
  /** Applies a change to the newest record, again if another hook wrote in between. */
  update(change: (record: ClusterRecord | undefined) => ClusterRecord): Promise<ClusterRecord>;
  /** Takes or renews the lock. Hooks that give the same id share it. Returns who has it, if someone else does. */
  lock(id: string, holder: string): Promise<string | undefined>;
  unlock(id: string): Promise<void>;
  saveLog(machine: string, text: string): Promise<void>;
}

export class BlobRecordStore implements RecordStore {
  private opened?: Promise<ContainerClient | undefined>;

  constructor(private readonly arm: ResourceManager) {}

  async read(): Promise<ClusterRecord | undefined> {
    return (await this.download())?.record;
  }

  update(change: (record: ClusterRecord | undefined) => ClusterRecord): Promise<ClusterRecord> {
    const isTransient = (thrown: unknown): boolean => [409, 412].includes(statusOf(thrown));
    return retry(this.arm.clock, { within: 2 * MINUTE, longestPause: 2 * SECOND, isTransient }, async () => {
      const current = await this.download();
      const record = change(current?.record);
      const body = Buffer.from(JSON.stringify(record));
      const conditions = current ? { ifMatch: current.etag } : { ifNoneMatch: "*" };
      await (await this.container()).getBlockBlobClient(RECORD_BLOB).upload(body, body.length, { conditions });
      return record;
    });
  }

  async lock(id: string, holder: string): Promise<string | undefined> {
    const blob = (await this.container()).getBlockBlobClient(LOCK_BLOB);
    const acquire = (): Promise<unknown> => blob.getBlobLeaseClient(id).acquireLease(LEASE_DURATION / SECOND);
    try {
      if (!(await unlessNotFound(acquire()))) {
        await blob.upload("", 0, { conditions: { ifNoneMatch: "*" } });
        await acquire();
      }
      await blob.setMetadata({ holder: encodeURIComponent(holder) }, { conditions: { leaseId: id } });
      return undefined;
    } catch (thrown) {
      if (![409, 412].includes(statusOf(thrown))) throw thrown;
      return decodeURIComponent((await blob.getProperties()).metadata?.holder ?? "another run");
    }
  }

  async unlock(id: string): Promise<void> {
    await (await this.container()).getBlobClient(LOCK_BLOB).getBlobLeaseClient(id).releaseLease();
  }

  async saveLog(machine: string, text: string): Promise<void> {
    await (await this.container()).getBlockBlobClient(`logs/${machine}.log`).uploadData(Buffer.from(text));
  }

  private async download(): Promise<{ record: ClusterRecord; etag: string | undefined } | undefined> {
    const container = await (this.opened ??= this.open());
    const response = container && (await unlessNotFound(container.getBlobClient(RECORD_BLOB).download()));
    if (!response?.readableStreamBody) return undefined;
    const chunks: Buffer[] = [];
    for await (const chunk of response.readableStreamBody) chunks.push(Buffer.from(chunk));
    return { record: parseRecord(Buffer.concat(chunks).toString()), etag: response.etag };
  }

  private async container(): Promise<ContainerClient> {
    const container = await (this.opened ??= this.open());
    if (container) return container;
    throw new Error(
      `The storage account ${storageAccountNameOf(this.arm.address)}, which holds the cluster's record, does not exist.`,
    );
  }

  private async open(): Promise<ContainerClient | undefined> {
    const name = storageAccountNameOf(this.arm.address);
    const path = `Microsoft.Storage/storageAccounts/${name}`;
    const account = await unlessNotFound(
      this.arm.call<{ properties: { primaryEndpoints: { blob: string } } }>("GET", path, STORAGE_API),
    );
    if (!account) return undefined;
    const url = new URL(RECORD_CONTAINER, account.properties.primaryEndpoints.blob).href;
    const withToken = new ContainerClient(url, this.arm.credential);
    try {
      await withToken.getBlobClient(RECORD_BLOB).exists();
      return withToken;
    } catch (thrown) {
      if (statusOf(thrown) !== 403) throw thrown;
    }
    // Contributor has no rights on blobs, but may read the account's key.
    const { keys } = await this.arm.call<{ keys: [{ value: string }] }>("POST", `${path}/listKeys`, STORAGE_API);
    return new ContainerClient(url, new StorageSharedKeyCredential(name, keys[0].value));
  }
}

function statusOf(thrown: unknown): number {
  return (Object(thrown) as { statusCode?: number }).statusCode ?? 0;
}
