import { text } from "node:stream/consumers";
import type { BlockBlobClient } from "@azure/storage-blob";
import { type ClusterRecord, parseRecord } from "../../../model/stored/record";
import { MINUTE, SECOND } from "../../../model/util/time";
import { type Clock, retry } from "../../support/clock";
import type { Container } from "./blob-container";
import { statusOf, unlessNotFound } from "./resource-manager";

const RECORD_BLOB = "record.json";
const LOCK_BLOB = "lock";

/** This is the shortest lease that Azure allows. A killed run holds the lock this long. */
export const LEASE_DURATION = 15 * SECOND;

/** The cluster state blob, its lock, and the files kept beside them. */
export interface RecordStore {
  /** Undefined only when Azure says that there is none. */
  read(): Promise<ClusterRecord | undefined>;
  /** Applies a change to the newest version of the blob, and retries if another hook wrote in between. */
  update(change: (record: ClusterRecord | undefined) => ClusterRecord): Promise<ClusterRecord>;
  /** Takes or renews the lock. Hooks that give the same id share it. Returns who has it, if someone else does. */
  lock(id: string, holder: string): Promise<string | undefined>;
  unlock(id: string): Promise<void>;
  lockHolder(): Promise<string | undefined>;
  saveLog(machine: string, log: string): Promise<void>;
  readLog(machine: string): Promise<string | undefined>;
}

export class BlobRecordStore implements RecordStore {
  constructor(
    private readonly container: Container,
    private readonly clock: Clock,
  ) {}

  async read(): Promise<ClusterRecord | undefined> {
    return (await this.download())?.record;
  }

  update(change: (record: ClusterRecord | undefined) => ClusterRecord): Promise<ClusterRecord> {
    const isTransient = (thrown: unknown): boolean => [409, 412].includes(statusOf(thrown));
    return retry(this.clock, { within: 2 * MINUTE, longestPause: 2 * SECOND, isTransient }, async () => {
      const current = await this.download();
      const record = change(current?.record);
      const body = Buffer.from(JSON.stringify(record));
      const conditions = current ? { ifMatch: current.etag } : { ifNoneMatch: "*" };
      await (await this.container.require()).getBlockBlobClient(RECORD_BLOB).upload(body, body.length, { conditions });
      return record;
    });
  }

  async lock(id: string, holder: string): Promise<string | undefined> {
    const blob = (await this.container.require()).getBlockBlobClient(LOCK_BLOB);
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
      return (await this.lockHolder()) ?? "another run";
    }
  }

  async unlock(id: string): Promise<void> {
    await (await this.container.require()).getBlobClient(LOCK_BLOB).getBlobLeaseClient(id).releaseLease();
  }

  async lockHolder(): Promise<string | undefined> {
    const lock = await unlessNotFound((await this.container.require()).getBlobClient(LOCK_BLOB).getProperties());
    return lock?.leaseState === "leased" ? decodeURIComponent(lock.metadata?.holder ?? "another run") : undefined;
  }

  async saveLog(machine: string, log: string): Promise<void> {
    await (await this.logOf(machine)).uploadData(Buffer.from(log));
  }

  async readLog(machine: string): Promise<string | undefined> {
    const body = (await unlessNotFound((await this.logOf(machine)).download()))?.readableStreamBody;
    return body && text(body);
  }

  private async logOf(machine: string): Promise<BlockBlobClient> {
    return (await this.container.require()).getBlockBlobClient(`logs/${encodeURIComponent(machine)}.log`);
  }

  private async download(): Promise<{ record: ClusterRecord; etag: string | undefined } | undefined> {
    const container = await this.container.find();
    const response = container && (await unlessNotFound(container.getBlobClient(RECORD_BLOB).download()));
    if (!response?.readableStreamBody) return undefined;
    return { record: parseRecord(await text(response.readableStreamBody)), etag: response.etag };
  }
}
