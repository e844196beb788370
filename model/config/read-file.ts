// Reads a user's file within a limit. The caller passes `node:fs`, so that the commands, the program and the sandbox
// share this code.
import { decode, isDecodable } from "../util/decode";

export interface Disk {
  statSync(
    path: string,
    options: { throwIfNoEntry: false },
  ): { isFile(): boolean; isDirectory(): boolean; mode: number } | undefined;
  readdirSync(path: string): string[];
  realpathSync(path: string): string;
  openSync(path: string, flags: "r"): number;
  readSync(descriptor: number, buffer: Uint8Array): number;
  closeSync(descriptor: number): void;
}

/** Of a stack file, Pulumi.yaml or an apimodel. */
export const LARGEST_FILE = 1_000_000;

const CHUNK = 65_536;

export class UnreadableFile extends Error {
  constructor(
    readonly rule: "no-file" | "too-large" | "syntax",
    readonly because: string,
    readonly remedy: string,
  ) {
    super(`${because} ${remedy}.`);
  }
}

export interface Wanted {
  /** The path as the user knows it. */
  readonly shown: string;
  readonly largest: number;
  /** The remedies for a file that is missing, and for one that is too large. */
  readonly ifMissing: string;
  readonly ifTooLarge: string;
}

export function readBytes(disk: Disk, path: string, { shown, largest, ifMissing, ifTooLarge }: Wanted): Buffer {
  const stats = disk.statSync(path, { throwIfNoEntry: false });
  if (!stats || stats.isDirectory()) throw new UnreadableFile("no-file", `There is no file ${shown}.`, ifMissing);
  // A pipe, as in --from <(git show ...), has no size until it is read.
  const descriptor = disk.openSync(path, "r");
  try {
    const [chunks, chunk] = [[] as Buffer[], Buffer.alloc(CHUNK)];
    for (let size = 0; size <= largest;) {
      const length = disk.readSync(descriptor, chunk);
      if (length === 0) return Buffer.concat(chunks);
      chunks.push(Buffer.from(chunk.subarray(0, length)));
      size += length;
    }
  } finally {
    disk.closeSync(descriptor);
  }
  throw new UnreadableFile("too-large", `${shown} is over ${largest / 1e6} MB, the most that Baton reads.`, ifTooLarge);
}

/** Refuses a file in another encoding, whose letters would be lost. */
export function exactTextOf(bytes: Uint8Array, shown: string): string {
  const text = decode(bytes);
  if (isDecodable(bytes)) return text;
  const line = text.slice(0, text.indexOf("\uFFFD")).split(/\r\n?|\n/).length;
  const because = `Line ${line} of ${shown} has a character that is not in UTF-8, and would be damaged.`;
  throw new UnreadableFile("syntax", because, "Save the file as UTF-8");
}
