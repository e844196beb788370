import assert from "node:assert/strict";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { after, before, describe, it } from "node:test";
import { compiledFile } from "../../sandbox/support/paths";
import { attempt } from "../../sandbox/support/processes";
import { Scenario } from "../support/scenario";

const GROUP = "/subscriptions/11111111-2222-3333-4444-555555555555/resourceGroups/prod";

const config = {
  "baton:resourceGroupId": GROUP,
  "baton:network": {
    subnetId: `${GROUP}/providers/Microsoft.Network/virtualNetworks/v/subnets/s`,
    networkPlugin: "calico",
  },
  "baton:apiServer": { access: "private", privateIpAddress: "10.9.9.9" },
  "baton:identity": { controlPlaneIdentityId: `${GROUP}/providers/Microsoft.ManagedIdentity/userAssignedIdentities/m` },
  "baton:etcdBackup": {
    containerId: `${GROUP}/providers/Microsoft.Storage/storageAccounts/abc/blobServices/default/containers/c`,
  },
  "baton:nodePools": {
    apps: { vmSize: "Standard_D16ds_v5", minCount: 6, maxCount: 30 },
    gpu: { vmSize: "Standard_NC6", count: 8, kubernetesVersion: "1.34.12", nodeTaints: ["gpu=true:NoSchedule"] },
  },
};

describe("a rehearsal", () => {
  const scenario = new Scenario("rehearsal");
  const rehearse = (to) =>
    attempt([process.execPath, compiledFile("sandbox/main.js"), "rehearse", "Pulumi.dev.yaml", "--to", to], {
      cwd: scenario.folder,
    });
  const project = () => [readdirSync(scenario.folder), readFileSync(join(scenario.folder, "Pulumi.dev.yaml"), "utf8")];
  before(() => scenario.writeProject({ version: "1.35.9", config }));
  after(() => scenario.stop());

  it("refuses the user's real jump, though the sandbox would take other versions", async () => {
    const { exitCode, stderr } = await rehearse("1.37.2");
    assert.equal(exitCode, 1);
    assert.match(stderr, /baton check refuses the upgrade to 1\.37\.2:\nversion-skew/);
  });

  it("builds and upgrades a copy, says what it changed and cannot prove, and leaves the project as it was", async (t) => {
    const before = project();
    const { exitCode, stdout, stderr } = await rehearse("1.36.6");
    t.diagnostic(stdout);
    assert.equal(exitCode, 0, stdout + stderr);
    assert.match(stdout, /subnetId is a fake[^]*machines replaced +2 of 3[^]*Every check passed[^]*cannot prove/);
    assert.deepEqual(project(), before);
  });
});
