// What the SDK has no public way to ask of an output.
import * as pulumi from "@pulumi/pulumi";

/** `apply` skips an unknown value, so it cannot tell. */
export function isKnown(output: pulumi.Output<unknown>): Promise<boolean> {
  return (output as unknown as { isKnown: Promise<boolean> }).isKnown;
}

/** Undefined if it is unknown. */
export async function valueOf<T>(output: pulumi.Output<T>): Promise<T | undefined> {
  return (await isKnown(output)) ? new Promise((resolve) => void output.apply(resolve)) : undefined;
}

/** The same value, known or not, but from no resource. It is no longer a secret. */
export function withoutDependencies(output: pulumi.Output<string>): pulumi.Output<string> {
  return pulumi.output(valueOf(output).then((value) => value ?? pulumi.unknown)) as pulumi.Output<string>;
}
