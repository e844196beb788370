// Questions about an output that the Pulumi SDK has no public way to ask.
import * as pulumi from "@pulumi/pulumi";

/** `apply` skips an unknown value, so it cannot tell. */
export function isKnown(output: pulumi.Output<unknown>): Promise<boolean> {
  return (output as unknown as { isKnown: Promise<boolean> }).isKnown;
}

/** Resolves to undefined if the value is unknown. */
export async function valueOf<T>(output: pulumi.Output<T>): Promise<T | undefined> {
  return (await isKnown(output)) ? new Promise((resolve) => void output.apply(resolve)) : undefined;
}

export async function resourcesBehind(output: pulumi.Output<unknown>): Promise<pulumi.Resource[]> {
  return [...(await (output as unknown as { allResources(): Promise<Set<pulumi.Resource>> }).allResources())];
}

/** Returns the same value with no dependency on any resource. The result is no longer a secret. */
export function withoutDependencies(output: pulumi.Output<string>): pulumi.Output<string> {
  return pulumi.output(valueOf(output).then((value) => value ?? pulumi.unknown)) as pulumi.Output<string>;
}

/** Pulumi leaves out an input that resolves to undefined, but the providers' types do not say so. */
export function optional<T>(output: pulumi.Output<T | undefined>): pulumi.Output<T> {
  return output as pulumi.Output<T>;
}

/** The provider that a resource with these options gets for a package. Undefined for the default one. */
export function providerAmong(
  { provider, providers = [], parent }: pulumi.ComponentResourceOptions,
  name: "azure-native" | "command",
): pulumi.ProviderResource | undefined {
  const isForPackage = (each: unknown): boolean => (each as { __pkg?: string } | undefined)?.__pkg === name;
  return [provider, ...Object.values(providers)].find(isForPackage) ?? parent?.getProvider(`${name}:index:Any`);
}
