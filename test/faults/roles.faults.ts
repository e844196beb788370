// A cluster whose control plane is Contributor, as earlier releases made it, moves to a narrow role. Its runner starts
// with the roles that those releases asked for. Each test starts where the last one ended.
import assert from "node:assert/strict";
import { after, before, describe, it } from "node:test";
import { ROLE_IDS } from "../../sandbox/azure/identity/roles";
import { PIPELINE } from "../../sandbox/azure/tenant";
import { Owner } from "../../sandbox/harness/existing-resources";
import { callAzure } from "../../sandbox/harness/hub-vnet";
import {
  assertKeptFromKeys,
  assertNarrowRoles,
  assertNothingRefused,
  assertRoutes,
  assignRole,
  defineRole,
} from "../support/narrow-roles";
import { GROUP, OLD, Scenario, urn } from "../support/scenario";

const builtIn = (name) => `/providers/Microsoft.Authorization/roleDefinitions/${ROLE_IDS[name]}`;
const IDENTITY = urn("Identities", "azure-native:managedidentity:UserAssignedIdentity", "masters");
const ASSIGNMENT = urn("Identities", "azure-native:authorization:RoleAssignment", "masters");

const config = {
  "azure-native:clientId": PIPELINE.clientId,
  "baton:deletionProtection": false,
  "baton:identity": { controlPlaneRoleId: builtIn("contributor") },
};

describe("the control plane's role", () => {
  const scenario = new Scenario("roles");
  let [existingIds, mayDefineRoles] = [];
  const revoke = (id) => callAzure(scenario.sandbox, "DELETE", id, "2022-04-01");
  const allowDefiningRoles = async () =>
    (mayDefineRoles = await assignRole(scenario.sandbox, PIPELINE.objectId, builtIn("userAccessAdministrator")));
  const writesOfRolesSince = async (time) =>
    (await scenario.journalSince(time))
      .filter(({ caller, method, path }) => caller === "pipeline" && method !== "GET" && /Authorization/.test(path))
      .map(({ method, path }) => `${method} ${path.split("/").at(-2)}`);

  before(async () => {
    await scenario.start({ workers: 1, config });
    for (const role of ["contributor", "accessAdministrator"])
      await new Owner(scenario.sandbox, "westeurope").grant(PIPELINE.objectId, role);
    existingIds = await scenario.resourceIds();
    await scenario.build();
  });
  after(() => scenario.stop());

  it("reaches the keys while it is Contributor, and the preview warns of it", async () => {
    await assert.rejects(assertKeptFromKeys(scenario), /listKeys 400/);
    assert.match(
      await scenario.pulumi("passes", "preview"),
      /broad-role: The role Contributor on \S+ lets .* Run Command/,
    );
  });

  it("is not narrowed by a runner that cannot define a role, which learns so before anything changes", async () => {
    scenario.stack.set({ identity: undefined });
    const since = Date.now();
    assert.match(
      await scenario.failingUp(),
      /control-plane-role: .* lacks \S+roleDefinitions\/write .*controlPlaneRoleId/,
    );
    assert.deepEqual(await writesOfRolesSince(since), []);
  });

  it("stays through an update whose targets leave it out, as a repair's do", async () => {
    await allowDefiningRoles();
    const since = Date.now();
    // Such an update stops short of the stack file, so only the engine's own complaints count.
    const { output } = await scenario.stack.startUp(["--target", IDENTITY]).done;
    assert.doesNotMatch(output, /not specified in --target|integrity|TypeError/);
    assert.deepEqual(await writesOfRolesSince(since), []);
  });

  it("is narrowed even if it is protected, with no machine replaced and no moment without a role", async () => {
    await scenario.pulumi("passes", "state", "protect", ASSIGNMENT, "--yes");
    const [machines, since] = [await scenario.machineNames(), Date.now()];
    assert.doesNotMatch((await scenario.stack.up()).output, /broad-role/);
    assert.deepEqual(await writesOfRolesSince(since), [
      "PUT roleDefinitions",
      "PUT roleAssignments",
      "DELETE roleAssignments",
    ]);
    assert.deepEqual(await scenario.machineNames(), machines);
  });

  it("serves a public and an internal Service, and is refused the keys and Run Command", () =>
    assertNarrowRoles(scenario));

  it("gives a new worker its route, under a runner that can no longer define a role", async () => {
    await revoke(mayDefineRoles);
    scenario.stack.set({ "nodePools.apps.count": 2 });
    const since = Date.now();
    await scenario.stack.up(["--refresh"]);
    assert.deepEqual(await writesOfRolesSince(since), []);
    await scenario.assertHealthy(OLD, 1, 2);
    await assertRoutes(scenario);
  });

  it("draws a warning for an assignment that no state holds, with the command that deletes it", async () => {
    const identity = (await scenario.resourceIds()).find((id) => id.includes("/userassignedidentities/"));
    const { properties } = await callAzure(scenario.sandbox, "GET", identity, "2023-01-31");
    const orphan = await assignRole(scenario.sandbox, properties.principalId, builtIn("contributor"), GROUP);
    assert.ok((await scenario.pulumi("passes", "preview")).includes(`az role assignment delete --ids ${orphan}`));
    await revoke(orphan);
  });

  it("can be the manual's example in its place", async () => {
    await allowDefiningRoles();
    const [role, since] = [await defineRole(scenario.sandbox), Date.now()];
    existingIds = [...existingIds, role.toLowerCase()].sort();
    scenario.stack.set({ "identity.controlPlaneRoleId": role });
    await scenario.stack.up();
    assert.deepEqual(await writesOfRolesSince(since), [
      "PUT roleAssignments",
      "DELETE roleAssignments",
      "DELETE roleDefinitions",
    ]);
    await revoke(mayDefineRoles);
    await assertNarrowRoles(scenario);
  });

  it("goes with the cluster, and leaves the user's role", async () => {
    await assertNothingRefused(scenario);
    await scenario.pulumi("passes", "destroy", "--yes", "--skip-preview");
    assert.deepEqual(await scenario.resourceIds(), existingIds);
  });
});
