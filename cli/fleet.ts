// `baton status --all`. Each stack is read by a process of its own, since each may sign in with its own variables, and
// one that hangs must not hold up the table.
import { execFile } from "node:child_process";
import { outputOfPulumi } from "../hooks/clients/pulumi";
import { mapAtMost } from "../hooks/support/all-of";
import { Failure } from "../hooks/support/failure";
import { packageFile } from "../hooks/support/package";
import { type ClusterStatus, fleetAsText, rowOf, type StatusError } from "../model/commands/fleet";
import type { Project } from "../model/config/project";
import { clusterKeysOf } from "../model/config/stack-file";
import { lastLines } from "../model/util/text";
import { describeDuration, MINUTE, SECOND } from "../model/util/time";
import { currentProject, shortNameOf, stacksIn } from "./files";

const AT_ONCE = 4;
const TIME_FOR_A_STACK = 2 * MINUTE;
const TIME_FOR_THE_LIST = 30 * SECOND;

/** Returns false if any stack needs action, or could not be read. */
export async function statusOfAll({ json }: { json?: boolean }): Promise<boolean> {
  const project = currentProject();
  const stacks = await stacksOf(project);
  if (stacks.length === 0) throw new Failure("no-stack", "There is no stack here.", "Run this in the project's folder");
  const answers = await mapAtMost(AT_ONCE, stacks, async (stack) => ({ stack, statuses: await statusesOf(stack) }));
  const now = Date.now();
  const rows = answers.flatMap(({ stack, statuses }) =>
    statuses.map((status) => rowOf(stack, status, declaredVersionOf(project, stack), now)),
  );
  console.log(json ? JSON.stringify({ stacks: rows }, undefined, 2) : fleetAsText(rows, now));
  return rows.every((row) => !("error" in row) && !row.needsAction);
}

/** Those of the backend, which knows their organizations, and those that only have a file. The sandbox's is neither's. */
async function stacksOf(project: Project): Promise<string[]> {
  const listed = await outputOfPulumi(["stack", "ls", "--json"], { within: TIME_FOR_THE_LIST })
    .then((output) => (JSON.parse(output) as { name: string }[]).map(({ name }) => name))
    .catch((): string[] => []);
  const others = stacksIn(project).filter((name) => name !== "sandbox" && !listed.map(shortNameOf).includes(name));
  return [...listed, ...others].sort();
}

function statusesOf(stack: string): Promise<(ClusterStatus | StatusError)[]> {
  const main = packageFile("dist/cli/main.js");
  const options = { timeout: TIME_FOR_A_STACK, killSignal: "SIGKILL", maxBuffer: Infinity } as const;
  return new Promise((resolve) => {
    execFile(process.execPath, [main, "status", "--json", `--stack=${stack}`], options, (error, output, errors) => {
      try {
        resolve([JSON.parse(output) as ClusterStatus | ClusterStatus[]].flat());
      } catch {
        const message = error?.killed
          ? `It gave no answer within ${describeDuration(TIME_FOR_A_STACK)}.`
          : lastLines(errors).join("\n");
        resolve([{ error: { kind: "unreachable", message } }]);
      }
    });
  });
}

/** A file that cannot be read is for `baton check` to explain. */
function declaredVersionOf(project: Project, stack: string): string | undefined {
  try {
    const { kubernetesVersion } = clusterKeysOf(project.fileOf(shortNameOf(stack)), project.file);
    return typeof kubernetesVersion === "string" ? kubernetesVersion.replace(/^v/, "") : undefined;
  } catch {
    return undefined;
  }
}
