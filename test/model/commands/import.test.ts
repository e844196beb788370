import assert from "node:assert/strict";
import { test } from "node:test";
import fc from "fast-check";
import { parse } from "yaml";
import { checkStackFile } from "../../../model/commands/check";
import { importApimodel } from "../../../model/commands/import";
import { StackFile } from "../../../model/config/stack-file";
import { errorsIn } from "../../../model/util/finding";
import { NOW } from "../../support/model";

const TARGET = { location: "westeurope", kubernetesVersion: "1.35.9", now: NOW };
const GUID = "11111111-2222-3333-4444-555555555555";
const SUBNET = `/subscriptions/${GUID}/resourceGroups/net/providers/Microsoft.Network/virtualNetworks/v/subnets/s`;
const SECRET = "planted-secret";

const small = (pool = {}, kubernetesConfig = {}, masterProfile = {}) => ({
  properties: {
    orchestratorProfile: { kubernetesConfig },
    masterProfile: { count: 1, vmSize: "Standard_D2_v3", ...masterProfile },
    agentPoolProfiles: [{ name: "apps", count: 2, vmSize: "Standard_D2_v3", ...pool }],
  },
});

/** As aks-engine writes it back, with defaults and keys filled in. */
const GENERATED = {
  apiVersion: "vlabs",
  properties: {
    orchestratorProfile: {
      orchestratorType: "Kubernetes",
      kubernetesConfig: {
        networkPlugin: "kubenet",
        clusterSubnet: "10.244.0.0/16",
        serviceCidr: "10.0.0.0/16",
        etcdDiskSizeGB: "512",
        etcdEncryptionKey: SECRET,
        privateCluster: { enabled: true },
        apiServerConfig: {
          "--anonymous-auth": "false",
          "--tls-cert-file": "/etc/kubernetes/certs/apiserver.crt",
          "--enable-admission-plugins": "AlwaysPullImages,PodSecurityPolicy",
          "--event-ttl": "4h",
          "--some-token": SECRET,
        },
        kubeletConfig: {
          "--max-pods": "30",
          "--eviction-hard": "memory.available<750Mi",
          "--network-plugin": "kubenet",
        },
        addons: [
          {
            name: "cluster-autoscaler",
            enabled: true,
            pools: [{ name: "batch", config: { "min-nodes": "0", "max-nodes": "9" } }],
          },
          { name: "container-monitoring", enabled: true, config: { workspaceKey: SECRET } },
          { name: "tiller", enabled: false },
          { name: "metrics-server", enabled: false },
        ],
      },
    },
    masterProfile: {
      count: 3,
      vmSize: "Standard_D4s_v3",
      vnetSubnetId: SUBNET,
      firstConsecutiveStaticIP: "10.1.0.239",
    },
    agentPoolProfiles: [
      {
        name: "batch",
        count: 4,
        vmSize: "Standard_D8s_v3",
        osDiskSizeGB: 64,
        storageProfile: "Ephemeral",
        scaleSetPriority: "Spot",
        availabilityZones: ["1", "2"],
        vnetSubnetId: SUBNET,
        customNodeLabels: { Tier: "on", empty: "", "kubernetes.io/hostname": "x" },
        kubernetesConfig: {
          kubeletConfig: {
            "--max-pods": "60",
            "--register-with-taints": "spot=true:NoSchedule",
            "--feature-gates": "MemoryQoS=true,PodPriority=true",
          },
        },
      },
      { name: "win", count: 1, vmSize: "Standard_D2_v3", osType: "Windows" },
    ],
    aadProfile: { tenantID: GUID, serverAppID: GUID, adminGroupID: GUID },
    linuxProfile: { ssh: { publicKeys: [{ keyData: SECRET }] } },
    windowsProfile: { adminPassword: SECRET },
    servicePrincipalProfile: { clientId: GUID, secret: SECRET },
    certificateProfile: { caPrivateKey: SECRET, etcdPeerPrivateKeys: [SECRET] },
  },
};

function imported(model) {
  const result = importApimodel(JSON.stringify(model), TARGET);
  if (result.refusal) return result;
  const findings = checkStackFile({ file: new StackFile(result.stackFile), stackName: "new", files: {}, now: NOW });
  assert.deepEqual(errorsIn(findings), []);
  const left = result.leftBehind.map(({ path }) =>
    path.replace(/^properties\.(orchestratorProfile\.kubernetesConfig\.)?/, ""),
  );
  return { ...result, left, config: parse(result.stackFile, { version: "1.1" }).config };
}

