export type * from "./args";
export { Cluster, type ManagedIdentity } from "./cluster";
export { argsFromConfig } from "./config";
export { Peering, type PeeringArgs } from "./peering";
