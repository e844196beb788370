// From a cluster's arguments to what it declares.
import { spawnSync } from "node:child_process";
import * as pulumi from "@pulumi/pulumi";
import { POD_CIDR_TYPE } from "../model/azure/resource-ids";
import { lossesAmongAddons } from "../model/config/addon-moves";
import { missingCommands } from "../model/config/user-commands";
import { type Declaration, parseStack } from "../model/config/parse";
import { FileReader } from "../model/config/referenced-files";
import { mustBeKnown, withStandInsForUnknowns } from "../model/config/stand-ins";
import { withYamlMistakes } from "../model/config/yaml-mistakes";
import type { FixedValues } from "../model/rules/fixed";
import { defaultClusterName } from "../model/spec/names";
import { appliedValuesIn } from "../model/stored/applied-values";
import type { HookTarget } from "../model/stored/hook-protocol";
import { commandOf, variableOf } from "../model/stored/stack-state";
import { describeRefusal, error, errorsIn, type Finding, quote } from "../model/util/finding";
import { someOf } from "../model/util/text";
import type { ClusterArgs } from "./args";
import { inProject, isAdoption, projectFiles, requestedStage, secretSettings, stackFiles } from "./config";
import { invokeHook } from "./hook-call";
import { hasInputs, resolveInputs } from "./inputs";
import { providerAmong, valueOf } from "./outputs";
import { refuse } from "./refuse";
import type { Stored } from "./stored";
import { subscriptionOf, targetOf } from "./target";

export interface Arguments {
  readonly clusterName: string;
  readonly typed: ClusterArgs;
}

export interface Declared extends Declaration {
  /** The arguments that gave it, with the values of outputs. */
  readonly keys: unknown;
  /** The text of each secret setting. */
  readonly secrets: readonly string[];
  /** The resources whose outputs the arguments hold. */
  readonly dependencies: readonly pulumi.Resource[];
  readonly mayHaveOverrides: boolean;
  /** For the report, beside the rules' own. */
  readonly findings: readonly Finding[];
}

/** Adds the library's defaults. Arguments with no output among them are checked at once, and this throws. */
export function argumentsOf(name: string, args: ClusterArgs, opts: pulumi.ComponentResourceOptions): Arguments {
  const clusterName = args.clusterName ?? defaultClusterName(name);
  if (hasInputs(clusterName)) throw new pulumi.RunError(describeRefusal([mustBeKnown("baton:clusterName")]));
  const typed = { ...args, location: args.location ?? locationOfProvider(opts), clusterName } as ClusterArgs;
  const parsed = hasInputs(typed) ? undefined : parse(typed, []);
  if (typeof parsed === "string") throw new pulumi.RunError(parsed);
  return { clusterName: String(clusterName), typed };
}

function locationOfProvider(opts: pulumi.ComponentResourceOptions): pulumi.Input<string | undefined> {
  const configured = new pulumi.Config("azure-native").get("location");
  const { location } = (providerAmong(opts, "azure-native") ?? {}) as { location?: pulumi.Output<string> };
  // A preview cannot tell a provider's unset setting from an unknown one.
  return location ? (valueOf(location).then((own) => own ?? configured ?? location) as Promise<string>) : configured;
}

/** It never resolves if the arguments are refused. */
export async function declarationOf(
  { clusterName, typed }: Arguments,
  stored: Stored,
  opts: pulumi.ComponentResourceOptions,
): Promise<Declared> {
  const [inputs, cluster] = await Promise.all([resolveInputs(typed), stored]);
  const fixed = JSON.parse(variableOf(cluster && commandOf(cluster, "fixed"), "fixed") ?? "{}") as FixedValues;
  const { keys, unknownKeys, findings } = withStandInsForUnknowns(inputs.keys, {
    keys: appliedValuesIn(cluster)?.keys,
    fixed,
  });
  const purpose = requestedStage(clusterName)?.purpose;
  // A repair's targets leave the user's resources out, and it builds from the settings of the last update.
  const isLacking = unknownKeys.length > 0 && !pulumi.runtime.isDryRun() && purpose !== "repair";
  const errors = [...inputs.findings, ...(isLacking ? [notGiven(unknownKeys)] : findings)];
  if (errors.length > 0) return refuse(describeRefusal(errors));

  const read = async (known: unknown): Promise<Declaration & Pick<Declared, "keys" | "secrets">> => {
    const parsed = parse(known, inputs.secrets, unknownKeys);
    return typeof parsed === "string" ? refuse(parsed) : { ...parsed, keys: known };
  };
  const asTyped = await read(keys);
  const podCidr = asTyped.isPodCidrUnset
    ? (fixed["baton:network.podCidr"] ??
      (isAdoption(clusterName)
        ? await podCidrInRecord(targetOf(asTyped.spec, subscriptionOf(opts), opts), opts)
        : undefined))
    : undefined;
  const { network } = keys as { network?: object };
  const withRange = { ...(keys as object), network: { ...network, podCidr: podCidr ?? asTyped.spec.network.podCidr } };
  const declaration = podCidr && podCidr !== asTyped.spec.network.podCidr ? await read(withRange) : asTyped;

  const losses = lossesAmongAddons(declaration.addons, cluster?.resources ?? []);
  if (losses.length > 0) return refuse(describeRefusal(losses));
  // A recovery must not wait for a tool that only a roll needs.
  const runner = { findsCommand, isFinal: !pulumi.runtime.isDryRun() };
  const isRecovery = purpose === "repair" || isAdoption(clusterName);
  return {
    ...declaration,
    keys: withRange,
    dependencies: inputs.dependencies,
    mayHaveOverrides: JSON.stringify([declaration.spec, cluster]).includes("azureOverrides"),
    findings: isRecovery ? [] : missingCommands(declaration.spec, projectFiles, runner),
  };
}

/** Returns the text of the refusal, if there is one. */
function parse(
  keys: unknown,
  secretInputs: readonly string[],
  unknownKeys: readonly string[] = [],
): (Declaration & Pick<Declared, "secrets">) | string {
  const parsed = parseStack(keys, projectFiles, new FileReader(projectFiles), unknownKeys);
  const [file, project] = stackFiles();
  const secrets = [...secretSettings(file), ...secretInputs];
  const errors = errorsIn(withYamlMistakes("findings" in parsed ? parsed.findings : [], file, project));
  return "findings" in parsed || errors.length > 0
    ? secrets.reduce((text, secret) => text.replaceAll(quote(secret), "[secret]"), describeRefusal(errors))
    : { ...parsed, secrets };
}

function notGiven(keys: readonly string[]): Finding {
  const message =
    `${someOf(keys)} should come from a resource that has failed, or that --target leaves out. Run an update that ` +
    "makes that resource too.";
  return error("unknown-value", keys[0] ?? "", message);
}

async function podCidrInRecord(
  target: pulumi.Output<HookTarget>,
  opts: pulumi.ComponentResourceOptions,
): Promise<string | undefined> {
  const known = await valueOf(target);
  const variables = { sought: JSON.stringify({ type: POD_CIDR_TYPE, inputs: {} }) };
  return (known && (await invokeHook("find", { target: known, variables }, opts)).trim()) || undefined;
}

/** The name may be part of a secret, so it is on no command line. */
function findsCommand(name: string): boolean {
  const options = { input: `${name}\n`, cwd: inProject(".") };
  return spawnSync("sh", ["-c", 'read -r name; command -v "$name"'], options).status === 0;
}
