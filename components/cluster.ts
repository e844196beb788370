import type { Provider } from "@pulumi/kubernetes/provider";
import * as pulumi from "@pulumi/pulumi";
import { defaultClusterName } from "../model/spec/names";
import { adoptingWhatExists } from "./adoption";
import { outputsOnceVerified } from "./applied-values";
import type { ClusterArgs } from "./args";
import { ComponentWithOutputs } from "./cluster-outputs";
import { declareParts, type Parts } from "./cluster-parts";
import { isAdoption } from "./config";
import { argumentsOf, declarationOf } from "./declaration";
import { requirePosixShell } from "./hook-call";
import { hasInputs, markUnknowns } from "./inputs";
import { valueOf } from "./outputs";
import { ClusterProvider } from "./provider";
import { deleteNothingUnless } from "./run";
import { findStored } from "./stored";
import { subscriptionOf } from "./target";

/** A self-managed Kubernetes cluster on Azure. Change `kubernetesVersion` to upgrade it. */
export class Cluster extends ComponentWithOutputs {
  /** For your own Kubernetes resources. They wait until every API server is at the declared version. */
  readonly provider: Provider;
  readonly #parts: Promise<Parts>;

  constructor(name: string, args: ClusterArgs, opts: pulumi.ComponentResourceOptions = {}) {
    requirePosixShell();
    const given = argumentsOf(name, args, opts);
    const { clusterName } = given;
    const stored = findStored(name, clusterName, opts);
    const declared = declarationOf(given, stored, opts);
    const own = {
      // The component waits for the checks too, because a second URN in the state would make a later alias fail. Only it
      // depends on the arguments' resources: the engine would delete whatever had an input from one that it replaces.
      dependsOn: declared.then(({ dependencies }) => [...dependencies]),
      transforms: isAdoption(clusterName) ? [adoptingWhatExists(stored, async () => (await parts).adopter)] : [],
      transformations: pulumi.runtime.isDryRun() && hasInputs(given.typed) ? [markUnknowns] : [],
    };
    super(name, pulumi.mergeOptions(opts, own), async () => (await parts).outputs);
    const outerName = clusterName === defaultClusterName(name) ? name : `${name}-${clusterName}`;
    const outerOptions = { transforms: opts.transforms, transformations: opts.transformations };
    // This starts the provider while the state is still being read.
    const subscriptionId = subscriptionOf({ parent: this });
    const context = {
      name,
      outerName,
      cluster: this,
      stored,
      subscriptionId,
      isProtected: opts.protect === true,
      outerOptions,
    };
    const parts: Promise<Parts> = declared.then((declaration) => declareParts(declaration, context));
    this.#parts = parts;
    const ofProvider = parts.then((known) => known.ofProvider);
    this.provider = new ClusterProvider(outerName, ofProvider, stored, outerOptions).provider;
    deleteNothingUnless(parts.then(({ protection }) => valueOf(protection.urn)));

    const verified = parts.then((known) => known.verified);
    this.registerOutputs(outputsOnceVerified(verified, stored));
  }

  /** A resource that depends on the cluster waits for this, and then for each child that the cluster has by then. */
  protected override async initialize(): Promise<void> {
    // The base class calls this before the constructor above has gone on.
    await Promise.resolve();
    // A refusal has been reported by then.
    await this.#parts.catch(() => undefined);
  }
}
