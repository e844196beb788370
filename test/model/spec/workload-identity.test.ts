import assert from "node:assert/strict";
import { generateKeyPairSync } from "node:crypto";
import { test } from "node:test";
import fc from "fast-check";
import { issuersOf } from "../../../model/boot/authentication";
import { issuerDocuments } from "../../../model/boot/issuer-documents";
import { clusterConfiguration } from "../../../model/boot/kubeadm";
import { othersAmong } from "../../../model/cluster/resource-group-contents";
import { editsOfPod } from "../../../model/impact/edits/static-pods";
import { findingsIn } from "../../../model/report";
import { issuerAccountNameOf, ownerOf } from "../../../model/spec/names";
import { revisionsOf } from "../../../model/spec/revision";
import { isPublicIssuer, issuerUrlOf, nextIssuerUse } from "../../../model/spec/workload-identity";
import { kidOf } from "../../../model/stored/keys";
import { mirrorPodsOf } from "../../support/edits";
import { aMasterBoot, aSpec, check } from "../../support/model";
import { aChange, reportOf } from "../../support/review";

const [ON, OFF] = [true, false].map((enabled) => ({ workloadIdentity: { enabled } }));
const ADDRESS = { subscriptionId: "a", resourceGroupName: "baton-shop", clusterName: "shop" };
const URL = issuerUrlOf({ ...ADDRESS, cloud: "public" });
const OWN = "https://kubernetes.default.svc.cluster.local";

const outline = (situation) =>
  aChange({ purpose: "preview", ...situation }).stages.map(({ spec, disrupts }) =>
    [spec.publicIssuer, ...new Set(disrupts.map((slot) => slot.replace(/-\d$/, "")))].join(" "),
  );
/** The last update had this use, and has finished or not. */
const after =
  (publicIssuer, stage = "settled") =>
  ({ record }) => {
    const { plan } = record.run;
    record.run = { ...record.run, stage, from: plan.spec, plan: { ...plan, spec: { ...plan.spec, publicIssuer } } };
  };

test("it is turned on in two rolls of the control plane, and off in one", () => {
  assert.deepEqual(outline({ to: ON }), ["trusted master", "signing master"]);
  assert.deepEqual(outline({ from: ON, to: OFF }), ["retired master"]);
  assert.deepEqual(outline({ from: null, to: ON }), ["signing"]);
  assert.deepEqual(outline({ from: ON, to: ON }), ["signing"]);
  assert.deepEqual(revisionsOf(aSpec(OFF)), revisionsOf(aSpec()));
});

test("it shares its rolls with an upgrade, and with a rotation", () => {
  assert.deepEqual(outline({ to: { ...ON, kubernetesVersion: "1.36.6" } }), [
    "trusted master pool-apps",
    "signing master",
  ]);
  assert.deepEqual(outline({ to: { ...ON, keyRotation: { serviceAccountKey: "new" } } }), [
    "trusted master",
    "signing master",
    "signing master",
  ]);
});

test("an interrupted first stage is finished before any API server signs, and may be undone", () => {
  assert.deepEqual(outline({ to: ON, alter: after("trusted", "prepared") }), ["trusted master", "signing master"]);
  assert.deepEqual(outline({ to: OFF, alter: after("trusted", "prepared") }), [""]);
  assert.deepEqual(outline({ to: OFF, alter: after("signing", "prepared") }), ["retired master"]);
});

test("whatever is edited or interrupted, every API server accepts each issuer that has signed", () => {
  const update = fc.record({ isEnabled: fc.boolean(), isFinished: fc.boolean() });
  check(
    fc.property(fc.array(update, { maxLength: 12 }), (updates) => {
      let [use, isEverywhere, serving] = [undefined, true, [undefined]];
      const signed = new Set();
      for (const { isEnabled, isFinished } of updates) {
        use = nextIssuerUse(isEnabled, use, isEverywhere);
        const issuers = [...serving, use].map((publicIssuer) => issuersOf({ controlPlane: {}, publicIssuer }, URL));
        for (const [signing] of issuers) signed.add(signing);
        assert.ok(issuers.every((accepted) => [...signed].every((issuer) => accepted.includes(issuer))));
        [isEverywhere, serving] = [isFinished, isFinished ? [use] : [...serving, use]];
      }
    }),
  );
});

