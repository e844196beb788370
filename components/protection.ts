import { local } from "@pulumi/command";
import * as pulumi from "@pulumi/pulumi";
import { hookCommand, type HookTarget } from "../model/stored/hook-protocol";
import { COMMAND_TYPE } from "../model/stored/stack-state";
import { hookEnvironment } from "./hook-call";
import { aliasTo, type Stored } from "./stored";

export interface ProtectionArgs {
  readonly isOn: boolean;
  readonly cluster: pulumi.Resource;
  readonly provider: pulumi.ProviderResource;
  readonly target: pulumi.Output<HookTarget>;
  readonly teardown: local.Command;
  readonly stored: Stored;
  /** Resolves once this update has found the cluster as declared. A first build that fails is never protected. */
  readonly verified: Promise<unknown>;
}

/**
 * A destroy continues past a protected resource, and spares only what that resource depends on. So this Command depends
 * on the whole cluster, and on what the user has declared on its provider. That also makes its delete step the first
 * step of a destroy. It is not a child of the cluster, because the user's resources may depend on the cluster's
 * children.
 */
export function declareProtection(
  name: string,
  args: ProtectionArgs,
  opts: pulumi.CustomResourceOptions,
): pulumi.Resource {
  const { isOn, cluster, provider, target, teardown, stored, verified } = args;
  const dependsOn = verified.then(() => [cluster, ...resourcesOn(provider, pulumi.runtime.getStackResource())]);
  return new local.Command(
    `${name}-protection`,
    { delete: hookCommand("check-destroy"), environment: hookEnvironment(target, { ownerId: teardown.stdout }) },
    {
      ...opts,
      protect: isOn,
      provider: cluster.getProvider(COMMAND_TYPE),
      aliases: aliasTo(stored.then((found) => found?.protection?.urn)),
      dependsOn,
    },
  );
}

function resourcesOn(provider: pulumi.ProviderResource, root: pulumi.Resource | undefined): pulumi.Resource[] {
  // The SDK has no public list of a resource's children.
  const children = (root as { __childResources?: Set<pulumi.Resource> } | undefined)?.__childResources ?? [];
  return [...children].flatMap((child) => [
    ...(child.getProvider("kubernetes:core/v1:Namespace") === provider ? [child] : []),
    ...resourcesOn(provider, child),
  ]);
}
