import assert from "node:assert/strict";
import { test } from "node:test";
import { isIdOfKind } from "../../../model/azure/existing-resources";
import { neededActionsOf, roleActionsOf } from "../../../model/spec/control-plane-role";
import { rolesToGrantWith } from "../../../model/spec/required-roles";
import { revisionsOf } from "../../../model/spec/revision";
import { aSpec, withPool } from "../../support/model";
import { EXAMPLE_ROLE } from "../../support/narrow-roles";

const GUID = "00000000-0000-0000-0000-000000000001";
const SUBSCRIPTION = `/subscriptions/${GUID}`;
const GROUP = `${SUBSCRIPTION}/resourcegroups/shop`;
const VNET = `${SUBSCRIPTION}/resourcegroups/net/providers/microsoft.network/virtualnetworks/spoke`;
const ROLE = `/providers/Microsoft.Authorization/roleDefinitions/${GUID}`;
const IN_SUBNET = { network: { subnetId: `${VNET}/subnets/shop` } };
const AUTOSCALED = withPool({ count: undefined, minCount: 1, maxCount: 3 });
const FACTS = { subnet: { routeTableId: "/routes" } };

test("the example that the manual names is the role of an autoscaled cluster in an existing subnet", () => {
  assert.deepEqual(EXAMPLE_ROLE.Actions, roleActionsOf(aSpec({ ...IN_SUBNET, ...AUTOSCALED })));
});

test("the example has all that any cluster needs, and so has the cluster's own role", () => {
  for (const keys of [{}, IN_SUBNET, AUTOSCALED, { network: { networkPlugin: "cilium" } }])
    for (const { action } of neededActionsOf(aSpec(keys), FACTS, GROUP))
      assert.ok(EXAMPLE_ROLE.Actions.includes(action) && roleActionsOf(aSpec(keys)).includes(action), action);
});

test("a scale set is written only for the autoscaler, routes only for kubenet, and a subnet only if it is Baton's", () => {
  const lackedBy = (keys, other) =>
    roleActionsOf(aSpec(other)).filter((it) => !roleActionsOf(aSpec(keys)).includes(it));
  assert.deepEqual(lackedBy({}, AUTOSCALED), [
    "Microsoft.Compute/virtualMachineScaleSets/delete/action",
    "Microsoft.Compute/virtualMachineScaleSets/write",
  ]);
  assert.deepEqual(lackedBy({ network: { networkPlugin: "cilium" } }, {}), [
    "Microsoft.Network/routeTables/read",
    "Microsoft.Network/routeTables/write",
  ]);
  assert.deepEqual(lackedBy(IN_SUBNET, {}), ["Microsoft.Network/virtualNetworks/subnets/write"]);
});

test("the runner needs a right to roles only in an update that changes one", () => {
  const role = { guid: GUID, permissions: [{ actions: roleActionsOf(aSpec()).toReversed() }] };
  const granted = { role, assignments: [{ scope: GROUP.toUpperCase(), role }] };
  const needs = (keys, held) =>
    rolesToGrantWith(aSpec(keys), FACTS, { groupId: GROUP, assignments: [], ...held }).map(
      ({ action, scope }) => `${action.split("/")[1]} ${scope}`,
    );
  const [define, assign] = [`roleDefinitions ${SUBSCRIPTION}`, (scope) => `roleAssignments ${scope}`];
  const identity = { controlPlaneRoleId: ROLE };
  assert.deepEqual(needs({}, {}), [define, assign(GROUP)]);
  assert.deepEqual(needs({}, granted), []);
  assert.deepEqual(needs(AUTOSCALED, granted), [define]);
  assert.deepEqual(needs({ ...AUTOSCALED, identity }, granted), []);
  assert.deepEqual(needs({ ...IN_SUBNET, identity }, { role }), [GROUP, VNET, "/routes"].map(assign));
});

test("a role's id may name a subscription or none, and replaces no machine", () => {
  assert.deepEqual(
    [ROLE, SUBSCRIPTION + ROLE, GROUP + ROLE, GUID].map((id) => isIdOfKind("controlPlaneRoleId", id)),
    [true, true, false, false],
  );
  assert.deepEqual(revisionsOf(aSpec({ identity: { controlPlaneRoleId: ROLE } })), revisionsOf(aSpec()));
});

test("a role is refused beside an existing identity", () => {
  const controlPlaneIdentityId = `${GROUP}/providers/Microsoft.ManagedIdentity/userAssignedIdentities/masters`;
  assert.throws(() => aSpec({ identity: { controlPlaneRoleId: ROLE, controlPlaneIdentityId } }), /grants no role/);
});
