export type * from "./args";
export { Cluster } from "./cluster";
export type { ManagedIdentity } from "./cluster-outputs";
export { argsFromConfig } from "./config";
export { Peering, type PeeringArgs } from "./peering";
