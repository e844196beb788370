// Models of other tools' procedures. They pay for no start-up, polling or throttle, so they flatter those tools.
import type { Inventory } from "../../azure/control";
import { callAzure } from "../../harness/hub-vnet";
import type { LiveCluster } from "../../harness/live-cluster";
import type { Sandbox } from "../../workspace/sandbox";

const COMPUTE_API = "2024-11-01";

/** Replaces a pool's first `count` machines, `atOnce` at a time: scale out, `kubectl drain`, delete, and again. */
export async function rollInBatches(
  sandbox: Sandbox,
  live: LiveCluster,
  { pool, count, atOnce }: { pool: string; count: number; atOnce: number },
): Promise<void> {
  const { machines } = await sandbox.control<Inventory>({ kind: "inventory" });
  const all = machines.filter(({ hostName }) => hostName.startsWith(`${pool}-`));
  const set = all[0]?.id.replace(/\/virtualMachines\/\d+$/, "") ?? "";

  for (let first = 0; first < count; first += atOnce) {
    const batch = all.slice(first, Math.min(count, first + atOnce));
    const names = batch.map(({ hostName }) => hostName.toLowerCase());
    await callAzure(sandbox, "PATCH", set, COMPUTE_API, { sku: { capacity: all.length + batch.length } });
    // All are cordoned first, or one drain would fill the node of the next.
    if (names.length > 1) await Promise.all(names.map((name) => live.kubectl(["cordon", name])));
    await Promise.all(names.map((name) => live.kubectl(["drain", name, "--ignore-daemonsets"])));
    const instanceIds = batch.map(({ id }) => id.replace(/.*\//, ""));
    await callAzure(sandbox, "POST", `${set}/delete`, COMPUTE_API, { instanceIds });
    await live.kubectl(["delete", "node", "--wait=false", "--ignore-not-found", ...names]);
  }
}
