import type { RemovedApi } from "../../../model/removals";
import type { Survey } from "../../../model/survey";
import type { ApiServer } from "../api-server";
import { ApiKubernetes } from "../kubernetes";
import { readApiUses } from "./api-uses";
import { readReleases } from "./helm";
import { readWebhooks } from "./webhooks";
import { readWorkloads } from "./workloads";

/** What is in the cluster. It only reads. */
export interface Inspector {
  workloads(): Promise<Survey["workloads"]>;
  webhooks(): Promise<Survey["webhooks"]>;
  apiUses(masters: readonly string[], removed: readonly RemovedApi[]): Promise<Survey["apiUses"]>;
  releases(apiVersions: readonly string[]): Promise<Survey["releases"]>;
}

export function inspectorOf(api: ApiServer): Inspector {
  return {
    workloads: async () => ({
      ...(await readWorkloads(api)),
      daemonSets: await new ApiKubernetes(api).listDaemonSets(),
    }),
    webhooks: () => readWebhooks(api),
    apiUses: (masters, removed) => readApiUses(api, masters, removed),
    releases: (apiVersions) => readReleases(api, apiVersions),
  };
}
