import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { parseStack } from "../../../model/config/parse";
import { applyRules } from "../../../model/rules";
import { changesToFixedKeys, fixedValuesOf } from "../../../model/rules/fixed";
import { errorsIn } from "../../../model/util/finding";
import { aSpec, NOW, runningOf, stackKeys, withPool } from "../../support/model";

const VERSION = "baton:kubernetesVersion";
const PROFILE = "baton:nodeProfile";
const POOL_VERSION = "baton:nodePools.apps.kubernetesVersion";
const at = (kubernetesVersion, keys = {}) => ({ kubernetesVersion, ...keys });
const poolAt = (kubernetesVersion) => withPool({ kubernetesVersion });
const etcd = (version) => ({ componentVersions: { etcd: version } });
const tags = (prefix, length) => Object.fromEntries(Array.from({ length }, (_, index) => [`${prefix}${index}`, "x"]));

function rule(name, severity, cases) {
  const judge = ({ keys, running, now = NOW }) =>
    applyRules({ spec: aSpec(keys), running, now }).filter((finding) => finding.rule === name);
  const passes = (situation, input) => test(`${situation} passes`, () => assert.deepEqual(judge(input), []));
  const fails = (situation, input, path, words) =>
    test(`${situation} is reported`, () => {
      const findings = judge(input);
      assert.deepEqual(
        findings.map((finding) => [finding.severity, finding.path]),
        [[severity, path]],
      );
      assert.match(findings[0].message, words);
    });
  describe(name, () => cases(passes, fails));
}

rule("version-skew", "error", (passes, fails) => {
  const running = runningOf();
  const mixed = runningOf({}, { apiServerVersions: ["1.35.9", "1.36.1"] });
  passes("the next minor", { keys: at("1.36.0"), running });
  passes("an older patch", { keys: at("1.35.1"), running });
  passes("going on with a half-done upgrade", { keys: at("1.36.1"), running: mixed });
  fails("a skipped minor", { keys: at("1.37.2"), running }, VERSION, /runs 1\.35\.9.* Set "1\.36\.\d+" first/);
  fails("an older minor", { keys: at("1.34.12"), running }, VERSION, /cannot go back/);
  fails("reverting a half-done upgrade", { running: mixed }, VERSION, /Set "1\.36\.1"/);
  fails(
    "a second bump on a half-done upgrade",
    { keys: at("1.37.2"), running: mixed },
    VERSION,
    /Set "1\.36\.1" first/,
  );
  passes("a pool three minors behind", { keys: poolAt("1.32.0") });
  fails(
    "a pool four minors behind",
    { keys: at("1.36.6", poolAt("1.32.0")) },
    POOL_VERSION,
    /at most 3 minor versions/,
  );
  fails("a pool ahead of the control plane nodes", { keys: poolAt("1.35.10") }, POOL_VERSION, /may not be newer/);
  fails(
    "a bump that leaves running kubelets four minors behind",
    { keys: at("1.36.6"), running: runningOf(poolAt("1.32.0")) },
    VERSION,
    /pool apps still runs 1\.32\.0/,
  );
  passes("upgrading a pool that is already too far behind", { running: runningOf(poolAt("1.31.0")) });
});

rule("unknown-minor", "error", (passes, fails) => {
  passes("a patch newer than the table", { keys: at("1.35.99") });
  fails("a future minor", { keys: at("1.99.0") }, VERSION, /install a newer release/);
  fails("a pool older than the table", { keys: poolAt("1.31.0") }, POOL_VERSION, /knows only 1\.32/);
});

rule("etcd-version", "error", (passes, fails) => {
  const path = "baton:componentVersions.etcd";
  const from = (version) => runningOf(at("1.33.13", etcd(version)));
  passes("a new minor from the least patch that allows it", { keys: at("1.34.12"), running: from("3.5.32") });
  passes("a new patch from an early one", { keys: at("1.33.13"), running: from("3.5.9") });
  fails(
    "a new minor from too early a patch",
    { keys: at("1.34.12"), running: from("3.5.31") },
    path,
    /"3\.5\.32" in a separate update/,
  );
  fails("a minor that does not suit Kubernetes", { keys: etcd("3.5.36") }, path, /needs etcd 3\.6/);
});