test("a generated apimodel gives the same cluster", () => {
  const evictionHard = { "memory.available": "750Mi" };
  assert.deepEqual(imported(GENERATED).config, {
    "azure-native:location": "westeurope",
    "baton:kubernetesVersion": "1.35.9",
    "baton:nodeProfile": "2027-01",
    "baton:network": {
      networkPlugin: "kubenet",
      subnetId: SUBNET,
      podCidr: "10.244.0.0/16",
      serviceCidr: "10.0.0.0/16",
    },
    "baton:apiServer": { access: "private", privateIpAddress: "10.1.0.250" },
    "baton:entraId": { tenantId: GUID, clientId: GUID, adminGroupObjectIds: [GUID] },
    "baton:addons": { azureDisk: { enabled: true } },
    "baton:controlPlane": {
      count: 3,
      vmSize: "Standard_D4s_v3",
      availabilityZones: [],
      etcdDiskSizeGB: 512,
      kubeletConfig: { maxPods: 30, evictionHard },
      apiServerArgs: { "enable-admission-plugins": "AlwaysPullImages", "event-ttl": "4h" },
    },
    "baton:nodePools": {
      batch: {
        vmSize: "Standard_D8s_v3",
        minCount: 0,
        maxCount: 9,
        osDiskSizeGB: 64,
        osDiskType: "Ephemeral",
        scaleSetPriority: "Spot",
        availabilityZones: ["1", "2"],
        nodeLabels: { Tier: "on", empty: "" },
        nodeTaints: ["spot=true:NoSchedule"],
        kubeletConfig: { maxPods: 60, evictionHard, featureGates: { MemoryQoS: true } },
      },
    },
  });
});

test("all that it leaves behind is listed by its path, and no secret is anywhere", () => {
  const result = imported(GENERATED);
  assert.deepEqual(result.left, [
    "etcdEncryptionKey",
    ...["anonymous-auth", "tls-cert-file", "enable-admission-plugins", "some-token"].map(
      (flag) => `apiServerConfig.--${flag}`,
    ),
    "kubeletConfig.--network-plugin",
    "addons[1]",
    "masterProfile.firstConsecutiveStaticIP",
    'agentPoolProfiles[0].customNodeLabels["kubernetes.io/hostname"]',
    "agentPoolProfiles[0].kubernetesConfig.kubeletConfig.--feature-gates",
    "agentPoolProfiles[1]",
    "linuxProfile.ssh.publicKeys[0].keyData",
    ...["windowsProfile", "servicePrincipalProfile", "certificateProfile"],
  ]);
  assert.ok(!JSON.stringify(result).includes(SECRET));
});

test("keys match in any letter case, and an empty string means unset", () => {
  const shouted = JSON.parse(
    JSON.stringify(small({ osDiskSizeGB: 99, osType: "", distro: "" })).replace(/"\w+":/g, (key) => key.toUpperCase()),
  );
  const { stackFile, left } = imported(shouted);
  assert.deepEqual([stackFile, left], [imported(small({ osDiskSizeGB: 99 })).stackFile, []]);
});

test("a private cluster stays private when its subnet cannot come along", () => {
  const { config, left } = imported(small({}, { privateCluster: { enabled: true } }, { vnetSubnetId: SUBNET }));
  assert.deepEqual([config["baton:apiServer"], left], [{ access: "private" }, ["masterProfile.vnetSubnetId"]]);
});

test("a cluster too large for kubenet keeps its size", () => {
  const { config, left } = imported(small({ count: 900 }));
  assert.deepEqual(
    [config["baton:nodePools"].apps.count, config["baton:network"].networkPlugin, left],
    [900, "calico", []],
  );
});

