// A command of the user's that cannot start fails only once the update is under way. So it is looked for beforehand.
import { type ClusterSpec, machineGroupsOf, USER_COMMANDS } from "../spec/cluster-spec";
import { isNotKnown } from "../util/not-known";
import type { Finding } from "../util/finding";
import { type ProjectFiles } from "./project";

/** The first word, after any variables, and the script that it is given if it is an interpreter. */
const START = /^\s*(?:\w+=[\w./:-]*\s+)*([\w./+-]+)(?:[ \t]+([\w./+-]+))?(?=[\s;&|]|$)/;
const INTERPRETERS = /^(.*\/)?((ba|da|z)?sh|node|python3?)$/;

/** Whether this computer's shell finds a command of that name. */
export type FindsCommand = (name: string) => boolean;

export interface Runner {
  readonly findsCommand: FindsCommand;
  /** False in a preview, which may be made on a computer that lacks the update's tools. */
  readonly isFinal: boolean;
}

/** A command may be a secret, so no part of it is quoted. Without `runner`, only the project's own files are looked for. */
export function missingCommands(spec: ClusterSpec, files: ProjectFiles, runner?: Runner): Finding[] {
  const commands = new Map(
    machineGroupsOf(spec).flatMap(({ path, machine: { upgradeSettings: own } }) =>
      USER_COMMANDS.map(
        (key) =>
          [
            `${own[key] === spec.upgradeSettings[key] ? "baton:" : `${path}.`}upgradeSettings.${key}`,
            own[key] ?? "",
          ] as const,
      ),
    ),
  );
  return [...commands].flatMap(([path, command]): Finding[] => {
    const [, program = "", argument = ""] = (isNotKnown(command) ? undefined : START.exec(command)) ?? [];
    const found = (because: string, severity: Finding["severity"] = "error"): Finding[] => [
      // An eventCommand may never stop an update.
      {
        rule: "missing-command",
        severity: path.endsWith(".eventCommand") ? "warning" : severity,
        path,
        message: `${path} ${because}`,
      },
    ];
    const isOfProject = (word: string): boolean => /^[^/-].*\/|^\.\//.test(word);
    const script = INTERPRETERS.test(program) && /^[^/-].*[./]/.test(argument) ? argument : undefined;
    const own = [isOfProject(program) ? program : undefined, script].filter((word) => word !== undefined);
    if (own.some((word) => files.modeOf(word) === undefined))
      return found("runs a file that the project lacks. Add the file, or give its path from the project's folder.");
    if (isOfProject(program))
      return (files.modeOf(program) ?? 0) & 0o111
        ? []
        : found("runs a file that is not executable. Run chmod +x on it.");
    return !program || !runner || runner.findsCommand(program)
      ? []
      : found(
          "starts with a command that this computer lacks. Install it, or correct its name.",
          runner.isFinal ? "error" : "warning",
        );
  });
}