test("the audience stays that of the cluster's own issuer, which the stack file may name", () => {
  const flagsOf = (apiServerArgs) => {
    const { extraArgs } = clusterConfiguration({
      ...aMasterBoot(aSpec({ ...ON, controlPlane: { apiServerArgs } })),
      issuerUrl: URL,
    }).apiServer;
    return ["service-account-issuer", "api-audiences"].map((flag) => extraArgs.find(({ name }) => name === flag).value);
  };
  assert.deepEqual(flagsOf({}), [URL, OWN]);
  assert.deepEqual(flagsOf({ "service-account-issuer": "https://own.example.com" }), [URL, "https://own.example.com"]);
  assert.deepEqual(flagsOf({ "api-audiences": "api" }), [URL, "api"]);
});

test("issuers in another order, or a third one, are a hand edit", () => {
  const spec = aSpec(ON);
  const pod = mirrorPodsOf("master-0-bbbbb", spec).find(({ program }) => program === "kube-apiserver");
  const editsWith = (...issuers) => {
    const args = [
      ...pod.args.filter((word) => !word.includes("-issuer=")),
      ...issuers.map((url) => `--service-account-issuer=${url}`),
    ];
    return editsOfPod({ ...pod, args }, { builtFrom: spec }, spec, "").length;
  };
  assert.deepEqual(
    [editsWith(URL, OWN), editsWith(OWN, URL), editsWith(URL, OWN, "https://third.example.com")],
    [0, 1, 1],
  );
});

test("a plain update names the key and baton upgrade, and turning it off warns of federated credentials", () => {
  const said = (situation) =>
    findingsIn(reportOf(situation))
      .filter(({ path }) => path === "baton:workloadIdentity.enabled")
      .map(({ message }) => message)
      .join();
  assert.match(said({ to: ON }), /2 updates away.* baton upgrade/);
  assert.match(said({ from: ON, to: OFF }), /Delete the federated credentials/);
  const { steps } = reportOf({ to: ON, purpose: "preview" });
  assert.deepEqual(
    steps.filter(({ what }) => what === "token issuer").map(({ stage, change }) => `${stage} ${change}`),
    ["1 trust the public one", "2 use the public one"],
  );
});

test("the issuer's account is the cluster's own, and its name does not give away the private one's", () => {
  const name = issuerAccountNameOf(ADDRESS);
  assert.deepEqual(othersAmong([{ id: name, name, type: "Microsoft.Storage/storageAccounts" }], ADDRESS), []);
  assert.deepEqual([name.length, isPublicIssuer(URL), URL.includes(ownerOf(ADDRESS))], [24, true, false]);
  assert.equal(issuerUrlOf({ ...ADDRESS, cloud: "china" }), `https://${name}.blob.core.chinacloudapi.cn/issuer`);
});

test("the key set has each key of a rotation, and no private part", () => {
  const keys = [0, 1].map(() => {
    const { publicKey, privateKey } = generateKeyPairSync("rsa", { modulusLength: 2048 });
    return {
      publicKey: publicKey.export({ type: "spki", format: "pem" }),
      key: privateKey.export({ type: "pkcs8", format: "pem" }),
    };
  });
  const published = issuerDocuments(URL, keys)["openid/v1/jwks"].keys;
  assert.deepEqual(
    published.map(({ kid }) => kid),
    keys.map(kidOf),
  );
  assert.deepEqual(Object.keys(published[1]).sort(), ["alg", "e", "kid", "kty", "n", "use"]);
});
