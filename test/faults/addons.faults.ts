// A cluster behind a proxy, whose pod network is the user's own addon. Each test starts where the last one ended.
import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, before, describe, it } from "node:test";
import { stringify } from "yaml";
import { SECOND_SUBSCRIPTION_ID } from "../../sandbox/azure/tenant";
import { callAzure } from "../../sandbox/harness/hub-vnet";
import { deployWeb } from "../../sandbox/harness/workload";
import { NEW, OLD, Scenario } from "../support/scenario";

const FAR_GROUP = `/subscriptions/${SECOND_SUBSCRIPTION_ID}/resourceGroups/hub`;
const FAR_HUB = `${FAR_GROUP}/providers/Microsoft.Network/virtualNetworks/far`;

// Each machine has its own copy of the range, so pods meet only on their own node. That is enough to be Ready.
const CNI_FILE = JSON.stringify({
  cniVersion: "0.3.1",
  name: "own",
  plugins: [
    { type: "bridge", isDefaultGateway: true, ipMasq: true, ipam: { type: "host-local", subnet: "100.64.0.0/24" } },
  ],
});

function cni({ app = "cni", image = "busybox" } = {}) {
  const container = {
    name: "install",
    image,
    imagePullPolicy: "IfNotPresent",
    command: ["sh", "-c", 'echo "$FILE" >/net.d/10-own.conflist; exec sleep 99999'],
    env: [{ name: "FILE", value: CNI_FILE }],
    volumeMounts: [{ name: "settings", mountPath: "/net.d" }],
  };
  const spec = {
    hostNetwork: true,
    tolerations: [{ operator: "Exists" }],
    terminationGracePeriodSeconds: 1,
    containers: [container],
    volumes: [{ name: "settings", hostPath: { path: "/etc/cni/net.d", type: "DirectoryOrCreate" } }],
  };
  return stringify({
    apiVersion: "apps/v1",
    kind: "DaemonSet",
    metadata: { name: "cni", namespace: "kube-system" },
    spec: { selector: { matchLabels: { app } }, template: { metadata: { labels: { app } }, spec } },
  });
}

const motd = (text) => `apiVersion: v1\nkind: ConfigMap\nmetadata: { name: motd }\ndata: { text: ${text} }\n`;

const config = {
  "baton:network": { networkPlugin: "none", peerings: { far: { remoteVirtualNetworkId: FAR_HUB } } },
  "baton:downloads": {
    httpsProxy: "http://proxy.example.com:3128",
    fileMirror: "https://mirror.example.com",
    registryMirrors: { "registry.k8s.io": "https://registry.example.com" },
    trustedCaFile: "./corporate.pem",
  },
  "baton:upgradeSettings": { readyTimeoutInMinutes: 0.75 },
  "baton:nodePools": {
    apps: {
      vmSize: "Standard_D4ds_v5",
      count: 2,
      scaleSetPriority: "Spot",
      osDiskType: "Ephemeral",
      enableEncryptionAtHost: true,
      preJoinScriptFile: "./harden.sh",
      upgradeSettings: { maxSurge: 0, maxUnavailable: 1 },
    },
  },
  "baton:addons": { cni: { manifests: "./cni", stage: "node" }, motd: { chart: "./motd" } },
};
const files = {
  "cni/daemon.yaml": cni(),
  "harden.sh": "#!/bin/sh\r\ntouch /etc/hardened\r\n",
  "motd/Chart.yaml": "apiVersion: v2\nname: motd\nversion: 1.0.0\n",
  "motd/templates/motd.yaml": motd("first"),
};

