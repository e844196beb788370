import { local } from "@pulumi/command";
import * as pulumi from "@pulumi/pulumi";
import { replacementOf } from "../model/rules/foundation";
import type { KeyRotation } from "../model/spec/key-rotation";
import { hookCommand, type HookTarget } from "../model/stored/hook-protocol";
import { hookEnvironment } from "./hook-call";
import { isKnown } from "./outputs";
import type { Guard } from "./replacements";
import { fullStackName, type Stored, storedKeyring } from "./stored";

export interface KeysArgs {
  readonly target: pulumi.Output<HookTarget>;
  readonly rotation: KeyRotation | undefined;
  readonly guard: Guard;
  readonly stored: Stored;
}

/** Each is a Keyring, as secret JSON. */
export interface DeclaredKeys {
  /** It is unknown in a preview that adds a key. */
  readonly keyring: pulumi.Output<string>;
  /** In such a preview, this is the keyring as it was. It is empty in the preview of a new stack. */
  readonly known: pulumi.Output<string>;
}

/** The first keys are created once, and no change creates them again. The keyring adds those of each rotation. */
export function declareKeys(
  name: string,
  { target, rotation = {}, guard, stored }: KeysArgs,
  parent: pulumi.Resource,
): DeclaredKeys {
  const opts = { parent, transformations: [guard(() => replacementOf("keys"))], additionalSecretOutputs: ["stdout"] };
  const args = {
    create: hookCommand("pki"),
    environment: hookEnvironment(target, { stack: fullStackName() }),
    logging: local.Logging.None,
    addPreviousOutputInEnv: false,
  };
  const first = new local.Command(`${name}-pki`, args, { ...opts, ignoreChanges: Object.keys(args) }).stdout;
  const keyringArgs = {
    create: hookCommand("keyring"),
    environment: hookEnvironment(target, { keyRotation: JSON.stringify(rotation) }),
    stdin: pulumi.secret(first),
    logging: local.Logging.None,
    addPreviousOutputInEnv: true,
  };
  const keyring = pulumi.secret(new local.Command(`${name}-keyring`, keyringArgs, opts).stdout);
  const known = target.apply(async () => {
    if (await isKnown(keyring)) return keyring;
    return (await isKnown(first)) ? pulumi.secret(JSON.stringify(await storedKeyring(stored, parent))) : "";
  });
  return { keyring, known: known as pulumi.Output<string> };
}
