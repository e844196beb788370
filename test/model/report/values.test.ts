import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { isDeepStrictEqual } from "node:util";
import fc from "fast-check";
import { describePath } from "../../../model/spec/key-paths";
import { jsonSchemaOf } from "../../../model/config/schema/fields";
import { stackSchema } from "../../../model/config/schema/stack";
import { reportAsText } from "../../../model/report/text";
import { changeRowsOf } from "../../../model/report/wording";
import { aPool, check, filesOf, stackKeys, withPool } from "../../support/model";
import { markdownOf, readEdit, reportOnEdit } from "../../support/report";

const GUID = "00000000-0000-0000-0000-00000000000";
const GROUP = `/subscriptions/${GUID}a/resourceGroups/shared`;
const rowsOf = (before, after) => changeRowsOf(reportOnEdit(before, after)).map((row) => row.join(" "));
const rowsBetween = (from, to) => rowsOf(readEdit(from), readEdit({ ...from, ...to }));

describe("drawn pairs of stack files", () => {
  // Each key takes those of these values that the schema accepts.
  const TEXTS = (n) => [
    ...[`name${n}`, `1.35.${n}`, `${n}0s`, `${n}00Mi`, `Standard_D${2 * n}ds_v5`, `${GUID}${n}`, `2027-01-0${n}`],
    ...[`10.${n}.0.0/16`, `10.20.0.1${n}`, `10.0.0.${n}:53`, `https://example.com/${n}`, `https://proxy${n}`, `${n}`],
    ...[`a=b${n}:NoSchedule`, `Canonical:ubuntu:server:24.04.${n}`, `zone${n}.example:53 {\n whoami\n}`],
    ...[`0${n}:00`, ["Monday", "Friday"][n - 1], ["Europe/Oslo", "Asia/Tokyo"][n - 1]],
    { start: "2027-01-01", end: `2027-01-0${n}` },
    `ssh-ed25519 AAAAC3NzaC1lZDI1NTE5${String(n).repeat(48)}`,
    `${GROUP}${n}`,
    `${GROUP}/providers/Microsoft.Network/virtualNetworks/v${n}`,
    `${GROUP}/providers/Microsoft.Network/virtualNetworks/v/subnets/s${n}`,
    `${GROUP}/providers/Microsoft.ManagedIdentity/userAssignedIdentities/id${n}`,
    `${GROUP}/providers/Microsoft.KeyVault/vaults/vault${n}`,
    `/providers/Microsoft.Authorization/roleDefinitions/${GUID}${n}`,
    `${GROUP}/providers/Microsoft.Storage/storageAccounts/account/blobServices/default/containers/etcd${n}`,
  ];
  const VALUES = [1, 2].flatMap((n) => [
    n,
    40 * n,
    n / 4,
    { key: `k${n}` },
    { licenseType: `${n}` },
    { platformFaultDomainCount: n },
    `064${n}`,
    ...TEXTS(n),
  ]);

  const NAMES = { files: "/etc/own", sysctls: "vm.own" };

  /** Every map has one entry, `apps` where that will do. A leaf lists the leaves without which it cannot stand. */
  function leavesOf(schema, path = [], needs = []) {
    if (schema.not) return [];
    if (schema.properties) {
      const entries = Object.entries(schema.properties);
      const required = entries.filter(([key, { type }]) => schema.required?.includes(key) && type !== "object");
      const all = [...needs, ...required.map(([key]) => [...path, key].join())];
      return entries.flatMap(([key, inner]) => leavesOf(inner, [...path, key], all));
    }
    if (typeof schema.additionalProperties === "object")
      return leavesOf(schema.additionalProperties, [...path, NAMES[path.at(-1)] ?? "apps"], needs);
    // A section may refuse a value that its key accepts, because it needs a second key.
    const isAbout = (issue) => path.every((key, depth) => key === (issue.path[depth] ?? key));
    const accepts = (value) => !stackSchema.safeParse(put(stackKeys(), path, value)).error?.issues.some(isAbout);
    const tried = schema.enum ?? (schema.type === "array" ? VALUES.map((value) => [value]) : VALUES);
    return [{ path, needs, values: tried.filter(accepts) }];
  }
  function put(keys, [first, ...rest], value) {
    return { ...keys, [first]: rest.length > 0 ? put(keys?.[first], rest, value) : value };
  }
  const leaves = new Map(leavesOf(jsonSchemaOf(stackSchema)).map((leaf) => [leaf.path.join(), leaf]));
  const valueAt = (keys, path) => path.reduce((outer, key) => outer?.[key], keys);
  const withLeaf = (keys, [{ path, needs }, value]) =>
    needs
      .map((name) => leaves.get(name))
      .reduce(
        (all, other) => (valueAt(all, other.path) === undefined ? put(all, other.path, other.values[0]) : all),
        put(keys, path, value),
      );
  const files = { read: () => "text", list: () => [] };

  /** Returns the keys that differ. */
  function assertNamed(first, second) {
    const [before, after] = [first, second].map((edits) => readEdit(edits.reduce(withLeaf, stackKeys()), files));
    const report = reportOnEdit(before, after);
    const differing = [...leaves.values()].filter(({ path }) => {
      const [old, now] = [valueAt(before.keys, path), valueAt(after.keys, path)];
      // An addon's entry is enabled unless it says otherwise.
      const isImplied = path.join() === "addons,apps,enabled" && (old ?? true) === (now ?? true);
      // An empty list is the default in an entry that comes or goes.
      const hasBoth = [before, after].every(({ keys }) => valueAt(keys, path.slice(0, -1)));
      return !isImplied && !isDeepStrictEqual(...(hasBoth ? [old, now] : [old ?? [], now ?? []]));
    });
    const [text, markdown] = [reportAsText(report), markdownOf(report)];
    for (const key of differing.map(({ path }) => describePath(path))) {
      const isNamed = (name) => name === key || name.startsWith(`${key}.`);
      assert.ok(
        report.changes.some(({ name }) => isNamed(name)),
        `${key} is not in:\n${text}`,
      );
      assert.ok(text.includes(`\n  ${key}`) && markdown.replaceAll("\\", "").includes(`\n| ${key}`), key);
    }
    return differing;
  }

  test("each key of the schema is named when it alone changes", () => {
    assert.ok(["coreDns,replicas", "kubeProxy,config,mode", "waivers,apps,reason"].every((key) => leaves.has(key)));
    for (const leaf of leaves.values()) {
      const pairs = leaf.values.flatMap((value) => [
        [[[leaf, leaf.values[0]]], [[leaf, value]]],
        [[], [[leaf, value]]],
      ]);
      const isSeen = pairs.some(([first, second]) => assertNamed(first, second).includes(leaf));
      assert.ok(isSeen, `No value here changes ${describePath(leaf.path)}. Add one to VALUES.`);
    }
  });

  test("every key that differs is named", () => {
    // The kubelet's fields outnumber all other keys, so they are drawn from a list of their own.
    const lists = [true, false].map((isOfKubelet) =>
      [...leaves.values()].filter(({ path }) => path.includes("kubeletConfig") === isOfKubelet),
    );
    const leaf = fc.oneof(
      { arbitrary: fc.constantFrom(...lists[0]), weight: 1 },
      { arbitrary: fc.constantFrom(...lists[1]), weight: 6 },
    );
    const edits = fc.array(
      leaf.chain((each) => fc.constantFrom(...each.values).map((value) => [each, value])),
      { maxLength: 12 },
    );
    check(
      fc.property(edits, edits, edits, (shared, first, second) => {
        assertNamed([...shared, ...first], [...shared, ...second]);
      }),
    );
  });
});

