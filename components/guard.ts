import * as pulumi from "@pulumi/pulumi";
import { describeRefusal } from "../model/finding";
import type { Sighting } from "../model/observation";
import { replacementOf, replacementOfPeering } from "../model/rules/foundation";
import type { ClusterSpec } from "../model/spec";
import { refuse } from "./refuse";

/** A program is not told what the engine plans. But in a preview, only what is about to be made has no id. */
export async function isMadeAnew(id: pulumi.Output<string>): Promise<boolean> {
  // `apply` skips an unknown value, and the SDK has no public way to ask.
  return !(await (id as unknown as { isKnown: Promise<boolean> }).isKnown);
}

export interface Guarded {
  /** By what a message calls each. */
  readonly parts: Readonly<Record<string, pulumi.Output<string>>>;
  readonly peerings: Readonly<Record<string, pulumi.Output<string>>>;
}

/** Fails the preview of an update that would replace what a running cluster stands on. */
export function guardFoundation(
  spec: ClusterSpec,
  sighting: pulumi.Output<Sighting>,
  { parts, peerings }: Guarded,
): void {
  const madeAnew = async (ids: Guarded["parts"]): Promise<string[]> =>
    (await Promise.all(Object.entries(ids).map(async ([name, id]) => ((await isMadeAnew(id)) ? [name] : [])))).flat();
  sighting.apply(async ({ observation, review }) => {
    if (!observation) return;
    const cut = (await madeAnew(peerings)).filter((name) => review.peerings?.includes(name));
    const findings = [
      ...(await madeAnew(parts)).map(replacementOf),
      ...cut.flatMap((name) => replacementOfPeering(name, spec, Date.now())),
    ];
    if (findings.length > 0) await refuse(describeRefusal(findings));
  });
}
