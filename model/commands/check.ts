// Every rule that needs no live data.
import { SMALL_POD_CIDR, withPodCidr } from "../spec/pod-range";
import { missingCommands } from "../config/user-commands";
import { describePath } from "../spec/key-paths";
import { type Parsed, parseStack } from "../config/parse";
import { problemsIn, refusedByEngine } from "../config/project-config";
import { FileReader, type ProjectFiles } from "../config/referenced-files";
import type { Refused } from "../config/schema/fields";
import { isSecure, withStandIns } from "../config/secure-values";
import { clusterKeysOf, configOf, NO_CONFIG, type StackFile } from "../config/stack-file";
import { withYamlMistakes } from "../config/yaml-mistakes";
import { applyRules, RULES } from "../rules";
import { changesToFixedKeys, fixedValuesOf } from "../rules/fixed";
import { judgeStages } from "../rules/stages";
import { isSalted } from "../spec/attachments";
import type { ClusterSpec } from "../spec/cluster-spec";
import { defaultClusterName } from "../spec/names";
import type { Running } from "../stored/plan";
import { stagesOf } from "../update/stages";
import { standingAt } from "../update/standing";
import { error, errorsIn, type Finding } from "../util/finding";
import { canonicalJson, mapTexts, someOf, valueAt } from "../util/text";
import { type EditEffect, effectOf } from "./edit-effect";

export interface CheckInput {
  readonly file: StackFile;
  /** The file as it was before the change. The cluster is taken to run just that. */
  readonly from?: StackFile;
  /** The old file's own project, if it lies in another checkout. */
  readonly fromCheckout?: Pick<CheckInput, "project" | "files">;
  /** The Pulumi.yaml whose keys the stack inherits. */
  readonly project?: StackFile;
  readonly stackName: string;
  readonly files: ProjectFiles;
  readonly now: number;
}

export interface Checked {
  readonly findings: Finding[];
  /** Only if there is an old file, and both files can be read. */
  readonly machines?: EditEffect;
}

/** Stands for an old value that cannot be read, and equals no new one. */
const UNKNOWN = "\0";

export function checkStackFile(input: CheckInput): Finding[] {
  return checkEdit(input).findings;
}

export function checkEdit(input: CheckInput): Checked {
  const { file, project } = input;
  const { findings, machines } = judge(input);
  const all = withYamlMistakes(findings, file, project);
  const located = all.map((finding) => ({
    ...finding,
    line: finding.line ?? (finding.path ? file.lineOf(finding.path) : undefined),
  }));
  // A count of 010, or a pool that has lost its indentation, would give a figure that nobody means.
  const isMisread = errorsIn(all).length > errorsIn(findings).length;
  return {
    findings: located.sort((a, b) => (a.line ?? 0) - (b.line ?? 0)),
    machines: isMisread ? undefined : machines,
  };
}

function judge(input: CheckInput): Checked {
  const { file, from, project, now } = input;
  const reader = new FileReader(input.files);
  const wanted = specIn(file, input, reader);
  const ofEngine = refusedByEngine(file, project);
  if ("findings" in wanted) {
    const refused = new Set(wanted.findings.map(({ path }) => path));
    return { findings: [...wanted.findings, ...ofEngine.filter(({ path }) => !refused.has(path))] };
  }
  const ofFile = [...ofEngine, ...missingCommands(wanted.spec, input.files)];
  if (!from) return { findings: [...ofFile, ...applyRules({ spec: wanted.spec, now })] };

  const before = { ...input, ...input.fromCheckout };
  const oldReader = new OldFileReader(before.files, reader.embedded);
  const same = specIn(from, before, oldReader);
  const other = specIn(from, before, new OldFileReader(before.files, new Map()));
  if ("findings" in same || "findings" in other) {
    const unread = [same, other].find((parsed) => "findings" in parsed)?.findings ?? [];
    const cause = "The change cannot be checked, because the old file has an error:";
    const ofOld = unread.map(({ message }) => error("old-file", "", `${cause} ${message}`));
    return { findings: [...ofOld, ...ofFile, ...applyRules({ spec: wanted.spec, now })] };
  }

  // A cluster keeps its range for pods, and one whose file names none may have either default.
  const isSmall = same.isPodCidrUnset && wanted.spec.network.podCidr === SMALL_POD_CIDR;
  const podCidr = isSmall ? SMALL_POD_CIDR : same.spec.network.podCidr;
  const [spec, oldSpec] = [
    withPodCidr(wanted.spec, wanted.isPodCidrUnset ? podCidr : undefined),
    withPodCidr(same.spec, podCidr),
  ];
  const [old, config] = [configOf(from, before.project), configOf(file, project)];
  const [first, second] = [old, config].map((each) => each["azure-native:subscriptionId"]);
  const subscriptions =
    typeof first === "string" && typeof second === "string" ? ([first, second] as const) : (["", ""] as const);
  const stages = stagesOf(spec, standingAt(oldSpec, runningAs(oldSpec)));
  const findings = [
    ...ofFile,
    ...RULES.flatMap((rule) => judgeStages(rule, stages, { now }).findings),
    ...changesToFixedKeys(fixedValuesOf(oldSpec, subscriptions[0]), fixedValuesOf(spec, subscriptions[1])),
  ];
  const [oldKeys, keys] = [clusterKeysOf(from, before.project), clusterKeysOf(file, project)];
  const hidden = new Set<string>();
  const withSecrets = (of: ClusterSpec, textAt: (path: readonly string[]) => string): ClusterSpec =>
    mapTexts(of, (text, path) => {
      const isHashed = isSalted(path) || path[0] === "sshPublicKey";
      if (!isHashed || !mayDifferInSecret(valueAt(oldKeys, path), valueAt(keys, path))) return text;
      hidden.add(describePath(path));
      return textAt(path);
    });
  const specs = {
    same: withSecrets(same.spec, (path) => String(valueAt(spec, path))),
    other: withSecrets(other.spec, () => UNKNOWN),
  };
  const ofStages = `It takes ${stages.length} updates, which baton upgrade makes. A machine may be replaced in several.`;
  const notes = [...(stages.length > 1 ? [ofStages] : []), ...notesOn(input, oldReader, [...hidden])];
  return { findings, machines: effectOf(specs, spec, notes) };
}

