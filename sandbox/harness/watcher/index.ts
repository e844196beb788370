import type { Journal } from "../../azure/control";
import { compiledFile } from "../../support/paths";
import { collect, lastLines } from "../../support/processes";
import type { Sandbox } from "../../workspace/sandbox";
import type { LiveCluster } from "../live-cluster";
import { NAMESPACE, WEB_MIN_AVAILABLE } from "../workload";
import { type Evidence, violationsIn } from "./evidence";

export const LEDGER_PATH = `/api/v1/namespaces/${NAMESPACE}/configmaps/watcher`;

/** Ends the watch, and returns the promises that were broken. It takes the machines that the test itself removed. */
export type StopWatching = (lostMachines?: readonly string[]) => Promise<string[]>;

/**
 * Watches quorum, acknowledged writes, drains, the web Deployment's budget and the order of a control plane node's
 * removal.
 */
export async function startWatcher(sandbox: Sandbox, cluster: LiveCluster): Promise<StopWatching> {
  await cluster.kubectl(["delete", "configmap/watcher", "-n", NAMESPACE, "--ignore-not-found"]);
  await cluster.kubectl(["create", "configmap", "watcher", "-n", NAMESPACE]);
  const since = Date.now();
  const child = sandbox.spawn(["node", compiledFile("sandbox/harness/watcher/main.js"), sandbox.layout.folder]);
  let onLine = (): void => undefined;
  const watching = new Promise<void>((resolve) => (onLine = resolve));
  const ended = collect(child, { stdin: cluster.kubeconfig, onLine });
  await Promise.race([watching, ended]);
  return async (lostMachines = []) => {
    child.kill("SIGTERM");
    const { exitCode, stdout, stderr } = await ended;
    if (exitCode !== 0) throw new Error(`The watcher ended with status ${exitCode}: ${lastLines(stderr)}`);
    const evidence = JSON.parse(lastLines(stdout, 1)) as Evidence;
    const { data = {} } = JSON.parse(await cluster.kubectl(["get", "--raw", LEDGER_PATH])) as { data?: object };
    const journal = (await sandbox.control<Journal>({ kind: "journal" })).filter(
      ({ time }) => Date.parse(time) >= since,
    );
    return violationsIn(evidence, {
      journal,
      storedWrites: Object.keys(data),
      lostMachines,
      minAvailable: WEB_MIN_AVAILABLE,
    });
  };
}