test("it refuses only what is no apimodel, or has only Windows pools", () => {
  const refusalOf = (text, target = TARGET) => importApimodel(text, target).refusal;
  for (const text of ["", "[]", "null", '{"resources": [{}]}', '{"properties": 1}'])
    assert.equal(refusalOf(text), "not-an-apimodel");
  assert.equal(refusalOf(JSON.stringify(small({ osType: "windows" }))), "only-windows");
  assert.equal(refusalOf('{"properties": {"masterProfile": {"count": 1}}}'), undefined);
  assert.equal(refusalOf(JSON.stringify(small()), { ...TARGET, kubernetesVersion: "1.24.0" }), "wrong-target");
  assert.ok(!importApimodel(`{"secret": ${SECRET}}`, TARGET).message.includes("planted"));
});

test("a syntax error is given its line, and never quoted", () => {
  for (const [lines, message] of [
    [['{"a": [', "1,", "]}"], /at line 2\. JSON allows no comma/],
    [["{", '"a": 1,', "", "}"], /at line 2\. JSON allows no comma/],
    [["{", '"a": 1', '"b": 2}'], /at line 3\. Correct/],
    [["{", "// ours", "}"], /at line 2\. JSON allows no comment/],
    [["{", '"a": true,', '"b": "\\u00e9", "c": -1.5e3,', `"d": ${SECRET}`, "}"], /at line 4\. Correct/],
    [["{", '"a": "b', '"}'], /at line 2\. Correct/],
    [["{}", "{}"], /at line 2\. Correct/],
    [["{", '"a": {', ""], /at line 2\. It ends too early/],
  ])
    for (const lineEnd of ["\n", "\r\n"]) assert.match(importApimodel(lines.join(lineEnd), TARGET).message, message);
});

test("an apimodel for another orchestrator is refused", () => {
  for (const orchestratorType of ["DCOS", "Swarm", "SwarmMode", "OpenShift"]) {
    const model = { properties: { ...small().properties, orchestratorProfile: { orchestratorType } } };
    assert.match(importApimodel(JSON.stringify(model), TARGET).message, /orchestratorType is ".*only Kubernetes/);
  }
});

test("an apimodel far beyond any cluster is refused, and the largest cluster is imported", () => {
  const many = (count, entryOf) => Array.from({ length: count }, (_, index) => entryOf(index));
  const tags = (count) => Object.fromEntries(many(count, (index) => [`tag${index}`, "a"]));
  const withPools = (count, pool) => ({
    properties: {
      agentPoolProfiles: many(count, (index) => ({ name: `p${index}`, count: 1, vmSize: "Standard_D2_v3", ...pool })),
    },
  });
  const deep = JSON.stringify(small({ a: "HERE" })).replace('"HERE"', "[".repeat(20_000) + "]".repeat(20_000));
  for (const [model, cause] of [
    [deep, /^properties.agentPoolProfiles\[0\] is nested more than 100 levels/],
    [JSON.stringify(small({ customVMTags: tags(65_000) })), /customVMTags has 65,000 entries/],
    [JSON.stringify(small({ customNodeLabels: tags(4000) })), /far more settings .* baton:nodePools.apps.nodeLabels/],
    [JSON.stringify(withPools(101)), /has 101 pools/],
  ])
    assert.match(importApimodel(model, TARGET).message, cause);
  const { stackFile, leftBehind } = importApimodel(JSON.stringify(withPools(100, { customVMTags: tags(10) })), TARGET);
  assert.deepEqual([parse(stackFile).config["baton:nodePools"].p99.tags, leftBehind], [tags(10), []]);
});

test("whatever stands in the place of any value, what is printed passes baton check", () => {
  const placesIn = (value) =>
    typeof value === "object"
      ? Object.keys(value).flatMap((key) => [[key], ...placesIn(value[key]).map((rest) => [key, ...rest])])
      : [];
  const junk = fc.oneof(
    fc.jsonValue({ maxDepth: 2 }),
    fc.constantFrom("master-0", "9", "", "0.0.0.0/0", 2, 1e6, "__proto__"),
  );
  const property = fc.property(fc.constantFrom(...placesIn(GENERATED)), junk, (place, value) => {
    const model = structuredClone(GENERATED);
    place.slice(0, -1).reduce((outer, key) => outer[key], model)[place.at(-1)] = value;
    const { refusal } = imported(model);
    assert.ok(!refusal || /^properties(,agentPoolProfiles,0|,.*,orchestratorType)?$/.test(place.join()), refusal);
  });
  fc.assert(property, { seed: Number(process.env.SEED ?? 1), numRuns: 150 });
});
