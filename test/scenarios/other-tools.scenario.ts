// The failures that Baton was made for, as docs/failures.md numbers them. They share one cluster and one upgrade, which
// fails sixteen times on its way, so each test starts where the last one ended.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { after, before, describe, it } from "node:test";
import { callAzure, foundationWritesSince, hubPeeringStates } from "../../sandbox/harness/hub-vnet";
import { awaitDeployment, budget, deployment, deployWeb, NAMESPACE } from "../../sandbox/harness/workload";
import { GROUP, NEW, OLD, Scenario } from "../support/scenario";

const AUDIT_POLICY = `apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived]
rules:
  - level: Metadata
    users: [baton]
    verbs: [create, update, patch]
    resources: [{ group: apps }]
    namespaces: [kube-system]
`;

const beforeKubelet = (command) =>
  `#!/bin/sh\nmkdir -p /etc/systemd/system/kubelet.service.d\nprintf '[Service]\\nExecStartPre=${command}\\n' >/etc/systemd/system/kubelet.service.d/sabotage.conf\n`;

describe("the failures of other tools", () => {
  const scenario = new Scenario("other-tools");
  let [failedRuns, upgradeBeganAt] = [0, 0];
  let [oldMasters, countsAfterOneFailure] = [[], {}];
  const failOnce = async () => {
    const output = await scenario.failingUp();
    await scenario.fault("clear");
    failedRuns++;
    return output;
  };
  const assertUntouched = async () => {
    await scenario.assertHealthy(OLD, 3, 2);
    assert.deepEqual(await scenario.machineNames("master-"), oldMasters);
  };

  before(async () => {
    const program = readFileSync(join(__dirname, "../support/program-with-agent.cjs"), "utf8");
    await scenario.start({
      config: { "baton:controlPlane": { count: 3, auditPolicyFile: "./audit-policy.yaml" } },
      files: { "audit-policy.yaml": AUDIT_POLICY, "dist/index.js": program },
    });
    await scenario.build();
    await deployWeb(scenario.cluster);
    oldMasters = await scenario.machineNames("master-");
    upgradeBeganAt = Date.now();
  });
  after(() => scenario.stop());

  it("1. a failed download stops the successor, names the step and the address, and the predecessor serves on", async () => {
    scenario.stack.set({ kubernetesVersion: NEW, "componentVersions.etcd": "3.6.99" });
    const output = await failOnce();
    assert.match(output, /error: boot-failed: master-0 stopped\. The cluster is serving; this can wait\./);
    assert.match(output, /at the step "pull the control plane's images"[^]*registry\.k8s\.io\/etcd:3\.6\.99-0/);
    assert.match(output, /Go on +Mend the cause, then: pulumi up -s sandbox/);
    await assertUntouched();
    countsAfterOneFailure = await scenario.countResources();
    const [, machine] = /baton logs (master-0-\w+)/.exec(output);
    assert.match(await scenario.batonSays("logs", machine), /FAILED STEP: pull the control plane's images/);
  });

  it("2. an edited version takes effect in the very next run", async () => {
    scenario.stack.set({ componentVersions: { etcd: "3.6.17", containerd: "2.1.99" } });
    const output = await failOnce();
    assert.match(
      output,
      /at the step "download containerd"[^]*Could not download https:\S+containerd-2\.1\.99-linux-amd64\.tar\.gz/,
    );
    assert.doesNotMatch(output, /3\.6\.99/);
    scenario.stack.set({ "componentVersions.containerd": undefined });
  });

  describe("3. a successor that is not wholly healthy never takes over", () => {
    const sabotages = [
      ["its kubelet cannot start", beforeKubelet("/bin/false"), /failed to boot, at the step "kubeadm join"/],
      [
        "its CNI's file is missing",
        "#!/bin/sh\nmkdir -p /etc/cni/net.d && mount -t tmpfs -o ro none /etc/cni/net.d\n",
        /did not become healthy: its Node is not Ready \(.*cni/i,
      ],
      [
        "its audit policy lies among the static pod manifests",
        beforeKubelet("-/bin/mv /etc/kubernetes/audit/policy.json /etc/kubernetes/manifests/"),
        /failed to boot, at the step "kubeadm join"/,
      ],
    ];
    for (const [name, script, cause] of sabotages) {
      it(name, async () => {
        scenario.stack.set({
          "controlPlane.upgradeSettings": { readyTimeoutInMinutes: name.includes("CNI") ? 0.6 : 0.3 },
        });
        await scenario.fault("sabotage", { machine: "master-", script });
        assert.match(await failOnce(), cause);
        scenario.stack.set({ "controlPlane.upgradeSettings": undefined });
        await assertUntouched();
      });
    }
  });

  it("6. runs that fail again and again leave no more than one does", async () => {
    while (failedRuns < 14) {
      await scenario.fault(["fail-boot", "fail-allocation", "quota"][failedRuns % 3]);
      await failOnce();
    }
    await scenario.fault("fail-boot", { machine: "master-1" });
    scenario.stack.set({ "nodePools.extra": { vmSize: "Standard_D2ds_v5", count: 1 } });
    assert.match(await failOnce(), /boot-failed: master-1 stopped/);
    assert.deepEqual(await scenario.countResources(), countsAfterOneFailure);
  });

  it("10. no pool gets ahead of the control plane, also in the middle of a failed upgrade", async () => {
    const kubelets = (await scenario.cluster.machines())
      .filter(({ isMaster }) => isMaster)
      .map(({ kubelet }) => kubelet);
    assert.deepEqual(kubelets, [NEW, OLD, OLD]);
    assert.deepEqual(
      (await scenario.resourceIds()).filter((id) => id.includes("extra-")),
      [],
    );
    scenario.stack.set({
      kubernetesVersion: OLD,
      componentVersions: undefined,
      "nodePools.extra.kubernetesVersion": NEW,
    });
    await assert.rejects(
      scenario.stack.preview(),
      /nodePools\.extra\.kubernetesVersion is "1\.34\.3".*may not be newer than the control plane/,
    );
    scenario.stack.set({ kubernetesVersion: NEW, "nodePools.extra": undefined });
  });

  it("8. a blocked drain stops at its timeout, names pod and budget, and undoes only Baton's own marks", async () => {
    const { cluster, stack } = scenario;
    const [first, second] = await scenario.machineNames("apps-");
    const onFirst = { nodeSelector: { "kubernetes.io/hostname": first }, terminationGracePeriodSeconds: 1 };
    await cluster.apply(deployment("ledger", 1, { command: ["sleep", "9999"] }, onFirst), budget("ledger", 1));
    await awaitDeployment(cluster, "ledger");
    await cluster.kubectl(["taint", "node", first, "example.com/mine=yes:PreferNoSchedule"]);
    // The preview would refuse it, but a budget can also turn strict during a roll.
    const waiver = (rule) => ({ rule, target: "shop/ledger", reason: "To reach the drain", expires: "2999-01-01" });
    stack.set({
      "nodePools.apps.upgradeSettings": { drainTimeoutInMinutes: 0.2 },
      waivers: { budget: waiver("disruption-budget"), node: waiver("nowhere-to-go") },
    });

    // Only now, since a node that is cordoned beforehand goes first.
    const { exitCode, output } = await scenario.upAndAt(/draining apps-/, () => cluster.kubectl(["cordon", second]));
    assert.notEqual(exitCode, 0);
    failedRuns++;
    assert.match(output, /error: drain-blocked: pool apps stopped\. The cluster is serving; this can wait\./);
    assert.match(
      output,
      /could not be drained in 12 s\. Pod shop\/ledger-\S+ may not leave: The disruption budget ledger needs 1 healthy pods/,
    );
    assert.match(output, /Go back +baton rollback apps -s sandbox/);
    const nodes = await cluster.list("nodes");
    const [blocked, cordoned] = [first, second].map((name) => nodes.find(({ metadata }) => metadata.name === name));
    assert.equal(blocked.spec.unschedulable, undefined);
    assert.deepEqual(
      blocked.spec.taints.map(({ key }) => key),
      ["example.com/mine"],
    );
    assert.equal(blocked.metadata.labels["node.kubernetes.io/exclude-from-external-load-balancers"], undefined);
    assert.equal(cordoned.spec.unschedulable, true);
    await cluster.kubectl(["delete", "deployment/ledger", "pdb/ledger", "-n", NAMESPACE]);
    stack.set({ "nodePools.apps.upgradeSettings": undefined, waivers: undefined });
  });

  it("6. the seventeenth run finishes, and nothing is left of the sixteen", async () => {
    assert.equal(failedRuns, 16);
    await scenario.stack.up();
    await scenario.assertHealthy(NEW, 3, 2);
    assert.deepEqual(await scenario.countResources(), countsAfterOneFailure);
    assert.deepEqual(await scenario.stack.preview(), []);
  });

  it("5. the peering stayed Connected, and got no write at all", async () => {
    assert.deepEqual(await hubPeeringStates(scenario.sandbox), ["Connected"]);
    assert.deepEqual(await foundationWritesSince(scenario.sandbox, upgradeBeganAt), []);
  });

  it("9. no addon changed until every API server was new", async () => {
    const { cluster } = scenario;
    const deletions = (await scenario.journalSince(upgradeBeganAt)).filter(
      ({ event, hostName }) => event === "deleted" && oldMasters.includes(hostName),
    );
    assert.equal(deletions.length, 3);
    const lastOldServerGoneAt = Math.max(...deletions.map(({ time }) => Date.parse(time)));
    const masters = await scenario.machineNames("master-");
    const logs = await Promise.all(
      masters.map((master) =>
        cluster.runOn(master, "#!/bin/sh\ncat /var/log/kubernetes/audit.log 2>/dev/null || true"),
      ),
    );
    const entries = logs
      .join("\n")
      .split("\n")
      .filter(Boolean)
      .map((line) => JSON.parse(line));
    const writes = entries.filter(({ requestURI }) => !requestURI.includes("dryRun"));
    assert.deepEqual(
      writes.filter(({ requestReceivedTimestamp }) => Date.parse(requestReceivedTimestamp) < lastOldServerGoneAt),
      [],
    );
    for (const kind of ["daemonsets", "deployments"]) {
      for (const { metadata } of (await cluster.list(kind)).filter(
        ({ metadata }) => metadata.namespace === "kube-system",
      )) {
        // Changed once in all, and that change is in a new master's log.
        assert.equal(metadata.generation, 2, metadata.name);
        assert.ok(
          writes.some(({ objectRef }) => objectRef.name === metadata.name),
          `No new API server logged the change to ${metadata.name}.`,
        );
      }
    }
    const limit = await cluster.kubectl([
      "get",
      "daemonset/agent",
      "-n",
      "kube-system",
      "-o",
      "jsonpath={.spec.template.spec.resources.limits.memory}",
    ]);
    assert.equal(limit, "64Mi");
  });

  it("7. a kubelet that is still old is replaced, whatever the tags and the model say", async () => {
    const { cluster, sandbox } = scenario;
    const [stale, other] = await scenario.machineNames("apps-");
    const address = `https://dl.k8s.io/release/v${OLD}/bin/linux/amd64/kubelet`;
    await cluster.runOn(
      stale,
      `#!/bin/sh\nset -e\ncurl -fsSo /tmp/kubelet ${address}\ninstall /tmp/kubelet /usr/local/bin/\nsystemctl restart kubelet`,
    );
    await cluster.kubectl([
      "wait",
      `node/${stale}`,
      `--for=jsonpath={.status.nodeInfo.kubeletVersion}=v${OLD}`,
      "--timeout=60s",
    ]);
    const set = `${GROUP}/providers/Microsoft.Compute/virtualMachineScaleSets/${stale.replace(/-\w+$/, "")}`;
    const tags = { orchestrator: `Kubernetes:${NEW}` };
    await callAzure(sandbox, "PATCH", `${set}/providers/Microsoft.Resources/tags/default`, "2021-04-01", {
      operation: "Merge",
      properties: { tags },
    });
    const { value: instances } = await callAzure(sandbox, "GET", `${set}/virtualMachines`, "2024-11-01");
    assert.deepEqual(
      instances.map(({ properties }) => properties.latestModelApplied),
      [true, true],
    );

    await scenario.stack.up();
    await scenario.assertHealthy(NEW, 3, 2);
    const workers = await scenario.machineNames("apps-");
    assert.deepEqual([workers.includes(stale), workers.includes(other)], [false, true]);
  });

  it("4. baton replace rebuilds a master and a worker that claim to be current", async () => {
    const before = await scenario.machineNames();
    const chosen = [
      before.find((name) => name.startsWith("apps-")),
      before.find((name) => name.startsWith("master-1")),
    ];
    for (const name of chosen) await scenario.batonSays("replace", name);
    const { stdout } = await scenario.stack.pulumi("preview");
    for (const name of chosen)
      assert.match(stdout, new RegExp(`This update rebuilds .*${name}.*marked for replacement`));
    const since = Date.now();
    await scenario.stack.up();
    await scenario.assertHealthy(NEW, 3, 2);
    const deleted = (await scenario.journalSince(since)).filter(({ event }) => event === "deleted");
    assert.deepEqual(deleted.map(({ hostName }) => hostName.toLowerCase()).sort(), chosen);
    assert.match(await scenario.batonSays("status"), /No action is due/);
  });

  it("11. a refused request is repeated no sooner than Retry-After says", async () => {
    await scenario.fault("errors", { status: 429, count: 4 });
    const since = Date.now();
    await scenario.stack.up();
    const requests = (await scenario.journalSince(since)).filter(({ caller }) => caller === "owner");
    const refused = requests.filter(({ status }) => status === 429);
    assert.ok(refused.length >= 4, `Only ${refused.length} requests were refused.`);
    for (const refusal of refused) {
      const again = requests
        .slice(requests.indexOf(refusal) + 1)
        .find(({ method, path }) => method === refusal.method && path === refusal.path);
      assert.ok(Date.parse(again.time) - Date.parse(refusal.time) >= 990, `${refusal.path} was asked again at once.`);
    }
  });
});
