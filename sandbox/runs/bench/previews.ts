import { mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { lastLines } from "../../support/processes";
import type { Variables } from "../../workspace/environment";
import type { Sandbox } from "../../workspace/sandbox";

const EMPTY_PROGRAM = {
  "Pulumi.yaml": "name: empty\nruntime: nodejs\n",
  "package.json": '{ "name": "empty", "main": "index.ts" }',
  "tsconfig.json":
    '{ "compilerOptions": { "strict": true, "module": "nodenext", "target": "es2022", "skipLibCheck": true }, "files": ["index.ts"] }',
  "index.ts": 'import * as pulumi from "@pulumi/pulumi";\nexport const stack = pulumi.getStack();\n',
};

/** The median of three previews, of the up-to-date stack and of an empty TypeScript program. */
export async function timePreviews(sandbox: Sandbox): Promise<{ previewSeconds: number; emptyPreviewSeconds: number }> {
  const folder = sandbox.layout.path("empty-program");
  mkdirSync(folder, { recursive: true });
  for (const [name, text] of Object.entries(EMPTY_PROGRAM)) writeFileSync(join(folder, name), text);
  symlinkSync(join(sandbox.projectDir, "node_modules"), join(folder, "node_modules"));

  const timed = (...args: string[]): Promise<number> => secondsOfPulumi(sandbox, args);
  const median = async (...args: string[]): Promise<number> =>
    [await timed(...args), await timed(...args), await timed(...args)].sort((a, b) => a - b)[1] ?? NaN;

  await timed("stack", "init", "empty", "--cwd", folder);
  return {
    previewSeconds: await median("preview", "--expect-no-changes"),
    emptyPreviewSeconds: await median("preview", "--stack", "empty", "--cwd", folder),
  };
}

export async function secondsOfPulumi(sandbox: Sandbox, args: readonly string[], env?: Variables): Promise<number> {
  const startedAt = Date.now();
  const { exitCode, stdout, stderr } = await sandbox.exec(["pulumi", ...args, "--non-interactive"], { env });
  if (exitCode !== 0) throw new Error(`pulumi ${args.join(" ")} failed:\n${lastLines(stdout + stderr)}`);
  return (Date.now() - startedAt) / 1000;
}
