import * as fs from "node:fs";
import { resolve } from "node:path";
import * as pulumi from "@pulumi/pulumi";
import { filesIn, Project, type ProjectFiles } from "../model/config/project";
import { UnreadableFile } from "../model/config/read-file";
import { secretTextsIn } from "../model/config/secure-values";
import { clusterKeyOf, configValueOf, type StackFile } from "../model/config/stack-file";
import {
  RESTORE_VARIABLE,
  type RestoreRequest,
  STAGE_VARIABLE,
  type StageRequest,
} from "../model/stored/hook-protocol";
import type { Snapshot } from "../model/stored/plan";
import { describeRefusal, error } from "../model/util/finding";
import { isMap } from "../model/util/text";
import type { ClusterArgs } from "./args";
import { isInline, secretConfigKeys } from "./run";

const PREFIX = "baton:";

/** The stack's `baton:` keys, as typed. `Cluster` checks them. */
export function argsFromConfig(): ClusterArgs {
  const args = configuredKeys() as unknown as ClusterArgs;
  // The engine hands over a secret value in the clear, and says only which key holds one.
  if (secretKeys().includes("addons"))
    for (const addon of Object.values(args.addons ?? {}))
      if (isMap(addon) && isMap(addon.values)) addon.values = pulumi.secret(addon.values);
  return args;
}

/** The text of each setting that the stack's config marks as a secret. */
export function secretSettings(file: StackFile | undefined): string[] {
  return secretTextsIn(configuredKeys(), secretKeys(), file);
}

/** The snapshot that `baton restore` has asked this update to restore in this cluster. */
export function requestedRestore(clusterName: string): Snapshot | undefined {
  const request = JSON.parse(process.env[RESTORE_VARIABLE] ?? "null") as RestoreRequest | null;
  return request?.clusterName === clusterName ? request.snapshot : undefined;
}

/** What `baton upgrade` or `baton repair` has asked of this update. A repair is of one cluster. */
export function requestedStage(clusterName: string): StageRequest | undefined {
  const request = JSON.parse(process.env[STAGE_VARIABLE] ?? "null") as StageRequest | null;
  if (request?.purpose !== "repair" || request.clusterName === clusterName) return request ?? undefined;
  // The repair's targets leave this cluster out, so a window or a stage of its own must not refuse the update.
  return { purpose: "upgrade" };
}

/** A cluster that has lost its quorum as well as its state can only be adopted by its restore. */
export function isAdoption(clusterName: string): boolean {
  return requestedStage(clusterName)?.purpose === "adopt" || requestedRestore(clusterName) !== undefined;
}

function configuredKeys(): Record<string, unknown> {
  const entries = Object.entries(pulumi.runtime.allConfig()).filter(([key]) => key.startsWith(PREFIX));
  return Object.fromEntries(entries.map(([key, value]) => [clusterKeyOf(key), configValueOf(value)]));
}

function secretKeys(): string[] {
  return secretConfigKeys()
    .filter((key) => key.startsWith(PREFIX))
    .map(clusterKeyOf);
}

/** The stack's file and the project's. Either may be missing, as in a program that the Automation API runs inline. */
export function stackFiles(): [StackFile | undefined, StackFile | undefined] {
  try {
    const project = new Project(fs, inProject("."));
    return [project.fileOf(pulumi.getStack(), pulumi.getProject()), project.file];
  } catch (thrown) {
    if (!(thrown instanceof UnreadableFile)) throw thrown;
    throw new pulumi.RunError(describeRefusal([error(thrown.rule, "", thrown.message)]));
  }
}

/** An inline program has no folder of its own, so its paths start where its process runs. */
export function inProject(path: string): string {
  return resolve(isInline() ? "." : pulumi.runtime.getRootDirectory(), path);
}

export const projectFiles: ProjectFiles = {
  read: (path, isExact) => filesIn(fs, inProject(".")).read(path, isExact),
  list: (path) => filesIn(fs, inProject(".")).list(path),
  modeOf: (path) => filesIn(fs, inProject(".")).modeOf(path),
};