describe("the user's own addons", () => {
  const scenario = new Scenario("addons");
  const edit = (path, text) => writeFileSync(join(scenario.folder, path), text);
  const network = (method, id, body) => callAzure(scenario.sandbox, method, id, "2024-05-01", body);
  const farLinks = async () =>
    ((await network("GET", FAR_HUB)).properties.virtualNetworkPeerings ?? []).map(
      (link) => link.properties.peeringState,
    );
  const changesTo = async (type) =>
    (await scenario.stack.preview()).filter((step) => step.type.endsWith(type)).map(({ op }) => op);

  before(async () => {
    await scenario.start({ config, files });
    const location = "westeurope";
    await callAzure(scenario.sandbox, "PUT", FAR_GROUP, "2024-03-01", { location });
    await network("PUT", FAR_HUB, { location, properties: { addressSpace: { addressPrefixes: ["10.1.0.0/16"] } } });
    const makeCa = "req -x509 -newkey rsa:2048 -noenc -subj /CN=corporate -keyout /dev/null -out corporate.pem";
    assert.equal((await scenario.sandbox.exec(["openssl", ...makeCa.split(" ")])).exitCode, 0);
  });
  after(() => scenario.stop());

  it("builds through a proxy and mirrors, peered to a busy hub in another subscription", async () => {
    await scenario.fault("busy-hub", { count: 2 });
    await scenario.build();
    await scenario.assertHealthy(OLD, 1, 2);
    assert.deepEqual(await farLinks(), ["Connected"]);
    const asked = readFileSync(scenario.sandbox.layout.logFile, "utf8").match(/(?<=The proxy was asked for )\S+/g);
    assert.deepEqual(asked.filter((host) => /example|k8s\.io|github/.test(host)).sort(), [
      "mirror.example.com:443",
      "registry.example.com:443",
    ]);
    const [worker] = await scenario.machineNames("apps-");
    const trusted = await scenario.cluster.runOn(
      worker,
      "#!/bin/sh\ncat /etc/hardened /etc/ssl/certs/ca-certificates.crt",
    );
    assert.ok(trusted.includes(readFileSync(join(scenario.folder, "corporate.pem"), "utf8")));
  });

  it("fails the preview of invalid YAML, with its line", async () => {
    edit("cni/daemon.yaml", cni().replace("  name: cni", "\tname: cni"));
    await assert.rejects(scenario.stack.preview(), /line 4 of cni\/daemon\.yaml is not valid YAML/);
    edit("cni/daemon.yaml", cni());
  });

  it("fails the run by name when an addon does not roll out", async () => {
    edit("cni/daemon.yaml", cni({ image: "registry.k8s.io/no-such-image:1" }));
    assert.match(await scenario.failingUp(), /kube-system\/cni/);
  });

  it("shows a changed selector as a replacement, and notices an edited chart", async () => {
    edit("cni/daemon.yaml", cni({ app: "cni-2" }));
    edit("motd/templates/motd.yaml", motd("second"));
    assert.ok((await changesTo("DaemonSet")).includes("replace"));
    assert.deepEqual(await changesTo("Release"), ["update"]);
    await scenario.stack.up();
    assert.match(await scenario.cluster.kubectl(["get", "configmap/motd", "-o", "yaml"]), /text: second/);
    assert.match(await scenario.cluster.kubectl(["get", "pods", "-A", "-l", "app=cni-2"]), /(Running[^]*){3}/);
  });

  it("upgrades a Spot pool with no surge", async () => {
    const since = Date.now();
    scenario.stack.set({ kubernetesVersion: NEW });
    await scenario.stack.up();
    await scenario.assertHealthy(NEW, 1, 2);
    const events = (await scenario.journalSince(since)).filter(({ hostName }) => hostName?.startsWith("apps-"));
    assert.deepEqual(
      events.map(({ event }) => event).filter((event) => /created|deleted/.test(event)),
      ["deleted", "created", "deleted", "created"],
    );
    assert.deepEqual(await scenario.stack.preview(), []);
  });

  it("destroys, with the public load balancer that the cloud controller made", async () => {
    await deployWeb(scenario.cluster, "LoadBalancer");
    await scenario.awaitLoadBalancer();
    await scenario.batonSays("unprotect", "--yes");
    await scenario.pulumi("passes", "destroy", "--yes", "--skip-preview");
    await scenario.assertOnlyLeft();
    assert.deepEqual(await farLinks(), []);
  });
});
