// The cluster as `baton kubeconfig --reader` may see it. model/reader/role.ts grants each of these reads.
import type { V1ConfigMap } from "@kubernetes/client-node";
import { parsePublished, type Published, PUBLISHED_PATH } from "../../../model/reader/published-record";
import { Failure } from "../../support/failure";
import { ApiKubernetes, type Kubernetes } from "./client";
import { type ApiServer, hasStatus, unlessGone, Unreachable } from "./http";
import { type ClusterInventory, clusterInventoryOf } from "./inventory";
import { readApiUsesAtEndpoint } from "./inventory/api-usage";

export const NEW_KUBECONFIG = "Make a new one with baton kubeconfig --reader";

export interface ClusterReader {
  readonly endpoint: string;
  readonly kubernetes: Pick<Kubernetes, "listNodesAndPods" | "listAddons">;
  readonly inventory: ClusterInventory;
  /** It is the first read, so it also says why a kubeconfig does not work. */
  readPublished(): Promise<Published | undefined>;
}

export function clusterReaderOf(api: ApiServer): ClusterReader {
  return {
    endpoint: api.endpoint,
    kubernetes: new ApiKubernetes(api),
    inventory: {
      ...clusterInventoryOf(api),
      apiUses: (masters, removed) => readApiUsesAtEndpoint(api, masters, removed),
    },
    async readPublished() {
      const configMap = await unlessGone(api.call<V1ConfigMap>(PUBLISHED_PATH)).catch((thrown: unknown) => {
        throw explained(api.endpoint, thrown);
      });
      return parsePublished(configMap?.data);
    },
  };
}

function explained(endpoint: string, thrown: unknown): unknown {
  if (hasStatus(thrown, 403))
    return new Failure(
      "kubeconfig-revoked",
      `The kubeconfig has no rights at ${endpoint}. A new text in baton:keyRotation.kubeconfig has revoked it, or no ` +
        "update has granted the reader's role yet.",
      `${NEW_KUBECONFIG}, after the next update if this one is new`,
    );
  // Node's messages for a failed verification, and TLS's alerts for a client that is turned away.
  const isOfTrust = thrown instanceof Unreachable && /certificate|unknown ca/i.test(thrown.message);
  if (hasStatus(thrown, 401) || isOfTrust)
    return new Failure(
      "kubeconfig-untrusted",
      `The kubeconfig's certificates do not match those of the API server at ${endpoint}. It is from another ` +
        "cluster, or from before a rotation of the CA.",
      NEW_KUBECONFIG,
    );
  return thrown instanceof Unreachable ? new Failure(thrown.kind, thrown.message, thrown.ifRunning) : thrown;
}
