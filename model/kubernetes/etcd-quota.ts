export const MEGABYTE = 2 ** 20;

/** etcd's default, at which it refuses every write. */
export const ETCD_QUOTA = 2048 * MEGABYTE;
