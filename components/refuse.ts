import * as pulumi from "@pulumi/pulumi";

/**
 * Fails the program, which also cancels the engine's deletes. The error is thrown on a branch of its own: inside a
 * resource's input it would be buried under "error serializing property".
 */
export function refuse(message: string): Promise<never> {
  const error = new pulumi.RunError(message);
  // The SDK formats the stack even though it prints none, and on its own frames Node 22 takes 40 s to do so.
  delete error.stack;
  void Promise.reject(error);
  return new Promise(() => undefined);
}