/** Pulumi encrypts one text differently each time. */
function mayDifferInSecret(old: unknown, wanted: unknown): boolean {
  return Boolean(old && wanted) && [old, wanted].some(isSecure) && canonicalJson(old) !== canonicalJson(wanted);
}

function notesOn({ project, fromCheckout }: CheckInput, old: OldFileReader, hidden: readonly string[]): string[] {
  const shared = fromCheckout ? [] : [...(project?.entries.size ? ["Pulumi.yaml"] : []), ...old.found];
  return [
    ...hidden.map((key) => `${key} is a secret, so it is not known whether it has changed.`),
    old.lost.size > 0 &&
      `The old file names ${someOf([...old.lost])}, which cannot be read, so it is not known whether the text has changed.`,
    shared.length > 0 &&
      `An edit of ${someOf(shared)} is not counted. To count it, give --from the stack file in a checkout of the old commit.`,
  ].filter((note) => note !== false);
}

/** The files that an old version names may be gone. `guesses` then stand for their text, by key. */
class OldFileReader extends FileReader {
  readonly found = new Set<string>();
  readonly lost = new Set<string>();

  constructor(
    files: ProjectFiles,
    private readonly guesses: ReadonlyMap<string, string>,
  ) {
    super(files);
  }

  override embed(
    key: string,
    path: string | undefined,
    digest: (text: string) => string | Refused,
  ): string | undefined {
    if (path === undefined) return undefined;
    const content = new FileReader(this.files).embed(key, path, digest);
    const guess = this.guesses.get(key);
    if (content !== undefined) this.found.add(path);
    else if (guess !== undefined) this.lost.add(path);
    return content ?? guess ?? UNKNOWN;
  }

  /** No rule reads an old addon's files, and they replace no machine. */
  override take(): undefined {
    return undefined;
  }
}

export function specIn(file: StackFile, { project, stackName, files }: CheckInput, reader?: FileReader): Parsed {
  const problems = problemsIn(file, project);
  if (problems.length > 0) return { findings: problems };
  if (!file.root.entries?.has("config") && !project?.entries.size)
    return { findings: [error("syntax", "config", NO_CONFIG)] };
  const keys = withStandIns(clusterKeysOf(file, project)) as Record<string, unknown>;
  return parseStack({ ...keys, clusterName: keys.clusterName ?? defaultClusterName(stackName) }, files, reader);
}

function runningAs({ controlPlane, nodePools }: ClusterSpec): Running {
  const pools = Object.entries(nodePools).filter(([, { count }]) => count > 0);
  return {
    apiServerVersions: [controlPlane.kubernetesVersion],
    binaryVersions: controlPlane.binaryVersion ? [controlPlane.binaryVersion] : undefined,
    etcdVersions: [controlPlane.etcdVersion],
    kubeletVersionsByPool: Object.fromEntries(pools.map(([name, pool]) => [name, [pool.kubernetesVersion]])),
    masterCount: controlPlane.count,
    quorum: { voters: controlPlane.count, present: controlPlane.count },
    suspectWorkers: {},
  };
}
