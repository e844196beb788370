// A program is not told what the engine plans, and `--skip-preview` leaves no preview to refuse. So it reads the state.
import { local } from "@pulumi/command";
import * as pulumi from "@pulumi/pulumi";
import { quoted } from "../model/boot/script";
import { type DeclaredCluster, renamesTo, storedClusterOf } from "../model/rules/renames";
import type { Attachments } from "../model/spec/attachments";
import type { Keyring } from "../model/stored/keyring";
import {
  attachmentsIn,
  CLUSTER_TYPE,
  clustersIn,
  keyringIn,
  nameIn,
  type StackState,
  type StoredCluster,
  type StoredResource,
} from "../model/stored/stack-state";
import { describeRefusal } from "../model/util/finding";
import { lastLines, messageOf } from "../model/util/text";
import { describeDuration, MINUTE } from "../model/util/time";
import { providerAmong, valueOf } from "./outputs";
import { refuse } from "./refuse";

export type Stored = Promise<StoredCluster | undefined>;

/** By the root resource, because the Automation API runs many updates in one process. */
const runs = new WeakMap<object, { declared: Promise<DeclaredCluster>[]; atStart: Promise<StoredCluster[]> }>();

const EXPORT_LIMIT = 5 * MINUTE;

/** The command provider sets no time limit, and macOS has no `timeout` command. */
const RUN_WITH_LIMIT = `
const options = { stdio: "inherit", timeout: ${EXPORT_LIMIT}, killSignal: "SIGKILL" };
const { status, error } = require("child_process").spawnSync("pulumi", process.argv.slice(1), options);
if (error) console.error(error.code === "ETIMEDOUT" ? "It did not end within ${describeDuration(EXPORT_LIMIT)}." : error.message);
process.exitCode = status ?? 1;`;

export function fullStackName(): string {
  return [pulumi.getOrganization(), pulumi.getProject(), pulumi.getStack()].join("/");
}

/** Finds this cluster in the stack's state. It never resolves if the update would lose a cluster. */
export async function findStored(name: string, clusterName: string, opts: pulumi.ComponentResourceOptions): Stored {
  const mayBeAliased = (opts.aliases ?? []).length > 0 || opts.parent !== undefined;
  const own = valueOf(pulumi.createUrn(name, CLUSTER_TYPE, opts.parent)).then((urn = "") => ({
    urn,
    clusterName,
    mayBeAliased,
  }));
  const root = pulumi.runtime.getStackResource() ?? runs;
  // The state is read once, before the first cluster is registered.
  const { declared, atStart } = runs.get(root) ?? { declared: [], atStart: readClusters(opts) };
  runs.set(root, { declared, atStart });
  declared.push(own);
  const stored = await atStart;
  const cluster = await own;
  const known = stored.find(({ component }) => component.urn === cluster.urn);
  // Only a new URN waits for the other clusters, whose parents may wait for this one.
  const all = known || stored.length === 0 ? [cluster] : await Promise.all(declared);
  const found = storedClusterOf(cluster, all, stored);
  const findings = renamesTo(cluster, all, stored);
  return findings.length > 0 ? refuse(describeRefusal(findings)) : found;
}

/** A machine that is repaired while an edit waits is built from these. They are secrets, so they are read only then. */
export async function formerAttachments(stored: Stored, parent: pulumi.Resource): Promise<Attachments> {
  const cluster = await withSecrets(stored, parent);
  return cluster ? attachmentsIn(cluster) : {};
}

export async function storedKeyring(stored: Stored, parent: pulumi.Resource): Promise<Keyring | undefined> {
  const cluster = await withSecrets(stored, parent);
  return cluster && keyringIn(cluster);
}

async function withSecrets(stored: Stored, parent: pulumi.Resource): Stored {
  const urn = (await stored)?.component.urn;
  return (await readClusters({ parent }, " --show-secrets")).find(({ component }) => component.urn === urn);
}

async function readClusters(opts: pulumi.ComponentResourceOptions, flags = ""): Promise<StoredCluster[]> {
  const provider = providerAmong(opts, "command");
  const command = `exec node -e ${quoted(RUN_WITH_LIMIT)} stack export${flags} --non-interactive --stack ${quoted(fullStackName())}`;
  try {
    const { stdout } = await local.run({ command, logging: local.Logging.None }, { provider });
    return clustersIn(JSON.parse(stdout) as StackState);
  } catch (thrown) {
    return refuse(
      "state-unreadable: Baton reads the stack's state before it changes anything, and pulumi stack export failed: " +
        `${lastLines(messageOf(thrown)).join("\n")}\nCheck that pulumi is on the PATH, and that its backend answers. Nothing was changed.`,
    );
  }
}

/**
 * Aliases a resource that may be in the state under another URN. The SDK awaits an alias's fields, but not a whole
 * alias.
 */
export function aliasTo(urn: Promise<string | undefined>): pulumi.Alias[] {
  // A URN's type includes its parents' types. If there is no URN, the alias names a type that no resource has.
  const type = urn.then((known) => known?.split("::")[2] ?? "baton:index:None");
  return [{ name: urn.then((known) => nameIn(known ?? "")), type, parent: pulumi.rootStackResource }];
}

export function aliasToProviderOf(resource: Promise<StoredResource | undefined>): pulumi.Alias[] {
  return aliasTo(resource.then((found) => found?.provider?.replace(/::[^:]*$/, "")));
}