test("a new minor names the versions that follow from it", () => {
  const addons = { network: { networkPlugin: "calico" }, ...withPool({ count: undefined, minCount: 1, maxCount: 3 }) };
  assert.deepEqual(rowsBetween({ kubernetesVersion: "1.33.4" }, { kubernetesVersion: "1.34.3" }).slice(0, 2), [
    "baton:kubernetesVersion 1.33.4 -> 1.34.3",
    "etcd 3.5.36 -> 3.6.17",
  ]);
  assert.match(
    rowsBetween(addons, { kubernetesVersion: "1.36.6" }).join("\n"),
    /calico chart v3\.31\.7 -> v3\.32\.1\nautoscaler 1\.35\S+ -> 1\.36[^]*CoreDNS \S+ -> [^]*cloud provider 1\.35\S+ -> 1\.36/,
  );
});

test("a new profile names the runtime and the image, and whose they are if not everyone's", () => {
  const pinned = withPool({ nodeImage: "Canonical:ubuntu-24_04-lts:server:24.04.202607010" });
  assert.match(
    rowsBetween(pinned, { nodeProfile: "2026-12" }).join("\n"),
    /^containerd \S+ -> 2\.3\.4\nrunc 1\.3\.5 -> 1\.4\.3\nnode image of control plane \S+202606060 -> \S+202611170$/m,
  );
});

