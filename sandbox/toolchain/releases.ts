import { createHash } from "node:crypto";
import { createReadStream, createWriteStream } from "node:fs";
import { join } from "node:path";
import { Readable } from "node:stream";
import { pipeline } from "node:stream/promises";
import { run } from "../support/processes";
import type { MakeContext } from "./cache";

/** A `.tar.gz` on a project's GitHub release page. */
export interface Release {
  readonly repository: string;
  readonly tag: string;
  readonly archive: string;
  readonly checksums: string;
  /** How many folders deep the archive keeps its programs. */
  readonly depth: number;
}

const REACH_TIMEOUT_MS = 5000;
const DOWNLOAD_TIMEOUT_MS = 10 * 60_000;
const ALGORITHM_BY_DIGEST_LENGTH: Readonly<Record<number, string>> = { 64: "sha256", 128: "sha512" };

/** Unpacks a release into `output`. False if it is out of reach; an error if it fails its checksum. */
export async function unpackRelease(release: Release, output: string, context: MakeContext): Promise<boolean> {
  const site = process.env.BATON_SANDBOX_RELEASES || "https://github.com";
  if (site === "off") return false;
  const page = `${site}/${release.repository}/releases/download/${release.tag}`;

  const expected = await publishedDigest(`${page}/${release.checksums}`, release.archive);
  const algorithm = ALGORITHM_BY_DIGEST_LENGTH[expected.length];
  if (!algorithm) return false;

  context.log(`downloading ${release.archive}`);
  const archive = join(context.scratch, release.archive);
  if (!(await download(`${page}/${release.archive}`, archive, context.signal))) return false;

  const hash = createHash(algorithm);
  await pipeline(createReadStream(archive), hash);
  if (hash.digest("hex") !== expected) throw new Error(`${release.archive} does not match its published checksum.`);
  await run(["tar", "-xzf", archive, "-C", output, "--no-same-owner", `--strip-components=${release.depth}`]);
  return true;
}

/** Empty if there is none to be had. */
async function publishedDigest(url: string, fileName: string): Promise<string> {
  const listing = await fetch(url, { signal: AbortSignal.timeout(REACH_TIMEOUT_MS) })
    .then((response) => (response.ok ? response.text() : ""))
    .catch(() => "");
  const rows = listing.split("\n").map((line) => line.trim().split(/\s+\*?/));
  return rows.find(([, name]) => name === fileName)?.[0] ?? "";
}

async function download(url: string, file: string, cancel?: AbortSignal): Promise<boolean> {
  const signal = AbortSignal.any([AbortSignal.timeout(DOWNLOAD_TIMEOUT_MS), ...(cancel ? [cancel] : [])]);
  try {
    const response = await fetch(url, { signal });
    if (!response.ok || !response.body) return false;
    await pipeline(Readable.fromWeb(response.body), createWriteStream(file));
    return true;
  } catch {
    return false;
  }
}
