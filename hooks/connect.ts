import { CLOUDS } from "../model/azure/clouds";
import { nameOf, parentResourceOf } from "../model/azure/existing-resources";
import {
  endpointOf,
  ISSUER_CONTAINER,
  issuerAccountNameOf,
  RECORD_CONTAINER,
  SNAPSHOT_CONTAINER,
  storageAccountNameOf,
} from "../model/spec/names";
import type { HookTarget } from "../model/stored/hook-protocol";
import { keyringIdOf } from "../model/stored/keyring";
import { bundleOf, kubeconfigOf } from "../model/stored/keys";
import { snapshotFoldersOf } from "../model/stored/snapshot-folders";
import { SECOND } from "../model/util/time";
import { Container } from "./clients/azure/blob-container";
import { AzureCloudProviderResources } from "./clients/azure/cloud-provider-resources";
import { AzureCloud } from "./clients/azure/compute";
import { credentialFor } from "./clients/azure/credential";
import { findInAzure } from "./clients/azure/find";
import { BlobIssuerStore } from "./clients/azure/issuer-store";
import { BlobJournalStore } from "./clients/azure/journal-store";
import { BlobRecordStore } from "./clients/azure/record-store";
import { ResourceManager } from "./clients/azure/resource-manager";
import { AzureInventoryClient } from "./clients/azure/skus-and-quota";
import { BlobSnapshotStore } from "./clients/azure/snapshot-store";
import { localCourier } from "./clients/courier/spool";
import { publicDownloadHosts } from "./clients/download-hosts";
import { gitIn } from "./clients/git";
import { localHost } from "./clients/host";
import { ApiKubernetes } from "./clients/kubernetes/client";
import { ApiCredentials } from "./clients/kubernetes/credentials";
import { GatewayEtcd } from "./clients/kubernetes/etcd";
import { eventRecorderOf } from "./clients/kubernetes/events";
import { ApiServer, type Credentials } from "./clients/kubernetes/http";
import { findInCluster } from "./clients/kubernetes/find";
import { clusterInventoryOf } from "./clients/kubernetes/inventory";
import { type ClusterReader, clusterReaderOf } from "./clients/kubernetes/reader";
import { localShell } from "./clients/shell";
import { idsDeletedBy } from "./clients/stack-state";
import type { CloudContext } from "./common/context";
import type { Clock } from "./support/clock";
import type { Progress } from "./support/progress";

/** It is short, because someone waits for the review, and can ask for it again. */
const READERS_RETRY_TIMEOUT = 3 * SECOND;
const EVENTS_RETRY_TIMEOUT = 15 * SECOND;

export function connectAsReader(endpoint: string, credentials: Credentials, clock: Clock): ClusterReader {
  return clusterReaderOf(new ApiServer(endpoint, credentials, clock, READERS_RETRY_TIMEOUT));
}

export function connectToCloud(target: HookTarget, clock: Clock, progress: Progress): CloudContext {
  const arm = new ResourceManager(
    credentialFor(target, process.env),
    target,
    clock,
    CLOUDS[target.cloud].resourceManager,
  );
  const account = `Microsoft.Storage/storageAccounts/${storageAccountNameOf(target)}`;
  const issuerAccount = `Microsoft.Storage/storageAccounts/${issuerAccountNameOf(target)}`;
  const containerAt = (id: string): Container => new Container(arm, parentResourceOf(id), nameOf(id));
  const backups = target.containerId
    ? containerAt(target.containerId)
    : new Container(arm, account, SNAPSHOT_CONTAINER);
  const records = new Container(arm, account, RECORD_CONTAINER);
  const context: CloudContext = {
    target,
    clock,
    host: localHost,
    progress,
    cloud: new AzureCloud(arm),
    azureInventory: new AzureInventoryClient(arm),
    cloudProviderResources: new AzureCloudProviderResources(arm),
    downloadHosts: publicDownloadHosts,
    git: gitIn("."),
    store: new BlobRecordStore(records, clock),
    journal: new BlobJournalStore(records),
    courier: localCourier(target),
    signedInAs: () => arm.signedInAs(),
    issuerStore: new BlobIssuerStore(new Container(arm, issuerAccount, ISSUER_CONTAINER)),
    shell: localShell,
    idsDeletedByStack: () => idsDeletedBy(target),
    findInAzure: (sought) => findInAzure(arm, sought),
    keyMaker: () => import("./common/pki.js"),
    openKeyVault: async (id) => (await import("./clients/azure/key-vault.js")).openKeyVault(arm, id),
    snapshotsOf: (source) =>
      new BlobSnapshotStore(containerAt(source.containerId), snapshotFoldersOf(source, source.keyringId)),
    connect(keys, apiAddress, retryTimeout) {
      const credentials = {
        ca: bundleOf(keys.clusterCas),
        cert: keys.hooksClient.certificate,
        key: keys.hooksClient.key,
      };
      const api = new ApiServer(endpointOf(apiAddress), credentials, clock, retryTimeout);
      return {
        ...context,
        keys,
        apiAddress,
        snapshots: new BlobSnapshotStore(backups, snapshotFoldersOf(target, keyringIdOf(keys.keyring))),
        kubernetes: new ApiKubernetes(api),
        credentials: new ApiCredentials(api),
        findInCluster: (sought) => findInCluster(api, sought),
        // Events have connections of their own, so that they keep no eviction waiting.
        recordEvent: eventRecorderOf(new ApiServer(endpointOf(apiAddress), credentials, clock, EVENTS_RETRY_TIMEOUT)),
        etcd: new GatewayEtcd(api, keys),
        clusterInventory: clusterInventoryOf(api),
        async adminKubeconfig(user, lifetime) {
          const pair = await (
            await context.keyMaker()
          ).issueAdminCertificate(keys.clusterCas[0], user, clock.now(), lifetime);
          return kubeconfigOf(target.clusterName, apiAddress, bundleOf(keys.clusterCas), pair);
        },
      };
    },
  };
  return context;
}
