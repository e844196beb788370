import type { ClusterSpec } from "./cluster-spec";

export const MEGABYTE = 2 ** 20;

const DEFAULT_QUOTA = 2048 * MEGABYTE;

/** At this size etcd refuses every write. It takes 0 for its default. */
export function etcdQuotaOf(spec: ClusterSpec | undefined): number {
  const typed = Number(spec?.controlPlane.etcdArgs?.["quota-backend-bytes"]);
  return typed > 0 ? typed : DEFAULT_QUOTA;
}
