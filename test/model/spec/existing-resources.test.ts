import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { allows } from "../../../model/azure/roles";
import { workerScript } from "../../../model/boot/worker";
import { parseStack } from "../../../model/config/parse";
import { changesToFixedKeys, fixedValuesOf } from "../../../model/rules/fixed";
import { requiredRolesOf } from "../../../model/spec/required-roles";
import { revisionsOf } from "../../../model/spec/revision";
import { aSpec, aWorkerBoot, filesOf, stackKeys, withPool } from "../../support/model";

const GUID = "00000000-0000-0000-0000-00000000000a";
const GROUP = `/subscriptions/${GUID}/resourceGroups/shared`;
const subnetId = `${GROUP}/providers/Microsoft.Network/virtualNetworks/spoke/subnets/nodes`;
const identityId = `${GROUP}/providers/Microsoft.ManagedIdentity/userAssignedIdentities/id`;
const entraId = { tenantId: GUID, clientId: GUID };

describe("which machines a key replaces", () => {
  const rolled = (from, to) => {
    const [before, after] = [from, to].map((keys) => revisionsOf(aSpec(keys, { "./harden.sh": "#!/bin/sh\n" })));
    return ["master-0", "pool-apps"].filter((slot) => before[slot] !== after[slot]).join(" ");
  };
  for (const [keys, slots, from = {}] of [
    [{ entraId }, "master-0"],
    [{ entraId: { ...entraId, adminGroupObjectIds: [GUID] } }, "", { entraId }],
    [{ apiServer: { extraNames: ["api.example.com"] } }, "master-0"],
    [{ controlPlane: { etcdDiskSizeGB: 512 } }, "master-0"],
    [{ identity: { controlPlaneIdentityId: identityId } }, "master-0"],
    [{ identity: { kubeletIdentityId: identityId } }, "pool-apps"],
    [
      { identity: { kubeletIdentityId: identityId.toUpperCase() } },
      "",
      { identity: { kubeletIdentityId: identityId } },
    ],
    [{ downloads: { httpsProxy: "http://proxy.example.com:3128" } }, "master-0 pool-apps"],
    [{ downloads: { noProxy: [] }, deletionProtection: true, etcdBackup: { intervalInMinutes: 5 } }, ""],
    [withPool({ count: undefined, minCount: 1, maxCount: 9 }), ""],
    [withPool({ scaleSetPriority: "Regular", osDiskType: "Managed", enableEncryptionAtHost: false }), ""],
    [withPool({ scaleSetPriority: "Spot" }), "pool-apps"],
    [withPool({ osDiskType: "Ephemeral" }), "pool-apps"],
    [withPool({ enableEncryptionAtHost: true }), "pool-apps"],
    [withPool({ preJoinScriptFile: "./harden.sh" }), "pool-apps"],
  ])
    test(`${JSON.stringify(keys)}: ${slots || "none"}`, () => assert.equal(rolled(from, keys), slots));
});

for (const [keys, key] of [
  [{ resourceGroupId: "shared" }, "resourceGroupId"],
  [{ network: { subnetId, addressPrefix: "10.1.0.0/16" } }, "network.addressPrefix"],
  [{ network: { subnetId }, apiServer: { access: "private" } }, "apiServer.privateIpAddress"],
  [{ network: { outboundType: "userDefinedRouting" } }, "network.outboundType"],
  [
    { entraId, controlPlane: { apiServerArgs: { "oidc-client-id": "x" } } },
    "controlPlane.apiServerArgs.oidc-client-id",
  ],
  [{ downloads: { httpsProxy: "http://me:PRIVATE@proxy.example.com" } }, "downloads.httpsProxy"],
  [{ sshPublicKey: "-----BEGIN OPENSSH PRIVATE KEY-----\nPRIVATE-half" }, "sshPublicKey"],
  [withPool({ minCount: 1, maxCount: 2 }), "nodePools.apps.count"],
  [withPool({ count: undefined, minCount: 3, maxCount: 2 }), "nodePools.apps.minCount"],
  [{ upgradeSettings: { maxSurge: 0 } }, "nodePools.apps.upgradeSettings.maxSurge"],
]) {
  test(`a contradiction at ${key} is refused there, and repeats no secret`, () => {
    const { findings } = parseStack(stackKeys(keys), filesOf());
    assert.deepEqual(
      findings.map(({ path }) => path),
      [`baton:${key}`],
    );
    assert.doesNotMatch(findings[0].message, /PRIVATE[@-]/);
  });
}

test("a cluster cannot move into an existing group", () => {
  const [before, after] = [{}, { resourceGroupId: GROUP }].map((keys) => fixedValuesOf(aSpec(keys), GUID));
  assert.match(changesToFixedKeys(before, after)[0].message, /^baton:resourceGroupId is .* made without it/);
});

test("an existing identity is asked for no write to a scale set unless a pool is autoscaled", () => {
  const writes = (pool) =>
    requiredRolesOf(
      aSpec({
        identity: { controlPlaneIdentityId: identityId },
        nodePools: { apps: { vmSize: "Standard_D4ds_v5", ...pool } },
      }),
      { controlPlaneIdentity: { principalId: "masters" } },
      GROUP,
    ).some(({ principalId, action }) => principalId && action.endsWith("virtualMachineScaleSets/write"));
  assert.deepEqual([writes({ count: 1 }), writes({ minCount: 1, maxCount: 2 })], [false, true]);
});

test("one role's notActions take nothing from another role", () => {
  const contributor = { actions: ["*"], notActions: ["Microsoft.Authorization/*/Write"] };
  const grant = "Microsoft.Authorization/roleAssignments/write";
  assert.deepEqual([allows([contributor], grant), allows([contributor, { actions: [grant] }], grant)], [false, true]);
});

test("behind a proxy, files and their checksums come from the mirror, and the cluster's own ranges stay direct", () => {
  const downloads = { fileMirror: "https://mirror.example.com/k8s/", httpsProxy: "http://proxy.example.com:3128" };
  const text = workerScript(aWorkerBoot(aSpec({ downloads })));
  assert.deepEqual(
    [...new Set(text.match(/(?<=^download .*')https:\/\/[^/]+\/[^/]+/gm))],
    ["https://mirror.example.com/k8s"],
  );
  assert.match(text, /export NO_PROXY=.*203\.0\.113\.10,10\.20\.0\.0\/17,100\.96\.0\.0\/15,100\.65\.0\.0\/20/);
});
