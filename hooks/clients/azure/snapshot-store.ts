import { basename } from "node:path/posix";
import { unescape } from "node:querystring";
import { Readable } from "node:stream";
import { BlobSASPermissions, type ContainerClient, ContainerSASPermissions } from "@azure/storage-blob";
import type { Snapshot } from "../../../model/stored/plan";
import type { SnapshotFolders } from "../../../model/stored/snapshot-folders";
import type { Container } from "./blob-container";

const BLOCK_SIZE = 4 * 1024 * 1024;
const BLOCKS_AT_ONCE = 4;

export interface KeptSnapshot extends Snapshot {
  readonly bytes: number;
  /** It is in the shared folder, so another cluster of this name may have taken it. */
  readonly isOwnerUnknown?: true;
}

export interface SnapshotStore {
  /** Stores nothing if `content` throws. */
  save(snapshot: Snapshot, content: AsyncIterable<Buffer>): Promise<void>;
  /** Oldest first. */
  list(): Promise<KeptSnapshot[]>;
  read(name: string): Promise<AsyncIterable<Buffer>>;
  /** Returns a SAS URL from which a machine can read the snapshot until then. It is a secret. */
  sasUrlOf(name: string, until: number): Promise<string>;
  /** Returns a SAS URL with which a machine can read, add, list and delete snapshots. It is a secret. */
  containerSasUrl(until: number): Promise<string>;
}

export class BlobSnapshotStore implements SnapshotStore {
  constructor(
    private readonly container: Container,
    private readonly folders: SnapshotFolders,
  ) {}

  async save(
    { name, takenAt, kubernetesVersion, etcdVersion, reason = "" }: Snapshot,
    content: AsyncIterable<Buffer>,
  ): Promise<void> {
    const metadata = {
      taken: new Date(takenAt).toISOString(),
      kubernetes: kubernetesVersion,
      etcd: etcdVersion,
      reason: encodeURIComponent(reason),
    };
    const blob = (await this.container.require()).getBlockBlobClient(this.folders.own + name);
    await blob.uploadStream(Readable.from(content, { objectMode: false }), BLOCK_SIZE, BLOCKS_AT_ONCE, { metadata });
  }

  async list(): Promise<KeptSnapshot[]> {
    const { own, shared } = this.folders;
    const snapshots: KeptSnapshot[] = [];
    const blobs = (await this.container.require()).listBlobsFlat({ prefix: shared ?? own, includeMetadata: true });
    for await (const { name: path, metadata: { taken, kubernetes, etcd, reason = "" } = {}, properties } of blobs) {
      const name = basename(path);
      const isShared = path === `${shared}${name}`;
      if (!taken || !kubernetes || !etcd || (path !== own + name && !isShared)) continue;
      snapshots.push({
        name,
        takenAt: Date.parse(taken),
        kubernetesVersion: kubernetes,
        etcdVersion: etcd,
        // Only the schedule's script dates a snapshot in whole seconds.
        reason: unescape(reason) || (taken.includes(".") ? undefined : "scheduled"),
        bytes: properties.contentLength ?? 0,
        ...(isShared && { isOwnerUnknown: true }),
      });
    }
    return snapshots.sort((a, b) => a.takenAt - b.takenAt);
  }

  async read(name: string): Promise<AsyncIterable<Buffer>> {
    const { readableStreamBody } = await (
      await this.container.require()
    )
      .getBlobClient(await this.pathOf(name))
      .download();
    return readableStreamBody as AsyncIterable<Buffer>;
  }

  async sasUrlOf(name: string, until: number): Promise<string> {
    return (await this.signer())
      .getBlobClient(await this.pathOf(name))
      .generateSasUrl({ permissions: BlobSASPermissions.parse("r"), expiresOn: new Date(until) });
  }

  async containerSasUrl(until: number): Promise<string> {
    return (await this.signer()).generateSasUrl({
      permissions: ContainerSASPermissions.parse("rcdl"),
      expiresOn: new Date(until),
    });
  }

  private async pathOf(name: string): Promise<string> {
    const { own, shared } = this.folders;
    const isOwn = !shared || (await (await this.container.require()).getBlobClient(own + name).exists());
    return (isOwn ? own : shared) + name;
  }

  private async signer(): Promise<ContainerClient> {
    return this.container.withKey((await this.container.require()).url);
  }
}
