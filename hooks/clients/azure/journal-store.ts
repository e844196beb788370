import { buffer } from "node:stream/consumers";
import type { Container } from "./blob-container";
import { statusOf, unlessNotFound } from "./resource-manager";

const [FOLDER, SUFFIX] = ["journal/", ".jsonl"];
const PAST_THE_END = 416;

/** The journal, beside the cluster state blob. Each update and each command has an append blob, named by its id. */
export interface JournalStore {
  append(run: string, lines: string): Promise<void>;
  /** The ids, newest first by Azure's clock. */
  list(): Promise<string[]>;
  /** From a byte's offset to the end, which is always the end of a line. */
  read(run: string, offset?: number): Promise<Buffer>;
}

export class BlobJournalStore implements JournalStore {
  constructor(private readonly container: Container) {}

  async append(run: string, lines: string): Promise<void> {
    const blob = (await this.container.require()).getAppendBlobClient(FOLDER + run + SUFFIX);
    const body = Buffer.from(lines);
    if (await unlessNotFound(blob.appendBlock(body, body.length))) return;
    await blob.createIfNotExists();
    await blob.appendBlock(body, body.length);
  }

  async list(): Promise<string[]> {
    const runs: { id: string; createdAt: number }[] = [];
    for await (const { name, properties } of (await this.container.require()).listBlobsFlat({ prefix: FOLDER }))
      if (name.endsWith(SUFFIX))
        runs.push({ id: name.slice(FOLDER.length, -SUFFIX.length), createdAt: Number(properties.createdOn) });
    return runs.sort((a, b) => b.createdAt - a.createdAt).map(({ id }) => id);
  }

  async read(run: string, offset = 0): Promise<Buffer> {
    const blob = (await this.container.require()).getBlobClient(FOLDER + run + SUFFIX);
    try {
      const body = (await blob.download(offset)).readableStreamBody;
      return body ? await buffer(body) : Buffer.alloc(0);
    } catch (thrown) {
      if ([404, PAST_THE_END].includes(statusOf(thrown))) return Buffer.alloc(0);
      throw thrown;
    }
  }
}
