import { podName } from "../cluster/facts";
import { selects } from "../cluster/selectors";
import type { PodDetails, Inventory, Webhook } from "../impact/inventory";
import { evictionsOf } from "../impact/pod-moves";
import { buildsMachines, type Change, drainsNodes } from "../update/machine-changes";
import { counted } from "../util/text";
import { type LiveRule, violationBy } from "./rule";

/** Whether the webhook is called when such a resource is created. */
function intercepts({ rules }: Webhook, group: string, resource: string): boolean {
  const wildcards = resource.includes("/")
    ? ["*/*", resource.replace(/\/.*/, "/*"), resource.replace(/.*\//, "*/")]
    : ["*", "*/*"];
  return rules.some(
    ({ apiGroups = [], operations = [], resources = [] }) =>
      [group, "*"].some((name) => apiGroups.includes(name)) &&
      ["CREATE", "*"].some((name) => operations.includes(name)) &&
      [resource, ...wildcards].some((name) => resources.includes(name)),
  );
}

/** Describes what the webhook would refuse while no pod serves it. */
function stalledBy(
  webhook: Webhook,
  change: Change,
  { webhooks, workloads }: Pick<Inventory, "webhooks" | "workloads">,
): string | undefined {
  const covers = (pod: PodDetails): boolean =>
    selects(webhook.namespaceSelector, webhooks.namespaceLabels.get(pod.namespace) ?? {}) &&
    selects(webhook.objectSelector, pod.labels);
  const evicted = evictionsOf(change, workloads).map(({ pod }) => pod);
  const [server, ...others] = webhook.servedBy;
  if (server) {
    const lone = others.length === 0 ? evicted.find((pod) => podName(pod) === server) : undefined;
    return lone && covers(lone) && intercepts(webhook, "", "pods")
      ? "the replacement for its own only pod, once that pod is evicted. Add a replica, or exempt its namespace"
      : undefined;
  }
  const joins =
    intercepts(webhook, "", "nodes") || intercepts(webhook, "certificates.k8s.io", "certificatesigningrequests");
  const perNode = buildsMachines(change)
    ? workloads.pods.filter((pod) => pod.isMirror || pod.controller?.kind === "DaemonSet")
    : [];
  const refused =
    buildsMachines(change) && joins && selects(webhook.objectSelector, {})
      ? "new nodes"
      : intercepts(webhook, "", "pods/eviction") && evicted.some(covers)
        ? "evictions"
        : intercepts(webhook, "", "pods") && [...evicted, ...perNode].some(covers)
          ? "new pods"
          : undefined;
  return (
    refused && `${refused}, since its Service ${webhook.service} has no ready pod. Fix its pods, or delete the webhook`
  );
}

export const admissionWebhook: LiveRule<"webhooks" | "workloads"> = {
  name: "admission-webhook",
  description: "No admission webhook that is down, or will be, blocks new nodes, evictions or pods.",
  severity: "error",
  needs: ["webhooks", "workloads"],
  applies: (change) => change.observation !== undefined && (buildsMachines(change) || drainsNodes(change)),
  check: (change, inventory) => {
    const stalls = inventory.webhooks.webhooks.flatMap((webhook) => {
      const what = stalledBy(webhook, change, inventory);
      return what ? [{ ...webhook, what }] : [];
    });
    const certain = new Map(stalls.filter(({ hasConditions }) => !hasConditions).map(({ name, what }) => [name, what]));
    return {
      summary: `checked ${counted(inventory.webhooks.webhooks.length, "webhook")} with failurePolicy Fail`,
      violations: [...certain].map(([name, what]) => violationBy(name, `Webhook ${name} would refuse ${what}.`)),
      gaps: stalls
        .filter(({ name }) => !certain.has(name))
        .map(({ name, what }) => `unless its matchConditions exempt them, webhook ${name} would refuse ${what}`),
    };
  },
};
