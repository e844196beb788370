import assert from "node:assert/strict";
import { test } from "node:test";
import { clusterConfiguration } from "../../../model/boot/kubeadm";
import { kubeletConfiguration } from "../../../model/boot/kubelet";
import { importApimodel } from "../../../model/commands/import";
import { parseStack } from "../../../model/config/parse";
import { RELEASES } from "../../../model/kubernetes/releases";
import { SETTINGS_MINORS } from "../../../model/kubernetes/settings";
import { applyRules } from "../../../model/rules";
import { removedSetting } from "../../../model/rules/settings";
import { aSpec, filesOf, NOW, stackKeys, withPool } from "../../support/model";

const findingsOf = (spec) => applyRules({ spec, now: NOW }, [removedSetting]);
const said = (kubernetesVersion, keys) =>
  findingsOf(aSpec({ kubernetesVersion, ...keys }))
    .map(({ message }) => message)
    .join("\n");
const apiServer = (apiServerArgs) => ({ controlPlane: { apiServerArgs } });
const gates = (text) => apiServer({ "feature-gates": text });
const kubelet = (kubeletConfig, keys = {}) => withPool({ kubeletConfig, ...keys });

test("the table has every minor of the release table", () => {
  assert.deepEqual(
    SETTINGS_MINORS,
    RELEASES.map(({ minor }) => minor),
  );
});

test("a typing mistake is refused with the nearest name", () => {
  assert.equal(
    said("1.35.9", apiServer({ "event-tll": "4h" })),
    "baton:controlPlane.apiServerArgs.event-tll sets the kube-apiserver flag event-tll, which Kubernetes 1.35 does " +
      "not have. The component would not start. The nearest name is event-ttl. Correct it, or remove it. " +
      "(Target for a waiver: event-tll)",
  );
  assert.match(said("1.35.9", gates("memoryqos=true")), /nearest name is MemoryQoS\./);
  assert.match(said("1.35.9", apiServer({ "admission-control": "AlwaysPullImage" })), /is AlwaysPullImages\./);
  assert.match(
    said("1.35.9", kubelet({ reservedMemory: [{ numaNode: 0 }, { numaNod: 1 }] })),
    /^baton:nodePools\.apps\.kubeletConfig\.reservedMemory\[1\]\.numaNod .* would ignore it.* is reservedMemory\[\]\.numaNode\./,
  );
});

test("a flag of one program is refused for another", () => {
  assert.match(said("1.35.9", { controlPlane: { schedulerArgs: { "event-ttl": "4h" } } }), /kube-scheduler flag/);
});

test("a name that went before the oldest minor is refused", () => {
  assert.match(said("1.32.3", gates("PodPriority=true")), /PodPriority, which Kubernetes 1\.32 does not have/);
});

test("a removed name is refused with the minor that removed it", () => {
  assert.equal(said("1.34.3", gates("ComponentSLIs=true")), "");
  assert.match(said("1.35.9", gates("ComponentSLIs=true")), /which Kubernetes 1\.35 removed\. /);
  assert.match(said("1.37.2", gates("ComponentSLIs=true")), /Kubernetes 1\.35 removed, and .* is to run 1\.37/);
});

test("a name of a later minor is refused with the minor that first has it, by each pool's own version", () => {
  const fields = { userNamespaces: { idsPerPod: 65536 } };
  assert.equal(said("1.34.3", kubelet(fields)), "");
  const [refusal, ...others] = said("1.34.3", kubelet(fields, { kubernetesVersion: "1.32.3" })).split("\n");
  assert.match(refusal, /userNamespaces, which Kubernetes 1\.32 does not have.* runs 1\.33, which first has it/);
  assert.deepEqual(others, []);
  assert.match(said("1.32.99", kubelet(fields)), /If a patch after 1\.32\.\d+ has added it, waive this rule/);
});

test("a locked gate takes only its own value, unless an older version is emulated", () => {
  assert.equal(said("1.32.3", gates("SidecarContainers=false")), "");
  assert.equal(said("1.33.4", gates("SidecarContainers=true")), "");
  assert.match(said("1.33.4", gates("SidecarContainers=0")), /to false, but Kubernetes 1\.33 locks it to true/);
  assert.match(said("1.33.4", kubelet({ featureGates: { SidecarContainers: "false" } })), /locks it to true/);
  assert.equal(
    said("1.33.4", apiServer({ "feature-gates": "SidecarContainers=false", "emulated-version": "1.32" })),
    "",
  );
});

