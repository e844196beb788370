import { createHash } from "node:crypto";
import { chmod, copyFile, mkdir, mkdtemp, readFile, rm, symlink, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { run } from "../support/processes";

/** By path: a program's content or source, a symbolic link, or a folder that anyone may write to. */
export type Files = Readonly<
  Record<string, string | Buffer | { copyOf: string } | { linkTo: string } | { scratchFolder: true }>
>;

/** The same files always give the same bytes, so a checksum can be published apart from its archive. */
export async function tarball(files: Files, workFolder: string): Promise<Buffer> {
  const scratch = await mkdtemp(join(workFolder, "archive-"));
  const [root, archive] = [join(scratch, "root"), join(scratch, "archive.tar")];
  try {
    for (const [name, content] of Object.entries(files)) {
      const path = join(root, name);
      await mkdir(dirname(path), { recursive: true });
      if (typeof content === "string" || Buffer.isBuffer(content)) await writeFile(path, content, { mode: 0o755 });
      else if ("copyOf" in content) await copyFile(content.copyOf, path);
      else if ("linkTo" in content) await symlink(content.linkTo, path);
      else await mkdir(path).then(() => chmod(path, 0o1777));
    }
    const repeatable = ["--sort=name", "--mtime=2025-01-01 00:00Z", "--owner=0", "--group=0", "--numeric-owner"];
    const topLevel = [...new Set(Object.keys(files).map((name) => name.replace(/\/.*/, "")))];
    await run(["tar", "--create", "--file", archive, ...repeatable, "--directory", root, ...topLevel]);
    return await readFile(archive);
  } finally {
    await rm(scratch, { recursive: true, force: true });
  }
}

export function sha256(content: string | Buffer): string {
  return createHash("sha256").update(content).digest("hex");
}
