// What a cluster on a hardened node profile must show. Each function takes seconds.
import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { readFileSync } from "node:fs";
import { amountOf } from "../../model/kubernetes/quantity";
import { ALL_CHECKS, AUTOMATED_CHECKS, failingChecks, SKIPPED_CHECKS } from "./cis-benchmark";

/** The checks in the first column of the manual's table under this heading. A row may name a range. */
export function checksListedUnder(heading) {
  const section = readFileSync("docs/hardening.md", "utf8")
    .split(/^#+ /m)
    .find((text) => text.startsWith(`${heading}\n`));
  const listed = [...section.matchAll(/^\| (\d[\d.]+)(?: to ([\d.]+))? /gm)].map(([, first, last = first]) => [
    first,
    last,
  ]);
  return listed.flatMap(([first, last]) => {
    assert.ok(ALL_CHECKS.includes(first) && ALL_CHECKS.includes(last), `${first} to ${last}`);
    return ALL_CHECKS.slice(ALL_CHECKS.indexOf(first), ALL_CHECKS.indexOf(last) + 1);
  });
}

/** Gives the counts, in words. */
export async function assertPassesBenchmark(scenario) {
  const failing = await failingChecks(scenario);
  assert.deepEqual(
    failing.filter((id) => AUTOMATED_CHECKS.includes(id)),
    [],
  );
  assert.deepEqual(failing.toSorted(), checksListedUnder("Checks that fail").toSorted());
  const passing = ALL_CHECKS.length - failing.length - SKIPPED_CHECKS.length;
  return `${passing} checks pass, with all ${AUTOMATED_CHECKS.length} automated ones; ${failing.length} fail; ${SKIPPED_CHECKS.length} are skipped`;
}

export function endpointOf({ cluster }) {
  return JSON.parse(cluster.kubeconfig).clusters[0].cluster.server;
}

export async function anonymousStatusOf(scenario, path) {
  const curl = ["curl", "-sk", "-m", "10", "-o", "/dev/null", "-w", "%{http_code}", endpointOf(scenario) + path];
  return Number((await scenario.sandbox.exec(curl)).stdout);
}

export async function assertOnlyProbesAreAnonymous(scenario) {
  const clusterInfo = "/api/v1/namespaces/kube-public/configmaps/cluster-info";
  const wanted = { "/readyz": 200, "/livez": 200, "/healthz": 200, "/version": 401, "/api": 401, [clusterInfo]: 401 };
  const statuses = await Promise.all(
    Object.keys(wanted).map(async (path) => [path, await anonymousStatusOf(scenario, path)]),
  );
  assert.deepEqual(Object.fromEntries(statuses), wanted);
}

export async function assertAuditsMetadata(scenario) {
  const { cluster } = scenario;
  const [name, content] = [`audited-${randomUUID()}`, randomUUID()];
  await cluster.apply({
    apiVersion: "v1",
    kind: "Secret",
    metadata: { name, namespace: "default" },
    stringData: { content },
  });
  await cluster.kubectl(["get", "secret", name, "-n", "default", "-o", "json"]);
  await cluster.kubectl(["delete", "secret", name, "-n", "default", "--wait=false"]);
  const sought = [name, content, btoa(content), '"requestObject"', '"responseObject"', '"requestURI":"/readyz"'];
  const search = `#!/bin/sh\ncat /var/log/kubernetes/audit*.log | grep -F ${sought.map((text) => `-e '${text}'`).join(" ")} || true`;
  const masters = await scenario.machineNames("master-");
  const log = (await Promise.all(masters.map((master) => cluster.runOn(master, search)))).join("");
  assert.deepEqual(
    sought.filter((text) => log.includes(text)),
    [name],
  );
  const events = log
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
  assert.deepEqual([...new Set(events.map(({ verb, level }) => `${verb} ${level}`))].sort(), [
    "delete Metadata",
    "get Metadata",
    "patch Metadata",
  ]);
  assert.ok(events.every(({ user, objectRef }) => user.username && objectRef.resource === "secrets"));
}

export async function assertReservesMemory({ cluster }) {
  for (const { metadata, status } of await cluster.list("nodes")) {
    const reserved = amountOf(status.capacity.memory) - amountOf(status.allocatable.memory);
    assert.ok(reserved >= amountOf("768Mi"), `${metadata.name} reserves ${reserved} bytes.`);
  }
}

/** All of the above, for a cluster whose machines have the profile's own settings. Gives the benchmark's counts. */
export async function assertHardened(scenario) {
  await assertOnlyProbesAreAnonymous(scenario);
  await assertAuditsMetadata(scenario);
  await assertReservesMemory(scenario);
  return assertPassesBenchmark(scenario);
}
