// Has the real kubeadm write manifests and configuration from Baton's documents, and expects the rules to find no edit.
import assert from "node:assert/strict";
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { describe, test } from "node:test";
import { parse, parseAllDocuments } from "yaml";
import { readControlPlaneSettings } from "../../hooks/clients/kubernetes/inventory/control-plane";
import { clusterConfiguration, initConfiguration, PATCH_FOLDER } from "../../model/boot/kubeadm";
import { kubeletConfiguration } from "../../model/boot/kubelet";
import { controlPlaneFiles } from "../../model/boot/master";
import { editsOfConfigMap } from "../../model/impact/edits/config-maps";
import { editsOfPod } from "../../model/impact/edits/static-pods";
import { settingsOf } from "../../model/kubernetes/settings";
import { OWN_FLAGS } from "../../model/spec/reserved";
import { issuerUrlOf } from "../../model/spec/workload-identity";
import { logToStderr } from "../../sandbox/support/log";
import { run } from "../../sandbox/support/processes";
import { ensureEntry } from "../../sandbox/toolchain/cache";
import { kubernetesRecipe } from "../../sandbox/toolchain/kubernetes";
import { apiWith } from "./api";
import { aSpec } from "./model";

const MACHINE = { name: "master-0-bbbbb", address: "10.20.0.4" };
const API_ADDRESS = "203.0.113.10";
const GUID = "00000000-0000-0000-0000-00000000000a";
const ISSUER_URL = issuerUrlOf({ subscriptionId: GUID, resourceGroupName: "a", clusterName: "a", cloud: "china" });
const SYSTEM_FOLDERS = ["etc/ca-certificates", "etc/pki/ca-trust", "etc/pki/tls/certs", "usr/share/ca-certificates"];

function everyFlag(program, section) {
  const names = [...settingsOf(`${program} flag`).keys()].filter((name) => /^[a-z][a-z0-9-]*$/.test(name));
  // kubeadm itself reads the size of a node's range.
  const valueOf = (name) => (name.startsWith("node-cidr-mask-size") ? "24" : "a$b,$(c)");
  return Object.fromEntries(
    names.filter((name) => !OWN_FLAGS[section].includes(name)).map((name) => [name, valueOf(name)]),
  );
}

const SETTINGS = {
  "no settings": {},
  "an audit policy, Entra ID, a proxy, and fields that Go spells in its own way": {
    entraId: { tenantId: GUID, clientId: GUID, adminGroupObjectIds: [GUID] },
    apiServer: { extraNames: ["b.example.com", "a.example.com"] },
    controlPlane: {
      auditPolicyFile: "audit.yaml",
      apiServerArgs: { "authorization-mode": "RBAC,Node", "enable-admission-plugins": "AlwaysPullImages" },
      kubeletConfig: {
        maxPods: 50,
        syncFrequency: "90s",
        failSwapOn: false,
        evictionHard: { "memory.available": "1Gi" },
      },
    },
  },
  // Sorted by their values, these issuers would change places.
  "the hardened profile, Entra ID and workload identity": {
    nodeProfile: "2027-01",
    entraId: { tenantId: GUID, clientId: GUID },
    workloadIdentity: { enabled: true },
  },
  "every flag that a stack file can set": {
    controlPlane: {
      apiServerArgs: everyFlag("kube-apiserver", "apiServer"),
      controllerManagerArgs: everyFlag("kube-controller-manager", "controllerManager"),
      schedulerArgs: everyFlag("kube-scheduler", "scheduler"),
      etcdArgs: everyFlag("etcd", "etcd"),
    },
  },
  "flags that repeat, and a file for the pods": {
    controlPlane: {
      apiServerArgs: { "service-account-issuer": ["https://b", "https://a"], "runtime-config": ["b=true", "a$=false"] },
      schedulerArgs: { "tls-sni-cert-key": ["b,b", "a,a"] },
      files: { "/etc/kubernetes/extra/own.yaml": { content: "" } },
    },
  },
};
const FILES = { "audit.yaml": "apiVersion: audit.k8s.io/v1\nkind: Policy\nrules: [{ level: Metadata }]\n" };

