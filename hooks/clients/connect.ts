import type { HookTarget } from "../../model/hook-call";
import type { ClusterKeys } from "../../model/keys";
import type { Clock } from "../clock";
import type { CloudContext, ClusterContext } from "../context";
import type { Progress } from "../progress";
import { ApiServer } from "./api-server";
import { AzureCloud } from "./azure";
import { Container } from "./container";
import { GatewayEtcd } from "./etcd";
import { ApiKubernetes } from "./kubernetes";
import { BlobRecordStore } from "./record";
import { ResourceManager } from "./resource-manager";
import { localShell } from "./shell";
import { credentialFrom } from "./sign-in";
import { BlobSnapshotStore } from "./snapshots";
import { AzureCatalogue } from "./survey/catalogue";
import { inspectorOf } from "./survey/inspector";

export function connectToCloud(target: HookTarget, clock: Clock, progress: Progress): CloudContext {
  const arm = new ResourceManager(credentialFrom(target.signIn, process.env), target, clock);
  const container = new Container(arm);
  const [store, snapshots] = [new BlobRecordStore(container, clock), new BlobSnapshotStore(container)];
  return {
    target,
    clock,
    progress,
    cloud: new AzureCloud(arm),
    catalogue: new AzureCatalogue(arm),
    store,
    snapshots,
    shell: localShell,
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
    kubernetes: new ApiKubernetes(api),
    etcd: new GatewayEtcd(api, keys),
    inspector: inspectorOf(api),
  };
}