rule("master-count", "error", (passes, fails) => {
  const five = { controlPlane: { count: 5 } };
  passes("a new count alone", { keys: five, running: runningOf() });
  passes("a cluster that never passed its control plane check", {
    keys: at("1.35.10", five),
    running: runningOf({}, { masterCount: 0 }),
  });
  fails(
    "a new count with a new version",
    { keys: at("1.35.10", five), running: runningOf() },
    "baton:controlPlane.count",
    /Set 3 until/,
  );
});

rule("floating-image", "error", (passes, fails) => {
  const gallery = "/CommunityGalleries/example/images/ubuntu";
  passes("a gallery image's version", { keys: { nodeImage: `${gallery}/versions/1.2.3` } });
  fails(
    "latest",
    { keys: { nodeImage: "Canonical:ubuntu:server:latest" } },
    "baton:nodeImage",
    /Name an exact version/,
  );
  fails(
    "a pool's gallery image without a version",
    { keys: withPool({ nodeImage: gallery }) },
    "baton:nodePools.apps.nodeImage",
    /Name an exact version/,
  );
});

rule("quorum", "error", (passes, fails) => {
  const present = (count) => ({ running: runningOf({}, { quorum: { voters: 3, present: count } }) });
  passes("one voter away", present(2));
  fails("etcd without a leader", present(0), "baton:controlPlane", /needs 2 running control plane nodes/);
});

rule("unhealthy-pool", "warning", (passes, fails) => {
  passes("a healthy pool", { running: runningOf() });
  fails(
    "a pool with two broken machines",
    { running: runningOf({}, { suspectWorkers: { apps: ["a", "b"] } }) },
    "baton:nodePools.apps",
    /\(a, b\).*deletes none/,
  );
});

rule("address-overlap", "error", (passes, fails) => {
  const pods = (podCidr) => ({ keys: { network: { podCidr } } });
  passes("a range right after the vnet", pods("10.21.0.0/16"));
  fails(
    "a range around the vnet",
    pods("10.0.0.0/8"),
    "baton:network.podCidr",
    /overlaps baton:network\.addressPrefix/,
  );
  fails("a range that Azure reserves", pods("169.254.0.0/16"), "baton:network.podCidr", /Azure reserves/);
});

rule("pool-order", "error", (passes, fails) => {
  passes("a declared pool", { keys: { poolOrder: ["apps"] } });
  fails("a repeat", { keys: { poolOrder: ["apps", "apps"] } }, "baton:poolOrder[1]", /Remove the duplicate/);
  fails("an undeclared pool", { keys: { poolOrder: ["constructor"] } }, "baton:poolOrder[0]", /Use one of: apps/);
});

rule("tag-count", "error", (passes, fails) => {
  const total = (count) => ({ keys: { tags: tags("a", 40), ...withPool({ tags: tags("b", count - 40) }) } });
  passes("a machine with 47 tags", total(47));
  fails("a machine with 48 tags, inherited ones included", total(48), "baton:nodePools.apps.tags", /48 tags/);
});

