import type { Step } from "../../harness/pulumi-stack";
import { table } from "./print";

const OF_MACHINES = /^azure-native:(compute:|network:NetworkInterface$)/;

/** The network, peerings, identities, storage, keys and Kubernetes provider: what no bump may touch. */
export function isOfFoundation({ type, name }: Step): boolean {
  if (type === "command:local:Command") return /-(pki|teardown|fixed)$/.test(name);
  return !OF_MACHINES.test(type) && !type.startsWith("kubernetes:") && type !== "pulumi:pulumi:Stack";
}

export function describePreview(steps: readonly Step[]): string[] {
  const changes = steps.filter(({ op }) => ["create", "update", "replace", "delete"].includes(op));
  const shown = changes.filter((step) => /:(compute|apps\/v1):/.test(step.type) || isOfFoundation(step));
  const touched = changes.filter(isOfFoundation).length;
  return [
    ...table(shown.map(({ op, type, name }) => [op, type.split(":").at(-1) ?? type, name])),
    `and ${changes.length - shown.length} NICs and hooks. Changes to network, peering, identities or keys: ${touched}.`,
  ];
}
