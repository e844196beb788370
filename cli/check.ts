import { asFailure } from "../hooks/support/failure";
import { checkStackFile } from "../model/commands/check";
import { decode } from "../model/util/decode";
import { describeFinding, error, errorsIn, type Finding } from "../model/util/finding";
import { counted } from "../model/util/text";
import { loadStackFile, readBytes } from "./files";

/** Needs no sign-in, no network and no Pulumi. */
export function check(path: string, options: { from?: string; json?: boolean }): boolean {
  const findings = findingsFor(path, options.from);
  const errors = errorsIn(findings).length;
  if (options.json) console.log(JSON.stringify({ findings }, undefined, 2));
  else
    console.log(
      [
        ...findings.map((finding) => locate(path, finding)),
        `${path}: ${counted(errors, "error")}, ${counted(findings.length - errors, "warning")}.`,
      ].join("\n"),
    );
  return errors === 0;
}

export function locate(path: string, finding: Finding): string {
  return `${path}${finding.line ? `:${finding.line}` : ""}: ${finding.severity}: ${describeFinding(finding)}`;
}

function findingsFor(path: string, oldPath: string | undefined): Finding[] {
  try {
    const input = loadStackFile(path);
    return checkStackFile({
      ...input,
      from: oldPath === undefined ? undefined : input.parse(decode(readBytes(oldPath))),
    });
  } catch (thrown) {
    // The error becomes a finding, so that --json still prints JSON.
    const { kind, message, remedy } = asFailure(thrown);
    return [error(kind, "", remedy ? `${message} ${remedy}.` : message)];
  }
}