rule("end-of-life", "warning", (passes, fails) => {
  passes("a minor's last day", { keys: at("1.32.13"), now: Date.parse("2026-02-28T23:59:59Z") });
  fails("the day after", { keys: at("1.32.13"), now: Date.parse("2026-03-01T00:00:00Z") }, VERSION, /since 2026-02-28/);

  const now = Date.parse("2026-12-30");
  const current = (keys) => ({ keys: at("1.35.9", { nodeProfile: "2026-12", ...keys }), now });
  const pinned = (componentVersions) => current({ componentVersions });
  passes("the newest profile", current({}));
  fails(
    "the containerd of a file with no profile",
    current({ nodeProfile: undefined, componentVersions: { runc: "1.4.3" } }),
    PROFILE,
    /containerd 2\.2\.4, but 2\.2 has had no fixes since 2026-11-06\. Run baton bump profile, for 2\.3\.4/,
  );
  fails("the runc of a file with no profile", { keys: at("1.36.6"), now }, PROFILE, /runc 1\.3\.5/);
  fails(
    "a profile that has aged",
    { keys: at("1.37.2", { nodeProfile: "2026-12" }), now: Date.parse("2027-06-01") },
    PROFILE,
    /runc 1\.4\.3.*Install a newer release/,
  );
  fails("a pinned containerd", pinned({ containerd: "2.1.7" }), "baton:componentVersions.containerd", /2026-07-03/);
  fails(
    "a pinned cloud provider",
    pinned({ cloudProvider: "1.34.12" }),
    "baton:componentVersions.cloudProvider",
    /2026-10-27/,
  );
  fails(
    "an old Ubuntu",
    current({ nodeImage: "Canonical:0001-com-ubuntu-server-focal:20_04-lts-gen2:20.04.202505200" }),
    "baton:nodeImage",
    /Ubuntu 20\.04/,
  );
});

rule("node-profile", "warning", (passes, fails) => {
  passes("the newest", { keys: { nodeProfile: "2027-01" } });
  fails("an older one", { keys: { nodeProfile: "2026-12" } }, PROFILE, /is "2026-12", but "2027-01" has .* hardened/);
  fails("none", {}, PROFILE, /is not set.*containerd 2\.3\.4.*baton bump profile/);
});

rule("cloud-provider-version", "error", (passes, fails) => {
  const using = (cloudProvider) => ({ keys: { componentVersions: { cloudProvider } } });
  for (const version of ["1.35.0", "1.34.12"]) passes(version, using(version));
  for (const version of ["1.36.3", "1.33.15"])
    fails(version, using(version), "baton:componentVersions.cloudProvider", /Set "1\.35\.7"/);
});

rule("open-endpoint", "warning", (passes, fails) => {
  const path = "baton:apiServer.authorizedIpRanges";
  const admitting = (...authorizedIpRanges) => ({ keys: { apiServer: { authorizedIpRanges } } });
  passes("a listed range", admitting("203.0.113.0/24"));
  fails("an empty list", admitting(), path, /open to the internet/);
  fails("a list that holds everyone", admitting("203.0.113.0/24", "0.0.0.0/0"), path, /open to the internet/);
});

describe("fixed keys", () => {
  const changes = (keys, subscription = "abc") =>
    changesToFixedKeys(fixedValuesOf(aSpec(), "abc"), fixedValuesOf(aSpec(keys), subscription));

  test("a new version, and a subscription in other letter case, pass", () => {
    assert.deepEqual(changes(at("1.36.6"), "ABC"), []);
  });

  test("each changed key is refused, with its old and new value", () => {
    const network = { addressPrefix: "10.1.0.0/16", podCidr: "10.2.0.0/16", serviceCidr: "10.3.0.0/16" };
    const findings = changes({ location: "northeurope", clusterName: "other", network }, "def");
    assert.deepEqual(findings.map(({ path }) => path).sort(), [
      "azure-native:location",
      "azure-native:subscriptionId",
      "baton:clusterName",
      ...Object.keys(network).map((key) => `baton:network.${key}`),
    ]);
    assert.match(changes({ location: "northeurope" })[0].message, /"northeurope", but .* "westeurope".* Set it back/);
  });

  test("a key that was not yet fixed when the cluster was made passes", () => {
    assert.deepEqual(changesToFixedKeys({}, fixedValuesOf(aSpec(), "abc")), []);
  });
});

rule("version-skew", "error", (passes, fails) => {
  const withNode = (kubeletVersion) => runningOf({}, { oldestForeignNode: { name: "lodger", kubeletVersion } });
  passes("someone else's Node three minors behind", { keys: at("1.36.6"), running: withNode("1.33.0") });
  fails("one four behind", { keys: at("1.36.6"), running: withNode("1.32.9") }, VERSION, /Node lodger/);
});

