import * as pulumi from "@pulumi/pulumi";

/**
 * Fails the program, which also cancels the engine's deletes. The error is thrown on a branch of its own: inside a
 * resource's input it would be buried under "error serializing property". It is no ResourceError, because the SDK spends
 * most of a minute formatting the resource attached to one.
 */
export function refuse(message: string): Promise<never> {
  void Promise.reject(new pulumi.RunError(message));
  return new Promise(() => undefined);
}
