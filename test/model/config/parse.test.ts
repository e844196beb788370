import assert from "node:assert/strict";
import { describe, test } from "node:test";
import fc from "fast-check";
import { parseStack } from "../../../model/config/parse";
import { WITHOUT_PROFILE } from "../../../model/kubernetes/node-profiles";
import { releaseOf } from "../../../model/kubernetes/releases";
import { revisionsOf } from "../../../model/spec/revision";
import { aPool, aSpec, check, stackKeys, withPool } from "../../support/model";

const IMAGE = "Canonical:ubuntu-24_04-lts:server:24.04.202607070";
const findingsOf = (keys) => parseStack(stackKeys(keys)).findings ?? [];

describe("a valid stack file", () => {
  test("the smallest file gets three control plane nodes across zones, and pinned defaults", () => {
    const { controlPlane, network, nodePools, authorizedIpRanges } = aSpec();
    assert.equal(controlPlane.count, 3);
    assert.deepEqual(controlPlane.availabilityZones, ["1", "2", "3"]);
    assert.equal(controlPlane.etcdVersion, releaseOf("1.35.9").etcd);
    assert.deepEqual(
      [network.addressPrefix, network.podCidr, network.serviceCidr],
      ["10.20.0.0/16", "100.96.0.0/15", "100.65.0.0/20"],
    );
    assert.equal(nodePools.apps.nodeImage, WITHOUT_PROFILE.nodeImage);
    assert.equal(nodePools.apps.upgradeSettings.maxSurge, "33%");
    assert.equal(nodePools.apps.upgradeSettings.drainTimeoutInMinutes, 30);
    assert.deepEqual(authorizedIpRanges, []);
  });

  test("the nearer value wins, field by field", () => {
    const {
      controlPlane,
      nodePools: { apps },
    } = aSpec({
      nodeImage: IMAGE,
      tags: { team: "platform", site: "west" },
      upgradeSettings: { maxSurge: 2, drainTimeoutInMinutes: 5 },
      controlPlane: { nodeImage: WITHOUT_PROFILE.nodeImage },
      ...withPool({ tags: { team: "shop" }, upgradeSettings: { maxSurge: null, drainTimeoutInMinutes: 90 } }),
    });
    assert.deepEqual(apps.tags, { team: "shop", site: "west" });
    assert.deepEqual(controlPlane.tags, { team: "platform", site: "west" });
    assert.deepEqual([apps.nodeImage, controlPlane.nodeImage], [IMAGE, WITHOUT_PROFILE.nodeImage]);
    assert.equal(apps.upgradeSettings.maxSurge, 2);
    assert.equal(apps.upgradeSettings.drainTimeoutInMinutes, 90);
    assert.equal(apps.upgradeSettings.readyTimeoutInMinutes, 10);
    assert.equal(controlPlane.upgradeSettings.drainTimeoutInMinutes, 5);
  });

  test("a pool that is held back keeps the containerd of its own minor", () => {
    assert.equal(
      aSpec(withPool({ kubernetesVersion: "1.34.12" })).nodePools.apps.containerdVersion,
      releaseOf("1.34.12").containerd,
    );
  });

  test("counts typed as strings, and texts typed as numbers, mean the same", () => {
    const typed = {
      controlPlane: { count: "5" },
      tags: { cost: 4711 },
      ...withPool({ count: "7", availabilityZones: [1] }),
    };
    const exact = {
      controlPlane: { count: 5 },
      tags: { cost: "4711" },
      ...withPool({ count: 7, availabilityZones: ["1"] }),
    };
    assert.deepEqual(aSpec(typed), aSpec(exact));
  });

  test("a leading v, a region's display name and empty keys change nothing", () => {
    assert.deepEqual(
      aSpec({ kubernetesVersion: "v1.35.9", location: "West Europe", network: null, tags: null }),
      aSpec(),
    );
  });

  test("names that every object has are ordinary names for pools and tags", () => {
    const spec = aSpec({
      nodePools: { constructor: aPool() },
      tags: JSON.parse('{"__proto__": "a", "toString": "b"}'),
    });
    assert.deepEqual(Object.keys(spec.nodePools), ["constructor"]);
    assert.deepEqual(Object.entries(spec.controlPlane.tags), [
      ["__proto__", "a"],
      ["toString", "b"],
    ]);
  });
});