rule("unfinished-upgrade", "error", (passes, fails) => {
  const running = runningOf({}, { upgradingFrom: "1.34.3" });
  passes("a patch on top of it", { keys: at("1.35.10"), running });
  passes("a minor after a failed patch", { keys: at("1.36.6"), running: runningOf({}, { upgradingFrom: "1.35.1" }) });
  fails("the next minor, with the pools still rolling", { keys: at("1.36.6"), running }, VERSION, /finish it first/);
});

rule("removed-setting", "error", (passes, fails) => {
  const masters = (version, apiServerArgs) => ({ keys: at(version, { controlPlane: { apiServerArgs } }) });
  const gates = { "feature-gates": "SidecarContainers=true, ElasticIndexedJob=true" };
  const kubeletConfig = { featureGates: { ElasticIndexedJob: true } };
  const path = "baton:controlPlane.apiServerArgs";
  passes("a gate in its last minor", masters("1.33.4", gates));
  fails(
    "that gate in the next",
    masters("1.34.3", gates),
    `${path}.feature-gates`,
    /ElasticIndexedJob, which Kubernetes 1\.34/,
  );
  fails("a flag", masters("1.33.4", { "cloud-provider": "external" }), `${path}.cloud-provider`, /Remove it/);
  fails(
    "a plugin",
    masters("1.33.4", { "enable-admission-plugins": "PodSecurityPolicy" }),
    `${path}.enable-admission-plugins`,
    /admission plugin/,
  );
  passes("a gate of a pool that is held back", { keys: withPool({ kubeletConfig, kubernetesVersion: "1.33.4" }) });
  fails(
    "a kubelet's gate",
    { keys: withPool({ kubeletConfig }) },
    "baton:nodePools.apps.kubeletConfig.featureGates.ElasticIndexedJob",
    /1\.35/,
  );
});

rule("private-address", "error", (passes, fails) => {
  const address = (privateIpAddress) => ({ keys: { apiServer: { access: "private", privateIpAddress } } });
  passes("the default", address(undefined));
  fails("a reserved one", address("10.20.0.3"), "baton:apiServer.privateIpAddress", /10\.20\.0\.4 to 10\.20\.127\.254/);
});

rule("addon-support", "error", (passes, fails) => {
  const addons = { flux: { chart: "oci://example.com/flux", version: "2.16.0", kubernetesVersions: ">=1.33 <1.36" } };
  passes("a version in the range", { keys: { addons } });
  fails("one beyond it", { keys: at("1.36.0", { addons }) }, "baton:addons.flux.kubernetesVersions", /set to 1\.36\.0/);
  passes("a disabled addon", { keys: at("1.36.0", { addons: { flux: { ...addons.flux, enabled: false } } }) });
});

const waiving = (keys) => ({
  waivers: { old: { rule: "quota", target: "cores", reason: "asked", expires: "2026-01-15", ...keys } },
});

rule("waiver-expired", "warning", (passes, fails) => {
  passes("its last day", { keys: waiving() });
  fails(
    "the day after",
    { keys: waiving({ expires: "2026-01-14" }) },
    "baton:waivers.old.expires",
    /no longer applies/,
  );
});

test("no waiver is for skew or quorum, for many objects, or for ever", () => {
  for (const keys of [
    { rule: "version-skew" },
    { rule: "quorum" },
    { target: "shop/*" },
    { expires: undefined },
    { expires: "2026-02-30" },
  ]) {
    const { findings } = parseStack(stackKeys(waiving(keys)));
    assert.deepEqual(
      findings.map(({ path }) => path),
      [`baton:waivers.old.${Object.keys(keys)[0]}`],
    );
  }
});

test("a pod range too small for the machines is refused", () => {
  assert.notDeepEqual(errorsIn(applyRules({ spec: aSpec({ network: { podCidr: "100.64.0.0/22" } }), now: NOW })), []);
});

test("a vnet too small for the machines is refused", () => {
  assert.notDeepEqual(
    errorsIn(
      applyRules({ spec: aSpec({ network: { addressPrefix: "10.20.0.0/26" }, ...withPool({ count: 40 }) }), now: NOW }),
    ),
    [],
  );
});
