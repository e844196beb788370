import { BlobContainer, StorageAccount } from "@pulumi/azure-native/storage";
import * as pulumi from "@pulumi/pulumi";
import { RECORD_CONTAINER, SNAPSHOT_CONTAINER } from "../model/spec/names";
import type { ResourceDefaults } from "./foundation-context";

export interface StorageArgs {
  readonly resourceDefaults: ResourceDefaults;
  readonly accountName: pulumi.Output<string>;
}

/** The private account that holds the cluster state blob, snapshots and failed machines' logs. */
export class Storage extends pulumi.ComponentResource {
  constructor(name: string, { resourceDefaults, accountName }: StorageArgs, opts: pulumi.ComponentResourceOptions) {
    super("baton:index:Storage", name, {}, opts);
    const account = new StorageAccount(
      name,
      {
        ...resourceDefaults,
        accountName,
        kind: "StorageV2",
        sku: { name: "Standard_LRS" },
        minimumTlsVersion: "TLS1_2",
        enableHttpsTrafficOnly: true,
        allowBlobPublicAccess: false,
      },
      { parent: this },
    );
    const container = { resourceGroupName: resourceDefaults.resourceGroupName, accountName: account.name };
    // Snapshots have their own container, because the cluster itself has write access to it.
    for (const containerName of [RECORD_CONTAINER, SNAPSHOT_CONTAINER])
      new BlobContainer(`${name}-${containerName}`, { ...container, containerName }, { parent: this });
    this.registerOutputs();
  }
}