describe("a faulty stack file", () => {
  const POOL = "baton:nodePools.apps";
  const faults = [
    [
      "1.30 read as a number",
      { kubernetesVersion: 1.3 },
      "baton:kubernetesVersion",
      /is 1\.3, but .*number.* in quotes/,
    ],
    ["a version of two parts", { kubernetesVersion: "1.35" }, "baton:kubernetesVersion", /"1\.35", but .*three parts/],
    ["a release candidate", { kubernetesVersion: "1.36.0-rc.1" }, "baton:kubernetesVersion", /only final releases/],
    ["no location", { location: undefined }, "azure-native:location", /is not set, but .* such as westeurope/],
    ["an upper-case cluster name", { clusterName: "Prod" }, "baton:clusterName", /"Prod", but .*lower-case/],
    [
      "two control plane nodes",
      { controlPlane: { count: 2 } },
      "baton:controlPlane.count",
      /is 2, but .* Set 1, 3 or 5/,
    ],
    ["no pool", { nodePools: {} }, "baton:nodePools", /from 1 to \d+ pools/],
    ["pools as a list", { nodePools: [aPool()] }, "baton:nodePools", /must be a map/],
    [
      "a pool named like a control plane node",
      { nodePools: { "master-0": aPool() } },
      "baton:nodePools.master-0",
      /Rename it/,
    ],
    ["a pool named __proto__", { nodePools: { ["__proto__"]: aPool() } }, "baton:nodePools.__proto__", /Rename it/],
    ["half a machine", withPool({ count: 1.5 }), `${POOL}.count`, /is 1\.5, but .*whole number/],
    ["an empty count", withPool({ count: "" }), `${POOL}.count`, /whole number/],
    ["a fourth zone", withPool({ availabilityZones: ["1", "4"] }), `${POOL}.availabilityZones[1]`, /1 to 3/],
    [
      "the control plane's label",
      withPool({ nodeLabels: { "node-role.kubernetes.io/control-plane": "" } }),
      `${POOL}.nodeLabels["node-role.kubernetes.io/control-plane"]`,
      /name of your own/,
    ],
    ["a taint without an effect", withPool({ nodeTaints: ["gpu=true"] }), `${POOL}.nodeTaints[0]`, /KEY=VALUE:EFFECT/],
    [
      "a repeated taint",
      withPool({ nodeTaints: ["a=1:NoSchedule", "a=2:NoSchedule"] }),
      `${POOL}.nodeTaints`,
      /Remove the duplicate/,
    ],
    [
      "a range with host bits",
      { network: { podCidr: "100.64.3.0/16" } },
      "baton:network.podCidr",
      /Set 100\.64\.0\.0\/16/,
    ],
    ["a surge of 101%", { upgradeSettings: { maxSurge: "101%" } }, "baton:upgradeSettings.maxSurge", /up to 100%/],
    ["one of Baton's own tags", { tags: { "Baton-Slot": "x" } }, "baton:tags.Baton-Slot", /baton-/],
    ["a misspelt key", withPool({ nodeLabel: {} }), `${POOL}.nodeLabel`, /Did you mean nodeLabels\?/],
    ["a key in the wrong case", { POOLORDER: [] }, "baton:POOLORDER", /Did you mean poolOrder\?/],
    ["an unknown key left empty", { zzzzzz: null }, "baton:zzzzzz", /Remove it, or use one of: .*nodePools/],
    ["a key named constructor", { constructor: 1 }, "baton:constructor", /not a key/],
    ["a key named __proto__", { ["__proto__"]: { tags: {} } }, "baton:__proto__", /not a key/],
  ];
  for (const [situation, keys, path, words] of faults) {
    test(`${situation} is refused at its key`, () => {
      const findings = findingsOf(keys);
      assert.deepEqual(
        findings.map((finding) => finding.path),
        [path],
      );
      assert.ok(findings[0].message.startsWith(`${path} `));
      assert.match(findings[0].message, words);
    });
  }

  test("every problem is listed at once, also inside a badly named pool", () => {
    const findings = findingsOf({ kubernetesVersion: 1.3, tagz: {}, netwrok: {}, nodePools: { Apps: { count: -1 } } });
    assert.deepEqual(findings.map(({ rule, path }) => `${rule} ${path}`).sort(), [
      "invalid-value baton:kubernetesVersion",
      "invalid-value baton:nodePools.Apps",
      "invalid-value baton:nodePools.Apps.count",
      "missing-key baton:nodePools.Apps.vmSize",
      "unknown-key baton:netwrok",
      "unknown-key baton:tagz",
    ]);
    const messageAt = (path) => findings.find((finding) => finding.path === path).message;
    assert.match(messageAt("baton:tagz"), /Did you mean tags\?/);
    assert.match(messageAt("baton:netwrok"), /Did you mean network\?/);
    assert.match(
      messageAt("baton:nodePools.Apps.count"),
      /is -1, but it must be a whole number .*\. Set one, such as 3\./,
    );
  });

  test("any JSON under any key gives a spec or findings, and never throws", () => {
    const under = (path, value) => path.split(".").reduceRight((inner, key) => ({ [key]: inner }), value);
    const top =
      "location clusterName kubernetesVersion componentVersions.etcd nodeImage tags network network.podCidr network.peerings network.peerings.hub.remoteVirtualNetworkId apiServer.authorizedIpRanges controlPlane controlPlane.count nodePools poolOrder upgradeSettings.maxSurge";
    const ofPool = "vmSize count availabilityZones nodeLabels nodeTaints upgradeSettings";
    const json = fc.jsonValue({ maxDepth: 2 });
    const files = fc.oneof(
      json,
      fc.tuple(fc.constantFrom(...top.split(" ")), json).map(([path, value]) => stackKeys(under(path, value))),
      fc
        .tuple(fc.constantFrom(...ofPool.split(" ")), json)
        .map(([key, value]) => stackKeys(withPool({ [key]: value }))),
    );
    check(
      fc.property(files, (keys) => {
        const { spec, findings } = parseStack(keys);
        if (spec) assert.match(revisionsOf(spec)["master-0"], /^[0-9a-f]+$/);
        else assert.ok(findings.length > 0 && findings.every(({ path, message }) => message.startsWith(path)));
      }),
      1000,
    );
  });
});

