import assert from "node:assert/strict";
import { describe, test } from "node:test";
import fc from "fast-check";
import { clusterConfiguration } from "../../../model/boot/kubeadm";
import { installScript } from "../../../model/boot/master";
import { chartVersionOf } from "../../../model/config/addons";
import { parseStack } from "../../../model/config/parse";
import { downloadsOf } from "../../../model/impact/downloads";
import { RELEASES } from "../../../model/kubernetes/releases";
import { findingsIn } from "../../../model/report";
import { reportAsText } from "../../../model/report/text";
import { detach } from "../../../model/spec/attachments";
import { addonImagesOf } from "../../../model/spec/built-in-addons";
import { revisionsOf } from "../../../model/spec/revision";
import { changeOf, intentOf, wholeOf } from "../../../model/update/machine-changes";
import { errorsIn } from "../../../model/util/finding";
import { canonicalJson } from "../../../model/util/text";
import {
  aBudget,
  aMasterBoot,
  anUpToDateCluster,
  aPool,
  aSpec,
  BROKEN,
  check,
  filesOf,
  stackKeys,
} from "../../support/model";
import { aChange, aPodOf, found, reportOf } from "../../support/review";

const VERSIONS = RELEASES.map(({ suggestedPatch }) => suggestedPatch);
const jump = (from, to, keys = {}, before = {}) => ({
  from: { kubernetesVersion: from, ...before },
  to: { kubernetesVersion: to, upgradePath: VERSIONS, ...keys },
  purpose: "preview",
});
const errorsOf = (situation) =>
  errorsIn(findingsIn(reportOf(situation)))
    .map(({ rule, message }) => `${rule}: ${message}`)
    .join("\n");
/** For each stage: the control plane's version, etcd's, and the slots whose machines it replaces. */
const outline = (situation) =>
  aChange(situation).stages.map(({ spec: { controlPlane }, disrupts }) =>
    [
      controlPlane.kubernetesVersion,
      controlPlane.etcdVersion,
      ...new Set(disrupts.map((slot) => slot.replace(/-\d$/, ""))),
    ].join(" "),
  );

