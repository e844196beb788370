// The foundation is never replaced. The engine calls this hook before each create, with or without a preview.
import * as pulumi from "@pulumi/pulumi";
import { nameIn } from "../model/stored/stack-state";
import { describeRefusal, type Finding } from "../model/util/finding";
import type { Stored } from "./stored";

export type Guard = (
  refusalFor: (type: string) => Finding | undefined,
  isGone?: Promise<boolean | undefined>,
) => pulumi.ResourceTransformation;

/**
 * The result makes a transformation that guards each resource for whose type `refusalFor` returns a refusal. A resource
 * that is gone from Azure may be created again.
 */
export function guardAgainstReplacement(name: string, hookName: string, stored: Stored): Guard {
  const refusals = new Map<string, { refusal: Finding; isGone?: Promise<boolean | undefined> }>();
  const hook = new pulumi.ResourceHook(
    hookName,
    async ({ type, name: own }) => {
      const [cluster, guarded] = [await stored, refusals.get(`${type}::${own}`)];
      // An aliased component's children are stored under its old name.
      const storedName = cluster && nameIn(cluster.component.urn) + own.slice(name.length);
      const exists = cluster?.resources.some((each) => each.type === type && nameIn(each.urn) === storedName);
      if (exists && guarded && !(await guarded.isGone)) throw new Error(describeRefusal([guarded.refusal]));
    },
    { onDryRun: true },
  );
  return (refusalFor, isGone) =>
    ({ type, name: own, props, opts }) => {
      const refusal = refusalFor(type);
      if (!refusal) return undefined;
      refusals.set(`${type}::${own}`, { refusal, isGone });
      const hooks = { ...opts.hooks, beforeCreate: [...(opts.hooks?.beforeCreate ?? []), hook] };
      // Otherwise the engine would delete the resource before it calls the hook.
      return { props, opts: { ...opts, hooks, deleteBeforeReplace: false } };
    };
}