test("lists are read as the programs read them", () => {
  assert.equal(said("1.34.3", gates("kube:MemoryQoS=true, AllBeta = false,")), "");
  assert.equal(said("1.34.3", apiServer({ "enable-admission-plugins": "Priority, PodSecurity" })), "");
  assert.match(
    said("1.34.3", apiServer({ "disable-admission-plugins": "Priority, PodSecurity" })),
    /plugin " PodSecurity", .* nearest name is PodSecurity\./,
  );
});

test("hidden flags, rare fields and the keys of maps pass", () => {
  assert.equal(said("1.34.3", apiServer({ "default-watch-cache-size": "0" })), "");
  const fields = { imageServiceEndpoint: "unix:///run/images.sock", reservedMemory: [{ limits: { memory: "1Gi" } }] };
  assert.equal(said("1.34.3", kubelet({ ...fields, evictionHard: { "memory.available": "1Gi" } })), "");
});

test("a field that no minor has, or of the wrong type, is refused as the file is read", () => {
  const { findings } = parseStack(stackKeys(kubelet({ maxPod: 50, runOnce: "often" })), filesOf());
  const messages = findings.map(({ message }) => message).join("\n");
  for (const expected of [/Did you mean maxPods\?/, /runOnce .* must be a boolean/]) assert.match(messages, expected);
});

test("a waiver lets a name through", () => {
  const waivers = { patch: { rule: "removed-setting", target: "Backported", reason: "new", expires: "2026-02-01" } };
  assert.equal(said("1.35.9", { ...gates("Backported=true"), waivers }), "");
});

test("every minor has the flags and fields that Baton sets itself", () => {
  const [tenantId, clientId] = ["1", "2"].map((digit) => "00000000-0000-0000-0000-00000000000" + digit);
  const hardened = { nodeProfile: "2027-01", workloadIdentity: { enabled: true } };
  const versions = RELEASES.map(({ suggestedPatch }) => ({ kubernetesVersion: suggestedPatch }));
  for (const keys of versions.flatMap((version) => [version, { ...version, ...hardened }])) {
    const spec = aSpec({ ...keys, entraId: { tenantId, clientId } });
    const kubeadm = clusterConfiguration({ spec, apiAddress: "10.20.0.4", cloud: "public", issuerUrl: "https://a" });
    const flagsOf = ({ extraArgs }) => Object.fromEntries(extraArgs.map(({ name, value }) => [name, value]));
    const controlPlane = {
      ...spec.controlPlane,
      apiServerArgs: flagsOf(kubeadm.apiServer),
      controllerManagerArgs: flagsOf(kubeadm.controllerManager),
      schedulerArgs: flagsOf(kubeadm.scheduler),
      kubeletConfig: kubeletConfiguration(spec.network, spec.controlPlane),
    };
    assert.deepEqual(findingsOf({ ...spec, controlPlane }), []);
  }
});

test("an import keeps the gates and plugins that the new cluster's own version has", () => {
  const apiServerConfig = {
    "--feature-gates": "ElasticIndexedJob=true,AnyVolumeDataSource=false,MemoryQoS=true",
    "--enable-admission-plugins": "EventRateLimit,NamespaceExists,Initializers",
  };
  const properties = { masterProfile: { count: 3 }, orchestratorProfile: { kubernetesConfig: { apiServerConfig } } };
  const importedAt = (kubernetesVersion) =>
    importApimodel(JSON.stringify({ properties }), { location: "westeurope", kubernetesVersion, now: NOW });
  assert.match(importedAt("1.33.4").stackFile, /feature-gates: ElasticIndexedJob=true,MemoryQoS=true\n/);
  const { stackFile, leftBehind } = importedAt("1.34.3");
  assert.match(stackFile, /feature-gates: MemoryQoS=true\n/);
  assert.match(stackFile, /enable-admission-plugins: NamespaceExists\n/);
  assert.deepEqual(
    leftBehind.map(({ advice }) => /not imported: (.*?)\./.exec(advice)?.[1]),
    ["ElasticIndexedJob, AnyVolumeDataSource", "EventRateLimit, Initializers"],
  );
});
