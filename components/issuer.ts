import { BlobContainer } from "@pulumi/azure-native/storage";
import * as pulumi from "@pulumi/pulumi";
import { ISSUER_CONTAINER } from "../model/spec/names";
import { declareAccount, type StorageArgs } from "./storage";

/**
 * The public account that holds the issuer's discovery document and key set, and nothing else. The `gate` hook writes
 * them.
 */
export class Issuer extends pulumi.ComponentResource {
  constructor(name: string, args: StorageArgs, opts: pulumi.ComponentResourceOptions) {
    super("baton:index:Issuer", name, {}, opts);
    const account = declareAccount(name, args, "public", this);
    const { resourceGroupName } = args.resourceDefaults;
    // At this level anyone may read a blob, and nobody may list them.
    new BlobContainer(
      name,
      { resourceGroupName, accountName: account.name, containerName: ISSUER_CONTAINER, publicAccess: "Blob" },
      { parent: this },
    );
    this.registerOutputs();
  }
}