describe("which machines a change of the stack file replaces", () => {
  const MASTERS = ["master-0", "master-1", "master-2"];
  const ALL = [...MASTERS, "pool-apps"];
  const replaced = (from, to) => {
    const [before, after] = [revisionsOf(aSpec(from)), revisionsOf(aSpec(to))];
    return Object.keys(before).filter((slot) => before[slot] !== after[slot]);
  };
  const changes = [
    [{ kubernetesVersion: "1.35.10" }, ALL],
    [{ nodeImage: IMAGE }, ALL],
    [{ componentVersions: { containerd: "2.2.9" } }, ALL],
    [{ componentVersions: { etcd: "3.6.18" } }, MASTERS],
    [{ componentVersions: { runc: "1.3.6" } }, ALL],
    [{ componentVersions: { cniPlugins: "1.9.2" } }, ALL],
    [{ componentVersions: { runc: "1.3.5", cniPlugins: "1.9.1" } }, []],
    [{ componentVersions: { coreDns: "1.14.6", cloudProvider: "1.35.8" } }, []],
    [{ nodeProfile: "2026-12" }, ALL],
    [
      {
        nodeProfile: "2026-12",
        nodeImage: WITHOUT_PROFILE.nodeImage,
        componentVersions: { containerd: "2.2.4", runc: "1.3.5" },
      },
      [],
    ],
    [{ controlPlane: { vmSize: "Standard_D8ds_v5" } }, MASTERS],
    [{ controlPlane: { availabilityZones: ["1", "2"] } }, ["master-2"]],
    [{ controlPlane: { count: 5 } }, []],
    [{ tags: { team: "shop" } }, []],
    [{ upgradeSettings: { maxSurge: 5, drainTimeoutInMinutes: 1, readyTimeoutInMinutes: 1 } }, []],
    [{ apiServer: { authorizedIpRanges: ["203.0.113.0/24"] } }, []],
    [{ poolOrder: ["apps"] }, []],
    [{ nodeImage: WITHOUT_PROFILE.nodeImage.toUpperCase() }, []],
  ];
  for (const [keys, slots] of changes) {
    test(`${JSON.stringify(keys)} replaces ${slots.join(", ") || "nothing"}`, () =>
      assert.deepEqual(replaced({}, keys), slots));
  }

  const rolling = {
    vmSize: "Standard_D8ds_v5",
    kubernetesVersion: "1.34.12",
    nodeImage: IMAGE,
    availabilityZones: ["1"],
    osDiskSizeGB: 256,
  };
  for (const [key, value] of Object.entries(rolling)) {
    test(`a pool's ${key} replaces that pool alone`, () =>
      assert.deepEqual(replaced({}, withPool({ [key]: value })), ["pool-apps"]));
  }

  test("a pool's count, tags, labels, taints, timeouts and the letter case of its size replace nothing", () => {
    const keys = {
      count: 9,
      tags: { a: "b" },
      nodeLabels: { a: "b" },
      nodeTaints: ["a:NoSchedule"],
      nodeAnnotations: { a: "b" },
      upgradeSettings: { drainTimeoutInMinutes: 1 },
      vmSize: "standard_d4DS_V5",
    };
    assert.deepEqual(replaced({}, withPool(keys)), []);
  });

  test("a pool that is held back stays through a minor upgrade", () => {
    assert.deepEqual(
      replaced({}, { kubernetesVersion: "1.36.6", ...withPool({ kubernetesVersion: "1.35.9" }) }),
      MASTERS,
    );
  });

  test("the order of labels, taints and zones replaces nothing", () => {
    const one = {
      nodeLabels: { a: "1", b: "2" },
      nodeTaints: ["a:NoSchedule", "b:NoExecute"],
      availabilityZones: ["1", "2"],
    };
    const other = {
      availabilityZones: ["2", "1"],
      nodeTaints: ["b:NoExecute", "a:NoSchedule"],
      nodeLabels: { b: "2", a: "1" },
    };
    assert.deepEqual(replaced(withPool(one), withPool(other)), []);
  });
});

test("a pool's tag overrides the cluster's in any letter case", () => {
  assert.equal(
    Object.keys(aSpec({ tags: { Team: "a" }, ...withPool({ tags: { team: "b" } }) }).nodePools.apps.tags).length,
    1,
  );
});
