import type { local } from "@pulumi/command";
import * as pulumi from "@pulumi/pulumi";
import { describeRefusal } from "../model/finding";
import type { Sighting } from "../model/observation";
import { replacementOf, replacementOfPeering } from "../model/rules/foundation";
import type { ClusterSpec } from "../model/spec";
import { refuse } from "./refuse";

function isKnown(output: pulumi.Output<string>): Promise<boolean> {
  // `apply` skips an unknown value, and the SDK has no public way to ask.
  return (output as unknown as { isKnown: Promise<boolean> }).isKnown;
}

/** A program is not told what the engine plans. But in a preview, only what is about to be made has no id. */
export async function isMadeAnew(id: pulumi.Output<string>): Promise<boolean> {
  return !(await isKnown(id));
}

/**
 * For a provider's `dependsOn`. Under `--continue-on-error` the engine skips a provider whose dependency failed, and
 * then crashes on the first resource that uses it. So the program stops before it declares the provider.
 */
export async function oncePassed(gate: local.Command): Promise<pulumi.Resource[]> {
  if (pulumi.runtime.isDryRun() || (await isKnown(gate.stdout))) return [gate];
  return refuse(
    "control-plane-not-ready: The control plane's stages did not finish, so no addon or pool was changed. " +
      "Mend the error above, and run pulumi up again.",
  );
}

/** The engine runs four steps for each core at once, unless told otherwise, and a pool's whole roll is one step. */
export function warnOfEngineLimit(poolsSideBySide: number, cluster: pulumi.Resource): void {
  const limit = Number(process.env.PULUMI_NODEJS_PARALLEL);
  if (limit > 0 && limit < poolsSideBySide) {
    const message = `${poolsSideBySide} pools could roll side by side, but Pulumi runs ${limit} steps at once. Add --parallel ${poolsSideBySide}.`;
    void pulumi.log.warn(message, cluster);
  }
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
