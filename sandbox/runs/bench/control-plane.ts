// Three real control plane nodes at Azure's full times: built side by side, and then each in its turn.
import { LiveCluster } from "../../harness/live-cluster";
import { Stack } from "../../harness/pulumi-stack";
import { startWatcher } from "../../harness/watcher";
import { deployWeb } from "../../harness/workload";
import { logToStderr } from "../../support/log";
import { inTemporarySandbox } from "../../workspace/temporary";
import { TO } from "./cluster";

const AZURE_TIMES = { buildMs: 180_000, deleteMs: 60_000 };
const CORES = 4;

const STACK = `config:
  azure-native:location: westeurope
  baton:kubernetesVersion: "${TO}"
  baton:controlPlane: { count: 3, vmSize: Standard_D${CORES}ds_v5 }
  baton:nodePools:
    apps: { vmSize: Standard_D2ds_v5, count: 1 }
`;

export function timeControlPlane(projectDir: string): Promise<object> {
  return inTemporarySandbox({ projectDir, stackText: STACK }, async (sandbox) => {
    const stack = new Stack(sandbox);
    logToStderr("Building three control plane nodes and a worker");
    await stack.up();
    const live = await LiveCluster.of(sandbox);
    await deployWeb(live);
    await sandbox.control({ kind: "hollow", action: "time-vms", ...AZURE_TIMES });

    const violations: string[] = [];
    // A larger disk replaces the three nodes and nothing else, so both updates do the same work.
    const secondsToReplace = async (osDiskSizeGB: number): Promise<number> => {
      stack.set({ "controlPlane.osDiskSizeGB": osDiskSizeGB });
      const [stopWatching, startedAt] = [await startWatcher(sandbox, live), Date.now()];
      await stack.up([], logToStderr);
      const seconds = (Date.now() - startedAt) / 1000;
      violations.push(...(await stopWatching()));
      return seconds;
    };
    logToStderr("Replacing them, with quota to spare");
    const sideBySideSeconds = await secondsToReplace(200);
    logToStderr("Replacing them, with quota for one more VM");
    await sandbox.control({ kind: "fault", fault: "spare-cores", count: CORES });
    const inTurnSeconds = await secondsToReplace(201);
    violations.forEach(logToStderr);
    return { sideBySideSeconds, inTurnSeconds, promisesBroken: violations.length };
  });
}
