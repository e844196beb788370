import type { ArmCallResult, Journal } from "../azure/control";
import { SUBSCRIPTION_ID } from "../azure/tenant";
import type { Sandbox } from "../workspace/sandbox";

const HUB_GROUP = `/subscriptions/${SUBSCRIPTION_ID}/resourceGroups/hub`;
const NETWORK_API = "2024-05-01";

export const HUB_ID = `${HUB_GROUP}/providers/Microsoft.Network/virtualNetworks/vnet-hub`;

/** A vnet that another team owns, for the cluster to peer with. */
export async function makeHub(sandbox: Sandbox, location: string): Promise<void> {
  await callAzure(sandbox, "PUT", HUB_GROUP, "2024-03-01", { location });
  await callAzure(sandbox, "PUT", HUB_ID, NETWORK_API, {
    location,
    properties: { addressSpace: { addressPrefixes: ["10.0.0.0/16"] } },
  });
}

/** A peering is "Connected" only if both sides exist. */
export async function hubPeeringStates(sandbox: Sandbox, id = HUB_ID): Promise<string[]> {
  const hub = await callAzure<{ properties: { virtualNetworkPeerings?: { properties: { peeringState: string } }[] } }>(
    sandbox,
    "GET",
    id,
    NETWORK_API,
  );
  return (hub.properties.virtualNetworkPeerings ?? []).map(({ properties }) => properties.peeringState);
}

/**
 * The writes since this time to resources that no upgrade may touch. The cloud provider's writes of routes do not
 * count.
 */
export async function foundationWritesSince(sandbox: Sandbox, since: number): Promise<string[]> {
  const journal = await sandbox.control<Journal>({ kind: "journal" });
  const isOfMachines = /Microsoft\.Compute|networkInterfaces|listKeys|^\/\//i;
  return journal
    .filter((entry) => entry.kind === "request")
    .filter(({ time, caller }) => Date.parse(time) >= since && ["owner", "pulumi", "pipeline"].includes(caller))
    .filter(({ method, path }) => !["GET", "HEAD"].includes(method) && !isOfMachines.test(path))
    .map(({ method, path }) => `${method} ${path}`);
}

export async function callAzure<Body>(
  sandbox: Sandbox,
  method: string,
  path: string,
  apiVersion: string,
  body?: object,
): Promise<Body> {
  const result = await sandbox.control<ArmCallResult>({ kind: "arm", method, path, apiVersion, body });
  if (result.status >= 300) throw new Error(`${method} ${path} gave ${result.status}: ${JSON.stringify(result.body)}`);
  return result.body as Body;
}
