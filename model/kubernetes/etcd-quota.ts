export const MEGABYTE = 2 ** 20;

/** etcd's default quota. At this size it refuses every write. */
export const ETCD_QUOTA = 2048 * MEGABYTE;
