// Reads secret files from a control plane node. Whoever may read a VM can read a Run Command's output, and the machine
// keeps it too. So the output is encrypted with a password that is used once.
import { createDecipheriv, pbkdf2Sync } from "node:crypto";
import { gunzipSync } from "node:zlib";
import { type MachineScript, quoted, script, step } from "./script";

const ITERATIONS = 10_000;

/** Azure returns only the last 4 KB, which leaves room for about 3 KB of files. */
export function readFilesScript(paths: readonly string[], password: string): MachineScript {
  const text = script(
    step(
      "read the files",
      `files=$(for path in ${paths.map(quoted).join(" ")}; do cat "$path" || exit; printf '\\0'; done | gzip |`,
      `  openssl enc -aes-256-cbc -md sha256 -iter ${ITERATIONS} -pass env:SECRET_0 -base64 -A)`,
      'echo "FILES $files"',
    ),
  );
  return { text, secrets: { SECRET_0: password } };
}

/** The content of each file, in their order. OpenSSL writes eight bytes of header, eight of salt, and the ciphertext. */
export function filesIn(output: string, password: string): string[] {
  const bytes = Buffer.from(/^FILES (\S+)$/m.exec(output)?.[1] ?? "", "base64");
  const derived = pbkdf2Sync(password, bytes.subarray(8, 16), ITERATIONS, 48, "sha256");
  const decipher = createDecipheriv("aes-256-cbc", derived.subarray(0, 32), derived.subarray(32));
  const packed = Buffer.concat([decipher.update(bytes.subarray(16)), decipher.final()]);
  return gunzipSync(packed).toString().split("\0").slice(0, -1);
}
