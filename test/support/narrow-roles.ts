// What the control plane's identity can and cannot do, in a scenario whose cluster is built.
import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { SUBSCRIPTION_ID } from "../../sandbox/azure/tenant";
import { callAzure } from "../../sandbox/harness/hub-vnet";
import { NAMESPACE, webServer } from "../../sandbox/harness/workload";
import { PACKAGE_ROOT } from "../../sandbox/support/paths";
import { untilItPasses } from "./scenario";

const SUBSCRIPTION = `/subscriptions/${SUBSCRIPTION_ID}`;
const INTERNAL = { "service.beta.kubernetes.io/azure-load-balancer-internal": "true" };

export const EXAMPLE_ROLE = JSON.parse(readFileSync(join(PACKAGE_ROOT, "examples/control-plane-role.json"), "utf8"));

/** The requests that a test has sent in the identity's name, and that were to be refused. */
const sentByTests = new Set();

/** The short form. It leaves no Service behind. */
export async function assertNarrowRoles(scenario) {
  await assertKeptFromKeys(scenario);
  await assertRoutes(scenario);
  await assertServesLoadBalancers(scenario);
  await assertNothingRefused(scenario);
}

/** As the manual's administrator would. Gives the role's id. */
export async function defineRole(sandbox, actions = EXAMPLE_ROLE.Actions) {
  const id = `${SUBSCRIPTION}/providers/Microsoft.Authorization/roleDefinitions/${randomUUID()}`;
  const properties = { roleName: id, permissions: [{ actions }], assignableScopes: [SUBSCRIPTION] };
  await callAzure(sandbox, "PUT", id, "2022-04-01", { properties });
  return id;
}

/** Gives the assignment's id. */
export async function assignRole(sandbox, principalId, roleDefinitionId, scope = SUBSCRIPTION) {
  const id = `${scope}/providers/Microsoft.Authorization/roleAssignments/${randomUUID()}`;
  const properties = { principalId, principalType: "ServicePrincipal", roleDefinitionId };
  await callAzure(sandbox, "PUT", id, "2022-04-01", { properties });
  return id;
}

/** Asks from a control plane node, with its identity. No write has a body, so one that is let in changes nothing. */
export async function assertKeptFromKeys(scenario) {
  const { resources, machines } = await scenario.sandbox.control({ kind: "inventory" });
  const master = machines.find(({ hostName, powerState }) => /^master-/.test(hostName) && powerState === "running");
  const worker = machines.find(({ id }) => /virtualMachineScaleSets/i.test(id));
  const account = resources.find(({ id }) => /\/storageAccounts\/baton\w+$/.test(id));
  const forbidden = [
    `POST ${account.id}/listKeys`,
    ...[master, worker].flatMap(({ id }) => [`POST ${id}/runCommand`, `PUT ${id}/runCommands/test`]),
    ...[master, worker].map(({ id }) => `PUT ${id}/extensions/test`),
    `PUT ${master.id}`,
  ];
  for (const request of forbidden) sentByTests.add(request);
  const requests = [`GET ${master.id}`, ...forbidden];
  const statuses = await scenario.cluster.runOn(
    master.hostName,
    `#!/bin/bash
set -eo pipefail
. /opt/sandbox/identity.env
token=$(curl -fsS -H "X-IDENTITY-HEADER: $IDENTITY_HEADER" "$IDENTITY_ENDPOINT?resource=https://management.azure.com/" |
  sed -E 's/.*"access_token":"([^"]+)".*/\\1/')
ask() {
  echo "Authorization: Bearer $token" |
    curl -sS -o /dev/null -w "$1 $2 %{http_code}\\n" -H @- -X "$1" "https://management.azure.com$2?api-version=2024-11-01"
}
${requests.map((request) => `ask ${request}`).join("\n")}
`,
  );
  assert.deepEqual(
    statuses.trim().split("\n"),
    requests.map((request) => `${request} ${forbidden.includes(request) ? 403 : 200}`),
  );
}

/** With kubenet. The cloud controller manager alone writes routes. */
export function assertRoutes(scenario) {
  return untilItPasses(async () => {
    const table = (await scenario.resourceIds()).find((id) => /\/routetables\/[^/]+$/.test(id));
    const { properties } = await callAzure(scenario.sandbox, "GET", table, "2024-05-01");
    assert.deepEqual(
      properties.routes.map((route) => route.properties.addressPrefix).sort(),
      (await scenario.cluster.list("nodes")).map(({ spec }) => spec.podCIDR).sort(),
    );
  }, 60);
}

export async function assertServesLoadBalancers(scenario) {
  const { cluster } = scenario;
  const [deployment, open] = webServer("roles", 1, { type: "LoadBalancer" });
  const internal = { ...open, metadata: { ...open.metadata, name: "roles-internal", annotations: INTERNAL } };
  await cluster.apply(
    { apiVersion: "v1", kind: "Namespace", metadata: { name: NAMESPACE } },
    deployment,
    open,
    internal,
  );
  await Promise.all(["roles", "roles-internal"].map((name) => scenario.awaitLoadBalancer(name)));
  // A Service's finalizer holds it until the controller has removed its address and its rules.
  const objects = ["deployment/roles", "service/roles", "service/roles-internal"];
  await cluster.kubectl(["delete", ...objects, "-n", NAMESPACE, "--timeout=90s"]);
}

/** Since the sandbox started. */
export async function assertNothingRefused(scenario) {
  const own = (await scenario.journalSince(0)).filter(({ caller }) => /^identity:(?!node-manager$)/.test(caller));
  assert.ok(own.some(({ method, path, status }) => method === "PUT" && /\/routeTables\//i.test(path) && status < 300));
  assert.deepEqual(
    own
      .filter(({ status }) => status === 403)
      .map(({ method, path }) => `${method} ${path}`)
      .filter((request) => !sentByTests.has(request)),
    [],
  );
}
