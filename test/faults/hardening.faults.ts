// Hardened machines and workload identity: on a new cluster, and on one that moves to both.
import assert from "node:assert/strict";
import { randomUUID } from "node:crypto";
import { after, before, describe, it } from "node:test";
import { TENANT_ID } from "../../sandbox/azure/tenant";
import { AUTOMATED_CHECKS, failingChecks } from "../support/cis-benchmark";
import { anonymousStatusOf, assertHardened } from "../support/hardening";
import { NEW, OLD, Scenario, untilItPasses } from "../support/scenario";
import { upgrade } from "../support/upgrades";
import {
  assertNothingElseIsPublic,
  assertNoTokenIsRefused,
  assertPublishesKids,
  assertTokenVerifies,
  aTokenHolder,
  issuerUrlOf,
} from "../support/workload-identity";

const [APP, ADMINS, PERSON] = [randomUUID(), randomUUID(), randomUUID()];
const ENTRA_ID = { "baton:entraId": { tenantId: TENANT_ID, clientId: APP, adminGroupObjectIds: [ADMINS] } };

/** An API server fetches Entra ID's keys some seconds after it has started. */
async function assertKnowsPeople({ sandbox, cluster }) {
  const reviewOf = async (audience) => {
    const token = await sandbox.control({ kind: "token", audience, objectId: PERSON, groups: [ADMINS] });
    const review = { apiVersion: "authentication.k8s.io/v1", kind: "TokenReview", spec: { token } };
    return JSON.parse(await cluster.kubectl(["create", "-f", "-", "-o", "json"], JSON.stringify(review))).status;
  };
  await untilItPasses(async () => {
    const { username, groups } = (await reviewOf(APP)).user;
    assert.deepEqual([username, groups], [PERSON, [ADMINS, "system:authenticated"]]);
  }, 30);
  assert.ok(!(await reviewOf(randomUUID())).authenticated);
}

async function assertPublishesItsKey(scenario) {
  await assertPublishesKids(scenario, [await assertTokenVerifies(scenario)]);
  await assertNothingElseIsPublic(scenario);
}

describe("a new cluster with the hardened profile and workload identity", () => {
  const scenario = new Scenario("hardened");
  const config = {
    ...ENTRA_ID,
    "baton:nodeProfile": "2027-01",
    "baton:workloadIdentity": { enabled: true },
    "baton:deletionProtection": false,
  };
  before(async () => {
    await scenario.start({ version: NEW, workers: 1, config });
    await scenario.build();
  });
  after(() => scenario.stop());

  it("is hardened", async (t) => t.diagnostic(await assertHardened(scenario)));
  it("signs people in with Entra ID", () => assertKnowsPeople(scenario));
  it("publishes its issuer, and nothing else", () => assertPublishesItsKey(scenario));
  it("is destroyed with its issuer", async () => {
    await scenario.pulumi("passes", "destroy", "--yes", "--skip-preview");
    await scenario.assertOnlyLeft();
  });
});

describe("a cluster that moves to them", () => {
  const scenario = new Scenario("hardening");
  let token;
  before(async () => {
    await scenario.start({ workers: 1, config: { ...ENTRA_ID, "baton:nodeProfile": "2026-12" } });
    await scenario.build();
    token = await aTokenHolder(scenario);
  });
  after(() => scenario.stop());

  it("fails automated checks before, and answers anyone", async () => {
    const failing = (await failingChecks(scenario)).filter((id) => AUTOMATED_CHECKS.includes(id));
    assert.deepEqual(failing, ["1.2.15", "1.2.16", "1.2.17", "1.2.18", "1.2.19", "1.2.30", "1.3.2", "1.4.1"]);
    assert.equal(await anonymousStatusOf(scenario, "/version"), 200);
    assert.equal(await issuerUrlOf(scenario), undefined);
  });

  it("takes both from one edit, and refuses no token meanwhile", async (t) => {
    scenario.stack.set({ nodeProfile: "2027-01", workloadIdentity: { enabled: true } });
    t.diagnostic(await assertNoTokenIsRefused(scenario, token, () => upgrade(scenario, 0)));
    await scenario.assertHealthy(OLD, 1, 1);
    assert.deepEqual(await scenario.stack.preview(), []);
  });

  it("is then hardened", async (t) => t.diagnostic(await assertHardened(scenario)));
  it("knows people by the same names", () => assertKnowsPeople(scenario));
  it("publishes its issuer, and nothing else", () => assertPublishesItsKey(scenario));

  it("turns workload identity off in a minor upgrade, and refuses no token of the public issuer", async (t) => {
    const issuer = await issuerUrlOf(scenario);
    const ofIssuer = await aTokenHolder(scenario);
    scenario.stack.set({
      workloadIdentity: undefined,
      kubernetesVersion: NEW,
      "nodePools.apps.kubernetesVersion": OLD,
    });
    t.diagnostic(await assertNoTokenIsRefused(scenario, ofIssuer, () => scenario.stack.up()));
    const account = new URL(issuer).hostname.split(".")[0];
    assert.ok(!(await scenario.resourceIds()).some((id) => id.includes(account)));
    assert.equal(await issuerUrlOf(scenario), undefined);
    assert.deepEqual(await scenario.stack.preview(), []);
  });
});
