import { CLOUDS } from "../../model/clouds";
import type { HookTarget } from "../../model/hook-call";
import type { ClusterKeys } from "../../model/keys";
import { holderOf, nameOf } from "../../model/lent";
import { RECORD_CONTAINER, SNAPSHOT_CONTAINER, snapshotFoldersOf, storageAccountNameOf } from "../../model/names";
import type { Clock } from "../clock";
import type { CloudContext, ClusterContext } from "../context";
import type { Progress } from "../progress";
import { ApiServer } from "./api-server";
import { AzureCloud } from "./azure";
import { Container } from "./container";
import { AzureControllerWorks } from "./controller-works";
import { GatewayEtcd } from "./etcd";
import { ApiKubernetes } from "./kubernetes";
import { BlobRecordStore } from "./record";
import { ResourceManager } from "./resource-manager";
import { localShell } from "./shell";
import { credentialFor } from "./sign-in";
import { BlobSnapshotStore } from "./snapshots";
import { idsDeletedBy } from "./stack-state";
import { AzureCatalogue } from "./survey/catalogue";
import { inspectorOf } from "./survey/inspector";

export function connectToCloud(target: HookTarget, clock: Clock, progress: Progress): CloudContext {
  const arm = new ResourceManager(
    credentialFor(target, process.env),
    target,
    clock,
    CLOUDS[target.cloud].resourceManager,
  );
  const account = `Microsoft.Storage/storageAccounts/${storageAccountNameOf(target)}`;
  const { containerId } = target;
  const backups = containerId
    ? new Container(arm, holderOf(containerId), nameOf(containerId))
    : new Container(arm, account, SNAPSHOT_CONTAINER);
  return {
    target,
    clock,
    progress,
    cloud: new AzureCloud(arm),
    catalogue: new AzureCatalogue(arm),
    controllerWorks: new AzureControllerWorks(arm),
    store: new BlobRecordStore(new Container(arm, account, RECORD_CONTAINER), clock),
    snapshotsFor: (keys) => new BlobSnapshotStore(backups, snapshotFoldersOf(target, keys)),
    shell: localShell,
    idsDeletedByStack: () => idsDeletedBy(target),
  };
}

/** `patience` is how long a call to the API is retried. */
export function connectToCluster(
  context: CloudContext,
  keys: ClusterKeys,
  apiAddress: string,
  patience: number,
): ClusterContext {
  const api = new ApiServer(apiAddress, keys, context.clock, patience);
  return {
    ...context,
    keys,
    apiAddress,
    snapshots: context.snapshotsFor(keys),
    kubernetes: new ApiKubernetes(api),
    etcd: new GatewayEtcd(api, keys),
    inspector: inspectorOf(api),
  };
}
