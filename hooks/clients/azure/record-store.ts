import { text } from "node:stream/consumers";
import type { BlockBlobClient } from "@azure/storage-blob";
import { type Baseline, parseBaseline } from "../../../model/stored/baseline";
import type { SealedKeyring } from "../../../model/stored/key-copies";
import { type ClusterRecord, DamagedRecord, parseRecord } from "../../../model/stored/record";
import { parseWorkloadBaseline, type WorkloadBaseline } from "../../../model/stored/workload-baseline";
import { MINUTE, SECOND } from "../../../model/util/time";
import { type Clock, retry } from "../../support/clock";
import type { Container } from "./blob-container";
import { statusOf, unlessNotFound } from "./resource-manager";

const RECORD_BLOB = "record.json";
const LOCK_BLOB = "lock";
const KEYRING_BLOB = "keyring.json";
const WORKLOADS_BLOB = "baselines/workloads.json";

/** This is the shortest lease that Azure allows. A killed run holds the lock this long. */
export const LEASE_DURATION = 15 * SECOND;

/** The cluster state blob, its lock, and the files kept beside them. */
export interface RecordStore {
  /** Undefined only when Azure says that there is none. */
  read(): Promise<ClusterRecord | undefined>;
  /**
   * Applies a change to the newest version of the blob, and retries if another hook wrote in between. A damaged blob
   * counts as none.
   */
  update(change: (record: ClusterRecord | undefined) => ClusterRecord): Promise<ClusterRecord>;
  /** Takes or renews the lock. Hooks that give the same id share it. Returns who has it, if someone else does. */
  lock(id: string, holder: string): Promise<string | undefined>;
  unlock(id: string): Promise<void>;
  lockHolder(): Promise<string | undefined>;
  readBaseline(slot: string): Promise<Baseline | undefined>;
  /** Without a baseline, it deletes the slot's. */
  saveBaseline(slot: string, baseline: Baseline | undefined): Promise<void>;
  readWorkloadBaseline(): Promise<WorkloadBaseline | undefined>;
  /** Without a baseline, it deletes the stored one. */
  saveWorkloadBaseline(baseline: WorkloadBaseline | undefined): Promise<void>;
  readKeyring(): Promise<SealedKeyring | undefined>;
  saveKeyring(sealed: SealedKeyring): Promise<void>;
  saveLog(machine: string, log: string): Promise<void>;
  readLog(machine: string): Promise<string | undefined>;
}

export class BlobRecordStore implements RecordStore {
  constructor(
    private readonly container: Container,
    private readonly clock: Clock,
  ) {}

  async read(): Promise<ClusterRecord | undefined> {
    const current = await this.download(RECORD_BLOB);
    return current && parseRecord(current.json);
  }

  update(change: (record: ClusterRecord | undefined) => ClusterRecord): Promise<ClusterRecord> {
    const isTransient = (thrown: unknown): boolean => [409, 412].includes(statusOf(thrown));
    return retry(this.clock, { within: 2 * MINUTE, longestPause: 2 * SECOND, isTransient }, async () => {
      const current = await this.download(RECORD_BLOB);
      const record = change(current && unlessDamaged(current.json));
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

  async readBaseline(slot: string): Promise<Baseline | undefined> {
    const current = await this.download(baselineBlob(slot));
    return current && parseBaseline(current.json);
  }

  saveBaseline(slot: string, baseline: Baseline | undefined): Promise<void> {
    return this.replace(baselineBlob(slot), baseline);
  }

  async readWorkloadBaseline(): Promise<WorkloadBaseline | undefined> {
    const current = await this.download(WORKLOADS_BLOB);
    return current && parseWorkloadBaseline(current.json);
  }

  saveWorkloadBaseline(baseline: WorkloadBaseline | undefined): Promise<void> {
    return this.replace(WORKLOADS_BLOB, baseline);
  }

  async readKeyring(): Promise<SealedKeyring | undefined> {
    const current = await this.download(KEYRING_BLOB);
    return current && (JSON.parse(current.json) as SealedKeyring);
  }

  saveKeyring(sealed: SealedKeyring): Promise<void> {
    return this.replace(KEYRING_BLOB, sealed);
  }

  async saveLog(machine: string, log: string): Promise<void> {
    await (await this.logOf(machine)).uploadData(Buffer.from(log));
  }

  async readLog(machine: string): Promise<string | undefined> {
    const body = (await unlessNotFound((await this.logOf(machine)).download()))?.readableStreamBody;
    return body && text(body);
  }

  private async replace(name: string, content: object | undefined): Promise<void> {
    const blob = (await this.container.require()).getBlockBlobClient(name);
    await (content ? blob.uploadData(Buffer.from(JSON.stringify(content))) : blob.deleteIfExists());
  }

  private async logOf(machine: string): Promise<BlockBlobClient> {
    return (await this.container.require()).getBlockBlobClient(`logs/${encodeURIComponent(machine)}.log`);
  }

  private async download(blob: string): Promise<{ json: string; etag: string | undefined } | undefined> {
    const container = await this.container.find();
    const response = container && (await unlessNotFound(container.getBlobClient(blob).download()));
    if (!response?.readableStreamBody) return undefined;
    return { json: await text(response.readableStreamBody), etag: response.etag };
  }
}

function baselineBlob(slot: string): string {
  return `baselines/${slot}.json`;
}

function unlessDamaged(json: string): ClusterRecord | undefined {
  try {
    return parseRecord(json);
  } catch (thrown) {
    if (thrown instanceof DamagedRecord) return undefined;
    throw thrown;
  }
}