test("values are shown as they are typed", () => {
  assert.deepEqual(rowsBetween({}, withPool({ vmSize: "Standard_D8ds_v5", nodeTaints: ["gpu=true:NoSchedule"] })), [
    "baton:nodePools.apps.vmSize Standard_D4ds_v5 -> Standard_D8ds_v5",
    'baton:nodePools.apps.nodeTaints [] -> ["gpu=true:NoSchedule"]',
  ]);
  const chart = (values) => ({ addons: { metricsServer: { values } } });
  assert.deepEqual(rowsBetween(chart({ "a.b": 1, c: {} }), chart({ "a.b": "1" })), [
    'baton:addons.metricsServer.values["a.b"] 1 -> "1"',
    "baton:addons.metricsServer.values.c {} -> (none)",
  ]);
});

test("files and secrets are named, and neither shown nor stored", () => {
  const edit = (n, password) =>
    readEdit(
      {
        ...withPool({ preJoinScriptFile: "join.sh" }),
        upgradeSettings: { healthCheckCommand: `check HUSH-${n}` },
        addons: { shop: { manifests: "shop.yaml" }, metricsServer: { values: { password } } },
      },
      filesOf({
        "join.sh": `#!/bin/sh\necho HUSH-${n}\n`,
        "shop.yaml": `{ apiVersion: v1, kind: Secret, metadata: { name: a }, stringData: { a: HUSH-${n} } }`,
      }),
      [`check HUSH-${n}`],
    );
  // The password was in the clear, and is now marked as a secret.
  const [before, after] = [edit(1, "HUSH"), edit(2, "attachment:HUSH")];
  assert.deepEqual(rowsOf(before, after).sort(), [
    "baton:addons.metricsServer.values.password changes (not shown)",
    "baton:addons.shop.manifests the content changes",
    "baton:nodePools.apps.preJoinScriptFile the content changes",
    "baton:upgradeSettings.healthCheckCommand changes (not shown)",
  ]);
  const reports = [before, { spec: before.spec }].map((old) => reportOnEdit(old, after));
  assert.doesNotMatch(JSON.stringify([reports, after.values]), /HUSH/);
});

test("a state that holds no values, or older ones, is compared by its spec, and says what that leaves out", () => {
  const after = readEdit({
    kubernetesVersion: "1.35.10",
    tags: { team: "shop" },
    apiServer: { authorizedIpRanges: ["203.0.113.0/24"] },
    etcdBackup: { intervalInMinutes: 0 },
    nodePools: { apps: aPool({ vmSize: "Standard_D8ds_v5" }) },
  });
  for (const values of [undefined, after.values]) {
    const before = { spec: readEdit().spec, values };
    assert.deepEqual(rowsOf(before, after).sort(), rowsOf(readEdit(), after).sort());
    assert.match(reportAsText(reportOnEdit(before, after)), /^Not compared: +baton:addons, /m);
  }
});

test("an edit outside the spec is not taken for no change, and warns if it takes something away", () => {
  const peerings = { hub: { remoteVirtualNetworkId: `${GROUP}/providers/Microsoft.Network/virtualNetworks/hub` } };
  const apiServer = { access: "private" };
  const [before, after] = [
    readEdit({ apiServer, network: { peerings } }),
    readEdit({ apiServer, deletionProtection: false }),
  ];
  const report = reportOnEdit(before, after);
  assert.deepEqual([report.isSettled, report.steps], [false, []]);
  assert.match(reportAsText(report), /^warning +protection-removed +baton:deletionProtection becomes false/m);
  assert.match(
    reportAsText(report),
    /^warning +peering-removed +baton:network\.peerings\.hub is removed.* locked out/m,
  );
  assert.doesNotMatch(reportAsText(reportOnEdit(after, before)), /-removed/);
});
