import assert from "node:assert/strict";
import { test } from "node:test";
import { rootCertificates } from "node:tls";
import { describedSchema } from "../../../model/config/schema/reference";
import { keysOfNewCluster } from "../../../model/spec/key-rotation";
import { keepingRevisionsOf, revisionsOf, withLabelsHashed } from "../../../model/spec/revision";
import { aSpec, stackKeys, withPool } from "../../support/model";

const IDENTITY =
  "/subscriptions/00000000-0000-0000-0000-00000000000a/resourceGroups/g/providers/Microsoft.ManagedIdentity/userAssignedIdentities/one";
const [GUID, OTHER_GUID] = ["a", "b"].map((digit) => `00000000-0000-0000-0000-00000000000${digit}`);
const FILES = {
  "ca.pem": rootCertificates[0],
  "join.sh": "true",
  "audit.yaml": "{ apiVersion: audit.k8s.io/v1, kind: Policy, rules: [{ level: Metadata }] }",
};
const BASE = { entraId: { tenantId: GUID, clientId: GUID }, downloads: { httpsProxy: "http://one.example.com:3128" } };

/** Another value than the base's, by a key's last name. */
const OTHER_VALUES = {
  kubernetesVersion: "1.35.8",
  etcd: "3.6.16",
  containerd: "2.2.3",
  runc: "1.3.6",
  cniPlugins: "1.9.2",
  nodeProfile: "2026-12",
  enabled: true,
  certificateAuthority: "new",
  serviceAccountKey: "new",
  encryptionKey: "new",
  sshPublicKey: `ssh-ed25519 AAAAC3NzaC1lZDI1NTE5${"B".repeat(48)}`,
  extraNames: ["api.example.com"],
  controlPlaneIdentityId: IDENTITY,
  kubeletIdentityId: IDENTITY,
  tenantId: OTHER_GUID,
  clientId: OTHER_GUID,
  fileMirror: "https://mirror.example.com",
  emulatedVersion: "1.34.9",
  registryMirrors: { "docker.io": "https://mirror.example.com" },
  httpsProxy: "http://two.example.com:3128",
  noProxy: ["example.com"],
  trustedCaFile: "ca.pem",
  vmSize: "Standard_D8ds_v5",
  availabilityZones: ["2"],
  etcdDiskSizeGB: 512,
  auditPolicyFile: "audit.yaml",
  apiServerArgs: { v: "2" },
  controllerManagerArgs: { v: "2" },
  schedulerArgs: { v: "2" },
  kubeletConfig: { maxPods: 50 },
  scaleSetPriority: "Spot",
  osDiskType: "Ephemeral",
  enableEncryptionAtHost: true,
  preJoinScriptFile: "join.sh",
  osDiskSizeGB: 64,
  etcdArgs: { "heartbeat-interval": "200" },
  files: { "/etc/own": { content: "text" } },
  sysctls: { "vm.swappiness": 1 },
  registryCredentials: { "example.com": { username: "robot", password: "one" } },
  subnetId: IDENTITY.replace(/Microsoft.*/, "Microsoft.Network/virtualNetworks/v/subnets/s"),
  azureOverrides: { proximityPlacementGroup: { id: "/near" } },
  nodeImage: "Canonical:ubuntu-24_04-lts:server:24.04.202607010",
};

function keysThatRoll({ properties = {}, additionalProperties, "x-change": change }, path = []) {
  if (change === "rolls") return [path];
  if (path.at(-1) in OTHER_VALUES && additionalProperties?.properties) return [path];
  const inner = typeof additionalProperties === "object" ? { apps: additionalProperties } : properties;
  return Object.entries(inner).flatMap(([key, schema]) => keysThatRoll(schema, [...path, key]));
}

test("every key that the schema marks as rolling changes a template hash", () => {
  const paths = keysThatRoll(describedSchema());
  assert.ok(paths.length > 30);
  for (const path of paths) {
    const keys = structuredClone(stackKeys(BASE));
    path.slice(0, -1).reduce((outer, key) => (outer[key] ??= {}), keys)[path.at(-1)] = OTHER_VALUES[path.at(-1)];
    const spec = aSpec(keys, FILES);
    const built = { ...spec, keys: keysOfNewCluster(spec.keyRotation) };
    assert.notDeepEqual(revisionsOf(built), revisionsOf(aSpec(BASE)), path.join("."));
  }
});

test("a later node profile leaves the template hashes of the earlier ones alone", () => {
  const hashesWith = (keys) => ["master-0", "pool-apps"].map((slot) => revisionsOf(aSpec(keys))[slot]);
  assert.deepEqual([{}, { nodeProfile: "2026-12" }].map(hashesWith), [
    ["d31128bd0235", "7eccc9e4c4cc"],
    ["01bc5a858c02", "bb016c09e31d"],
  ]);
});

test("a hash that held a pool's labels is kept through any change of them, until something else changes", () => {
  const labelled = (tier, keys = {}) => aSpec(withPool({ nodeLabels: { tier }, ...keys }));
  const stored = withLabelsHashed(labelled("a"));
  const [old, plain] = [stored, aSpec()].map((spec) => revisionsOf(spec)["pool-apps"]);
  const after = (...specs) =>
    revisionsOf(specs.reduce((last, spec) => keepingRevisionsOf([last], spec), stored))["pool-apps"];
  assert.notEqual(old, plain);
  assert.deepEqual([after(labelled("b")), after(labelled("b"), aSpec(), labelled("c"))], [old, old]);
  const larger = labelled("a", { osDiskSizeGB: 200 });
  assert.deepEqual([after(larger), after(larger, labelled("a"))], [revisionsOf(larger)["pool-apps"], plain]);
});
