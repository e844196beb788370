export type * from "./args";
export { Cluster } from "./cluster";
export { argsFromConfig } from "./config";
export { Peering, type PeeringArgs } from "./peering";