describe("several minor versions", () => {
  test("take the control plane through each, and the pools only at the end", () => {
    assert.deepEqual(outline(jump("1.34.12", "1.37.2")), [
      "1.35.9 3.6.17 master",
      "1.36.6 3.6.17 master",
      "1.37.2 3.7.1 master pool-apps",
    ]);
  });

  test("stop for a pool as late as its skew allows, and first for an etcd that is too old", () => {
    const pinned = { componentVersions: { etcd: "3.5.24" } };
    assert.deepEqual(outline(jump("1.32.13", "1.37.2", { componentVersions: {} }, pinned)), [
      "1.33.13 3.5.36 master",
      "1.34.12 3.6.17 master",
      "1.35.9 3.6.17 master pool-apps",
      "1.36.6 3.6.17 master",
      "1.37.2 3.7.1 master pool-apps",
    ]);
    assert.deepEqual(outline(jump("1.33.13", "1.34.12", { componentVersions: {} }, pinned)), [
      "1.33.13 3.5.36 master",
      "1.34.12 3.6.17 master pool-apps",
    ]);
  });

  test("roll a pool that is three behind before the control plane moves, and keep that meanwhile", () => {
    const behind = { nodePools: { apps: aPool({ kubernetesVersion: "1.32.13" }) } };
    assert.deepEqual(outline(jump("1.35.9", "1.36.6", { nodePools: { apps: aPool() } }, behind)), [
      "1.35.9 3.6.17 pool-apps",
      "1.36.6 3.6.17 master pool-apps",
    ]);
  });

  test("keep a removed pool, and a new image, for the last stage", () => {
    const keys = { nodePools: { web: aPool() }, nodeProfile: "2026-12" };
    const { stages, plan } = aChange(jump("1.35.9", "1.37.2", keys));
    assert.deepEqual(Object.keys(stages[0].spec.stage.held), ["pool-apps"]);
    assert.equal(plan.machines["pool-apps"], "apps-bbbbb");
    assert.equal(plan.spec.nodePools.web.kubernetesVersion, "1.36.6");
    assert.ok(stages[1].disrupts.includes("pool-apps"));
  });

  test("pass every rule in every stage, from any version to any later one", () => {
    const index = fc.nat(VERSIONS.length - 1);
    check(
      fc.property(index, index, fc.nat(3), fc.boolean(), (a, b, behind, hasProfile) => {
        const [from, to] = [Math.min(a, b), Math.max(a, b)];
        const before = { nodePools: { apps: aPool({ kubernetesVersion: VERSIONS[Math.max(0, from - behind)] }) } };
        const keys = { nodePools: { apps: aPool() }, ...(hasProfile && { nodeProfile: "2026-12" }) };
        const situation = jump(VERSIONS[from], VERSIONS[to], keys, before);
        assert.equal(errorsOf(situation), "");
        const { stages, destination } = aChange(situation);
        assert.equal(canonicalJson(stages.at(-1).spec), canonicalJson(destination));
        const rolls = stages.filter(({ disrupts }) => disrupts.includes("pool-apps")).length;
        assert.ok(
          rolls <=
            Math.max(1, Math.ceil((to - Math.max(0, from - behind)) / 3)) +
              Number(behind === 3 || to - from + behind > 3),
        );
      }),
      100,
    );
  });

  test("are refused without a whole path, and by a plain update", () => {
    assert.match(
      errorsOf(jump("1.34.12", "1.37.2", { upgradePath: ["1.36.6"] })),
      /^version-skew: .* Set "1\.35\.9" first\. .* \["1\.35\.9", "1\.36\.6"\]\.$/,
    );
    assert.match(errorsOf({ ...jump("1.34.12", "1.37.2"), purpose: undefined }), /^several-stages: .* 3 updates away/);
    assert.equal(errorsOf({ ...jump("1.36.6", "1.37.2"), purpose: undefined }), "");
  });

  test("are judged for every stage before the first begins", () => {
    const way = (keys, parts = {}) => errorsOf({ ...jump("1.34.12", "1.37.2", keys), ...parts });
    const addons = { mesh: { chart: "oci://example.com/mesh", version: "1.0.0", kubernetesVersions: ">=1.36" } };
    assert.match(way({ addons }), /^addon-support: On the way, at 1\.35\.9: baton:addons\.mesh/);
    const controlPlane = { controllerManagerArgs: { "concurrent-service-syncs": "2" } };
    assert.match(way({ controlPlane }), /^removed-setting: .* Kubernetes 1\.37 removed/);
    const use = { by: "client", apiVersion: "networking.k8s.io/v1beta1", resource: "ipaddresses", removedIn: "1.37" };
    assert.match(way({}, { apiUses: found(use) }), /^removed-api: .* 1\.37 no longer serves/);
    const release = { name: "shop/db", objects: [], supports: "<1.35 || >=1.36" };
    assert.match(way({}, { releases: found(release) }), /^addon-version: .* not 1\.35\.9/);
    assert.match(
      way({}, { pods: [aPodOf("web")], budgets: [aBudget("web", 1, 1, { demand: "maxUnavailable: 0" })] }),
      /^disruption-budget/,
    );
    const versions = downloadsOf(wholeOf(aChange(jump("1.34.12", "1.37.2")))).filter(
      ({ name }) => name === "Kubernetes",
    );
    assert.deepEqual([...new Set(versions.map(({ version }) => version))], ["1.35.9", "1.36.6", "1.37.2"]);
  });

  test("are shown whole", () => {
    const text = reportAsText(reportOf(jump("1.35.9", "1.37.2")));
    assert.match(text, /^Kubernetes 1\.35\.9 -> 1\.37\.2, through 1\.36\.6\. Replaces 8 machines/);
    assert.match(
      text,
      /^1 +2 +control plane +3 nodes, 1\.36\.6[^]*^2 +6 +control plane +3 nodes, 1\.37\.2[^]*^2 +8 +pool apps/m,
    );
    assert.match(text, /No return: +once the first 1\.36 API server starts, in step 2/);
  });

  test("give a built-in chart each stage's version, unless the file pins one", () => {
    const versionAt = (keys) => {
      const file = stackKeys({
        kubernetesVersion: "1.37.2",
        network: { networkPlugin: "calico" },
        addons: { calico: keys },
      });
      return chartVersionOf("calico", parseStack(file, filesOf()).addons.calico, "1.35.9");
    };
    assert.deepEqual([versionAt({}), versionAt({ version: "v3.32.0" })], ["v3.31.7", "v3.32.0"]);
  });
});

