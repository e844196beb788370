// A pool's labels, taints and annotations, and which of them a kubelet can register with.
import type { NodeSettings, Taint } from "./cluster-spec";
import { AWAITS_LABELS, POOL_LABEL } from "./names";
import { kubeletMaySetLabel } from "./reserved";

export function nodeSettingsOf({ nodeLabels, nodeTaints, nodeAnnotations }: NodeSettings): NodeSettings {
  return { nodeLabels, nodeTaints, ...(nodeAnnotations && { nodeAnnotations }) };
}

/** Whether some of it must be put on a new Node by the control plane. */
export function needsLabeller({ nodeLabels, nodeAnnotations }: NodeSettings): boolean {
  return nodeAnnotations !== undefined || !Object.keys(nodeLabels).every(kubeletMaySetLabel);
}

export function registeredLabelsOf(poolName: string, settings: NodeSettings): NodeSettings["nodeLabels"] {
  const allowed = Object.entries(settings.nodeLabels).filter(([key]) => kubeletMaySetLabel(key));
  return {
    ...Object.fromEntries(allowed),
    [POOL_LABEL]: poolName,
    ...(needsLabeller(settings) && { [AWAITS_LABELS]: "true" }),
  };
}

/** A Node has at most one taint for each of these. */
export function identityOfTaint({ key, effect }: Taint): string {
  return `${key}:${effect}`;
}

/** As a stack file has it. */
export function describeTaint({ key, value, effect }: Taint): string {
  return `${key}${value ? `=${value}` : ""}:${effect}`;
}
