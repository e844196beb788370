import * as pulumi from "@pulumi/pulumi";

/**
 * Fails the program, which also cancels the engine's deletes. The error is thrown on a branch of its own: inside a
 * resource's input it would be buried under "error serializing property".
 */
export function refuse(message: string, resource: pulumi.Resource): Promise<never> {
  void Promise.reject(new pulumi.ResourceError(message, resource, true));
  return new Promise(() => undefined);
}