describe("emulation", () => {
  const EMULATING = { kubernetesVersion: "1.37.2", emulatedVersion: "1.36.6" };
  const PLAIN = { kubernetesVersion: "1.36.6", emulatedVersion: undefined };
  const FINISHED = { kubernetesVersion: "1.37.2", emulatedVersion: undefined };

  test("changes the control plane's three programs and kubeadm, and nothing else", () => {
    const [spec, before] = [aSpec(EMULATING), aSpec(PLAIN)];
    assert.deepEqual(outline({ from: PLAIN, to: EMULATING }), ["1.36.6 3.6.17 master"]);
    assert.deepEqual(addonImagesOf(spec), addonImagesOf(before));
    const configuration = clusterConfiguration(aMasterBoot(spec));
    assert.equal(configuration.kubernetesVersion, "v1.37.2");
    for (const { extraArgs } of [configuration.apiServer, configuration.controllerManager, configuration.scheduler])
      assert.equal(extraArgs.find(({ name }) => name === "emulated-version").value, "1.36");
    assert.match(installScript(aMasterBoot(spec)).text, /v1\.36\.6\S+\/kubelet[^]*v1\.37\.2\S+\/kubeadm/);
  });

  test("can be undone and finished, and the report says where the way back ends", () => {
    const [enter, undo, finish] = [
      [PLAIN, EMULATING],
      [EMULATING, PLAIN],
      [EMULATING, FINISHED],
    ].map(([from, to]) => reportOf({ from, to }));
    assert.deepEqual(
      [enter, undo, finish].map(({ isRefused, machines }) => [isRefused, machines.replaced]),
      [
        [false, 3],
        [false, 3],
        [false, 5],
      ],
    );
    assert.match(
      reportAsText(enter),
      /^Kubernetes 1\.36\.6 -> 1\.37\.2, emulating 1\.36\.6\.[^]*undo the edit[^]*ends when baton:emulatedVersion is removed/,
    );
    assert.match(reportAsText(undo), /^Kubernetes 1\.37\.2 -> 1\.36\.6\./);
    assert.deepEqual(
      [undo.noReturn, finish.noReturn],
      [null, "once the first 1.37 API server starts without emulation, in step 2"],
    );
  });

  test("cannot begin after the new version has served, or skip a minor version", () => {
    assert.match(
      errorsOf({ from: FINISHED, to: EMULATING }),
      /version-skew: baton:emulatedVersion is "1\.36\.6", .* Remove the key/,
    );
    const hasServed = ({ record }) => (record.newestApiServer = "1.37.2");
    assert.match(
      errorsOf({ from: EMULATING, to: PLAIN, alter: hasServed }),
      /version-skew: .* has already run on this etcd/,
    );
    assert.match(errorsOf({ from: {}, to: EMULATING }), /version-skew: baton:kubernetesVersion is "1\.37\.2"/);
    assert.deepEqual(outline({ from: {}, to: { ...EMULATING, upgradePath: ["1.36.1"] } }), [
      "1.36.6 3.6.17 master",
      "1.36.6 3.6.17 master pool-apps",
    ]);
  });

  test("refuses a flag that only the new programs lack", () => {
    const controlPlane = { controllerManagerArgs: { "concurrent-service-syncs": "2" } };
    assert.match(errorsOf({ from: PLAIN, to: { ...EMULATING, controlPlane } }), /^removed-setting: .* 1\.37 removed/);
  });
});

for (const [keys, message] of [
  [{ upgradePath: ["1.34.1", "1.34.2"] }, /baton:upgradePath .* two versions of 1\.34\. Keep one/],
  [{ upgradePath: [1.34] }, /baton:upgradePath\[0\] is 1\.34, but YAML read it as a number/],
  [{ upgradePath: "1.34.1" }, /it must be a list/],
  [{ emulatedVersion: "1.35.1" }, /can emulate only the minor version before it/],
  [{ emulatedVersion: "1.33.1" }, /can emulate only the minor version before it/],
  [
    { emulatedVersion: "1.34.1", controlPlane: { schedulerArgs: { "emulated-version": "1.34" } } },
    /Remove one of the two/,
  ],
  [{ upgradeSettings: { onFailure: "retry" } }, /stop.*rollBack/],
])
  test(`${JSON.stringify(keys)} is refused`, () =>
    assert.match(parseStack(stackKeys(keys), filesOf()).findings[0].message, message));

