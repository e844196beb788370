// A program is not told what the engine plans, and `--skip-preview` leaves no preview to refuse. So it reads the state.
import { local } from "@pulumi/command";
import * as pulumi from "@pulumi/pulumi";
import { quoted } from "../model/boot/script";
import { lossesAmongAddons } from "../model/config/addon-moves";
import type { Declaration } from "../model/config/parse";
import { type DeclaredCluster, renamesTo, storedClusterOf } from "../model/rules/renames";
import {
  CLUSTER_TYPE,
  clustersIn,
  COMMAND_TYPE,
  nameIn,
  type StackState,
  type StoredCluster,
} from "../model/stored/stack-state";
import { describeRefusal } from "../model/util/finding";
import { lastLines, messageOf } from "../model/util/text";
import { valueOf } from "./outputs";
import { refuse } from "./refuse";

export type Stored = Promise<StoredCluster | undefined>;

const declared: Promise<DeclaredCluster>[] = [];
/** Read once, before the first cluster is registered. */
let atStart: Promise<StoredCluster[]> | undefined;

export function fullStackName(): string {
  return [pulumi.getOrganization(), pulumi.getProject(), pulumi.getStack()].join("/");
}

/**
 * Finds this cluster in the stack's state. It never resolves if the update would lose a cluster or an addon's objects.
 */
export async function findStored(
  name: string,
  { spec, addons }: Declaration,
  opts: pulumi.ComponentResourceOptions,
): Stored {
  const mayBeAliased = (opts.aliases ?? []).length > 0 || opts.parent !== undefined;
  const own = valueOf(pulumi.createUrn(name, CLUSTER_TYPE, opts.parent)).then((urn = "") => ({
    urn,
    clusterName: spec.clusterName,
    mayBeAliased,
  }));
  declared.push(own);
  const stored = await (atStart ??= readClusters(opts));
  const cluster = await own;
  const known = stored.find(({ component }) => component.urn === cluster.urn);
  // Only a new URN waits for the other clusters, whose parents may wait for this one.
  const all = known || stored.length === 0 ? [cluster] : await Promise.all(declared);
  const found = storedClusterOf(cluster, all, stored);
  const findings = [...renamesTo(cluster, all, stored), ...lossesAmongAddons(addons, found?.resources ?? [])];
  return findings.length > 0 ? refuse(describeRefusal(findings)) : found;
}

async function readClusters({ parent, providers = [] }: pulumi.ComponentResourceOptions): Promise<StoredCluster[]> {
  const isForCommands = (provider: pulumi.ProviderResource): boolean =>
    (provider as unknown as { __pkg: string }).__pkg === "command";
  const provider = Object.values(providers).find(isForCommands) ?? parent?.getProvider(COMMAND_TYPE);
  const command = `exec pulumi stack export --non-interactive --stack ${quoted(fullStackName())}`;
  try {
    const { stdout } = await local.run({ command, logging: local.Logging.None }, { provider });
    return clustersIn(JSON.parse(stdout) as StackState);
  } catch (thrown) {
    return refuse(
      "state-unreadable: Baton reads the stack's state before it changes anything, and pulumi stack export failed: " +
        `${lastLines(messageOf(thrown)).join("\n")}\nPut pulumi on the PATH. Nothing was changed.`,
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
