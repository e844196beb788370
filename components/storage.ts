import { BlobContainer, BlobServiceProperties, StorageAccount } from "@pulumi/azure-native/storage";
import * as pulumi from "@pulumi/pulumi";
import { RECORD_CONTAINER, SNAPSHOT_CONTAINER } from "../model/spec/names";
import type { ResourceDefaults } from "./foundation-context";

export interface StorageArgs {
  readonly resourceDefaults: ResourceDefaults;
  readonly accountName: pulumi.Output<string>;
  /** Whether the control plane is spread over zones. What it needs in order to recover must then survive one too. */
  readonly isZonal: boolean;
}

const SOFT_DELETE = { enabled: true, days: 7 };

/** The private account that holds the cluster state blob, snapshots and failed machines' logs. */
export class Storage extends pulumi.ComponentResource {
  constructor(name: string, args: StorageArgs, opts: pulumi.ComponentResourceOptions) {
    super("baton:index:Storage", name, {}, opts);
    const account = declareAccount(name, args, "private", this);
    const container = { resourceGroupName: args.resourceDefaults.resourceGroupName, accountName: account.name };
    new BlobServiceProperties(
      name,
      {
        ...container,
        blobServicesName: "default",
        deleteRetentionPolicy: SOFT_DELETE,
        containerDeleteRetentionPolicy: SOFT_DELETE,
      },
      { parent: this, deletedWith: account },
    );
    // Snapshots have their own container, because the cluster itself has write access to it.
    for (const containerName of [RECORD_CONTAINER, SNAPSHOT_CONTAINER])
      new BlobContainer(`${name}-${containerName}`, { ...container, containerName }, { parent: this });
    this.registerOutputs();
  }
}

export function declareAccount(
  name: string,
  { resourceDefaults, accountName, isZonal }: StorageArgs,
  access: "private" | "public",
  parent: pulumi.Resource,
): StorageAccount {
  return new StorageAccount(
    name,
    {
      ...resourceDefaults,
      accountName,
      kind: "StorageV2",
      sku: { name: isZonal ? "Standard_ZRS" : "Standard_LRS" },
      minimumTlsVersion: "TLS1_2",
      enableHttpsTrafficOnly: true,
      allowBlobPublicAccess: access === "public",
    },
    // Azure changes an account's zone redundancy only by a conversion of its own, never by an update.
    { parent, ignoreChanges: ["sku"] },
  );
}