describe("a maintenance window", () => {
  // It is noon.
  const from = (startTime, durationInHours = 2) => ({
    maintenanceWindows: { nightly: { startTime, durationInHours } },
  });
  const [SHUT, OPEN] = [from("22:00"), from("11:00")];
  const edit = (windows, purpose, keys = { kubernetesVersion: "1.36.6" }) => ({ from: windows, to: keys, purpose });

  test("that is shut passes a preview, and refuses a plain update only if that replaces machines", () => {
    const report = reportOf(edit(SHUT, "preview"));
    assert.deepEqual([report.isRefused, report.machines.replaced], [false, 5]);
    assert.match(report.window.summary, /^nightly opens on Thursday 2026-01-15 22:00 UTC; the update should fit/);
    assert.match(errorsOf(edit(SHUT)), /^outside-window: /);
    assert.equal(errorsOf(edit(SHUT, undefined, { nodePools: { apps: aPool({ count: 1 }), web: aPool() } })), "");
    assert.match(errorsOf(edit(SHUT, undefined, { nodePools: { web: aPool() } })), /^outside-window: /);
    assert.equal(errorsOf({ ...edit(SHUT), from: undefined }), "");
  });

  test("that is open limits the plan, if it has time for the first step", () => {
    const { closesAt, slots } = aChange(edit(OPEN)).plan.window;
    assert.deepEqual([new Date(closesAt).toISOString(), slots.length], ["2026-01-15T13:00:00.000Z", 4]);
    assert.match(errorsOf(edit(from("11:00", 1.15))), /^outside-window: .* Friday/);
    assert.equal(
      errorsOf(edit(from("11:00", 1.15), undefined, { nodePools: { apps: aPool({ osDiskSizeGB: 64 }) } })),
      "",
    );
    assert.match(errorsOf(edit(from("11:00", 0.1), "preview")), /^window-too-short: .* 10 min/);
  });

  test("lets baton upgrade apply a count and a new pool at the running version, and repair as things were", () => {
    const keys = {
      kubernetesVersion: "1.36.6",
      controlPlane: { vmSize: "Standard_D8ds_v5" },
      nodePools: { apps: aPool({ count: 3 }), web: aPool() },
    };
    const alter = ({ masters }) => (masters[1].health = BROKEN);
    const { plan, controlPlane, pools } = aChange({ ...edit(SHUT, "upgrade", keys), alter });
    assert.deepEqual(
      [controlPlane, ...pools].map(({ built, leaving }) => [built, leaving.length]),
      [
        [1, 1],
        [1, 0],
        [2, 0],
      ],
    );
    assert.equal(revisionsOf(plan.spec)["master-1"], revisionsOf(aSpec())["master-1"]);
    assert.deepEqual(
      [plan.spec.nodePools.web.kubernetesVersion, addonImagesOf(plan.spec)],
      ["1.35.9", addonImagesOf(aSpec())],
    );
  });

  test("holds back the whole edit if its rest does not suit the running version", () => {
    const addons = { mesh: { chart: "oci://example.com/mesh", version: "1.0.0", kubernetesVersions: ">=1.36" } };
    assert.match(
      errorsOf(edit(SHUT, "upgrade", { kubernetesVersion: "1.36.6", addons })),
      /^outside-window: .* cannot be applied alone\. baton:addons\.mesh[^\n]*$/,
    );
  });

  test("repairs with the template hash of the files that the node was built from", () => {
    const specWith = (level, keys = {}) => {
      const files = { "audit.yaml": `{ apiVersion: audit.k8s.io/v1, kind: Policy, rules: [{ level: ${level} }] }` };
      return detach(aSpec({ ...SHUT, controlPlane: { auditPolicyFile: "audit.yaml" }, ...keys }, files), [], "salt")
        .spec;
    };
    const cluster = anUpToDateCluster(specWith("Metadata"));
    cluster.masters[0].health = BROKEN;
    const { plan } = changeOf({ ...intentOf(specWith("Request"), {}, "second"), purpose: "upgrade" }, cluster);
    assert.deepEqual(Object.keys(plan.replacements), ["master-0"]);
    assert.deepEqual(revisionsOf(plan.spec), revisionsOf(specWith("Metadata")));
  });
});
