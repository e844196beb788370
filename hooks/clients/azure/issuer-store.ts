import type { Container } from "./blob-container";

/** Where the issuer's documents are published. */
export interface IssuerStore {
  /** Writes each document at its path, in their order. Returns false if the storage account does not exist. */
  publish(documents: Readonly<Record<string, object>>): Promise<boolean>;
}

// A cache that kept the key set would miss a new key, or go on trusting a dropped one.
const HEADERS = { blobContentType: "application/json", blobCacheControl: "no-cache" };

export class BlobIssuerStore implements IssuerStore {
  constructor(private readonly container: Container) {}

  async publish(documents: Readonly<Record<string, object>>): Promise<boolean> {
    const container = await this.container.find();
    if (!container) return false;
    for (const [path, document] of Object.entries(documents)) {
      const body = Buffer.from(JSON.stringify(document));
      await container.getBlockBlobClient(path).upload(body, body.length, { blobHTTPHeaders: HEADERS });
    }
    return true;
  }
}
