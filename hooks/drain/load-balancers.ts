// A node leaves the Services' load balancers before its pods stop. Otherwise Azure would send it requests until a probe
// failed.
import { SECOND } from "../../model/util/time";
import type { LiveWorkloads } from "../clients/kubernetes/informer";
import type { PlanContext } from "../common/context";

/** Azure does not show the results of probes. This is the time for the cloud provider's two probes, and one more. */
const TIME_TO_PASS_PROBES = 15 * SECOND;

export async function isBehindLoadBalancer(
  { cloudProviderResources }: PlanContext,
  live: LiveWorkloads,
  node: string,
): Promise<boolean> {
  const { address, isMaster } = live.nodes.get(node) ?? {};
  return address !== undefined && !isMaster && (await cloudProviderResources.backendAddresses()).has(address);
}

/** Gives a new node time to pass its probes, unless a node that stays has long been taking requests. */
export async function awaitAnotherBackend(
  { cloudProviderResources, clock }: PlanContext,
  live: LiveWorkloads,
  node: string,
  signal?: AbortSignal,
): Promise<void> {
  const backends = await cloudProviderResources.backendAddresses();
  const isCovered = [...live.nodes.values()].some(
    ({ name, address = "", ready, readyChangedAt, hasDrainMarkers }) =>
      name !== node &&
      backends.has(address) &&
      !hasDrainMarkers &&
      ready === "yes" &&
      clock.now() - readyChangedAt > 3 * TIME_TO_PASS_PROBES,
  );
  if (!isCovered) await clock.sleep(TIME_TO_PASS_PROBES, signal);
}