/** kubeadm runs with no network, and sees only a temporary folder. */
async function writtenBy(version, spec, t) {
  const program = join(await ensureEntry(kubernetesRecipe(version), logToStderr), "kubeadm");
  const root = mkdtempSync(join(tmpdir(), "baton-kubeadm-"));
  t.after(() => rmSync(root, { recursive: true }));
  for (const folder of [PATCH_FOLDER, ...SYSTEM_FOLDERS, "usr/local/share/ca-certificates"])
    mkdirSync(join(root, folder), { recursive: true });
  const setting = { spec, apiAddress: API_ADDRESS, cloud: "china", issuerUrl: ISSUER_URL };
  for (const [path, content] of Object.entries(controlPlaneFiles(setting)))
    if (path.startsWith(PATCH_FOLDER)) writeFileSync(join(root, path), content);
  const documents = [
    initConfiguration(spec, MACHINE),
    clusterConfiguration(setting),
    kubeletConfiguration(spec.network, spec.controlPlane),
  ];
  writeFileSync(join(root, "config.yaml"), documents.map((each) => JSON.stringify(each)).join("\n---\n"));
  const kubeadm = (...args) => {
    const environment = ["env", "HTTPS_PROXY=http://127.0.0.1:1"];
    return run(["unshare", "--net", ...environment, program, ...args, "--rootfs", root]);
  };
  await kubeadm("init", "phase", "control-plane", "all", "--config", "/config.yaml");
  await kubeadm("init", "phase", "etcd", "local", "--config", "/config.yaml");
  await kubeadm("init", "phase", "kubelet-start", "--config", "/config.yaml");
  const filledIn = parseAllDocuments(await kubeadm("config", "migrate", "--old-config", "/config.yaml"));
  const manifests = join(root, "etc/kubernetes/manifests");
  return {
    pods: readdirSync(manifests).map((name) => asMirrorPod(parse(readFileSync(join(manifests, name), "utf8")))),
    "kubeadm-config": String(filledIn.find((each) => each.get("kind") === "ClusterConfiguration")),
    "kubelet-config": readFileSync(join(root, "var/lib/kubelet/config.yaml"), "utf8"),
  };
}

function asMirrorPod({ metadata, spec }) {
  const owned = (items = [], inner = {}) =>
    Object.fromEntries(items.map(({ name }) => [`k:{"name":"${name}"}`, inner]));
  const containers = owned(spec.containers, { "f:env": owned(spec.containers[0].env) });
  const fieldsV1 = { "f:spec": { "f:volumes": owned(spec.volumes), "f:containers": containers } };
  assert.equal(metadata.labels.tier, "control-plane");
  return {
    metadata: {
      ...metadata,
      name: `${metadata.name}-${MACHINE.name}`,
      managedFields: [{ manager: "kubelet", fieldsV1 }],
    },
    spec: { ...spec, nodeName: MACHINE.name },
  };
}

export function compareWithKubeadm(version) {
  describe(`Baton takes nothing that kubeadm ${version} writes for a hand edit`, () => {
    for (const [name, keys] of Object.entries(SETTINGS))
      test(`with ${name}`, async (t) => {
        const spec = aSpec({ kubernetesVersion: version, ...keys }, FILES);
        const written = await writtenBy(version, spec, t);
        const { mirrorPods } = await readControlPlaneSettings(apiWith({ pods: written.pods }));
        assert.equal(mirrorPods.length, 4);
        const targetsIn = (pod) => editsOfPod(pod, { builtFrom: spec }, spec, API_ADDRESS).map(({ target }) => target);
        for (const pod of mirrorPods) {
          assert.deepEqual(targetsIn(pod), []);
          const edited = { ...pod, args: [...pod.args, "--made-up=1"], hostPaths: [...pod.hostPaths, "/srv"] };
          assert.deepEqual(targetsIn(edited), [`${pod.program}/made-up`, `${pod.program}/volume/srv`]);
        }
        for (const configMap of ["kubeadm-config", "kubelet-config"]) {
          const edited = { name: configMap, text: `${written[configMap]}\nmadeUp: 1\n`, writers: ["kubectl-edit"] };
          assert.deepEqual(
            editsOfConfigMap(edited, [spec], spec, API_ADDRESS).map(({ target }) => target),
            [`${configMap}/madeUp`],
          );
        }
      });
  });
}
