// The failures that Baton was made for, as docs/failures.md numbers them. They share one cluster and one upgrade, which
// fails sixteen times on its way, so each test starts where the last one ended.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { after, before, describe, it } from "node:test";
import { faultsIn, readCluster } from "../../sandbox/harness/cluster-state";
import { callAzure, foundationWritesSince, hubPeeringStates } from "../../sandbox/harness/hub-vnet";
import { deployWeb, writeData } from "../../sandbox/harness/workload";
import {
  assertAddonsFollowedApiServers,
  assertRetryAfterIsHonoured,
  AUDIT_POLICY,
  blockADrain,
  BREAK_THE_JOIN,
  failADownload,
  failAnotherDownload,
} from "../support/other-tools";
import { GROUP, NEW, OLD, Scenario } from "../support/scenario";

const beforeKubelet = (command) =>
  `#!/bin/sh\nmkdir -p /etc/systemd/system/kubelet.service.d\nprintf '[Service]\\nExecStartPre=${command}\\n' >/etc/systemd/system/kubelet.service.d/sabotage.conf\n`;

describe("the failures of other tools", () => {
  const scenario = new Scenario("other-tools");
  let [failedRuns, upgradeBeganAt] = [0, 0];
  let [oldMasters, settled] = [[], {}];
  const failOnce = async () => {
    const output = await scenario.failingUp();
    await scenario.fault("clear");
    failedRuns++;
    return output;
  };
  // A failed run may leave one VM that waits to join in each later slot, and nothing else.
  const assertLeavesOnlyVmsOf = async (...slots) => {
    const waiting = (await scenario.cluster.machines()).filter(({ kubelet }) => !kubelet).map(({ name }) => name);
    const found = waiting.map((name) => name.replace(/-\w+$/, ""));
    assert.deepEqual(
      found,
      slots.filter((slot) => found.includes(slot)),
    );
    const more = ["machines", "unfit", "nics", "disks"].map((name) => [name, settled[name] + waiting.length]);
    assert.deepEqual(await scenario.countResources(), { ...settled, ...Object.fromEntries(more) });
  };
  const assertUntouched = async () => {
    const reading = await readCluster(scenario.cluster);
    const machines = reading.machines.filter(({ kubelet }) => kubelet);
    assert.deepEqual(faultsIn({ ...reading, machines }, { version: OLD, masters: 3, workers: 2 }), []);
    assert.deepEqual(reading.members, oldMasters);
    await assertLeavesOnlyVmsOf("master-1", "master-2");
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
    settled = await scenario.countResources();
    upgradeBeganAt = Date.now();
  });
  after(() => scenario.stop());

  it("1. a failed download stops the new node, names the step and the URL, and the old node keeps serving", async () => {
    await failADownload(scenario);
    failedRuns++;
    await assertUntouched();
  });

  it("2. an edited version takes effect in the very next run", async () => {
    await failAnotherDownload(scenario);
    failedRuns++;
  });

  describe("3. a new node that is not fully healthy never takes over", () => {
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

    it("its API server lacks a file, which the error and baton logs name first", async () => {
      scenario.stack.set({
        "controlPlane.upgradeSettings": { readyTimeoutInMinutes: 0.6 },
        "controlPlane.apiServerArgs": { "admission-control-config-file": "/etc/kubernetes/absent.yaml" },
      });
      const output = await failOnce();
      scenario.stack.set({ "controlPlane.upgradeSettings": undefined, "controlPlane.apiServerArgs": undefined });
      assert.match(output, /Cause +master-0-.*\n.*kube-apiserver is not healthy: .*absent\.yaml: no such file/);
      const [, machine] = /baton logs (master-0-\w+)/.exec(output);
      assert.match(await scenario.batonSays("logs", machine), /^kube-apiserver is not healthy: .*absent\.yaml/);
      await assertUntouched();
    });
  });

  it("6. runs that fail again and again leave no more than one does", async () => {
    while (failedRuns < 14) {
      await scenario.fault(["fail-boot", "fail-allocation", "quota"][failedRuns % 3]);
      await failOnce();
    }
    await scenario.fault("sabotage", { machine: "master-1", script: BREAK_THE_JOIN });
    // The larger disk keeps a VM that already waits from taking the place of the sabotaged one.
    scenario.stack.set({
      "controlPlane.osDiskSizeGB": 200,
      "nodePools.extra": { vmSize: "Standard_D2ds_v5", count: 1 },
    });
    assert.match(await failOnce(), /boot-failed: master-1 stopped/);
    await assertLeavesOnlyVmsOf("master-2");
  });

  it("10. no pool gets ahead of the control plane, also in the middle of a failed upgrade", async () => {
    const kubelets = (await scenario.cluster.machines())
      .filter(({ isMaster, kubelet }) => isMaster && kubelet)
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

  it("8. a blocked drain stops at its timeout, names pod and budget, and removes only Baton's own drain markers", async () => {
    await blockADrain(scenario);
    failedRuns++;
  });

  it("6. the seventeenth run finishes, and nothing is left of the sixteen", async () => {
    assert.equal(failedRuns, 16);
    await scenario.stack.up();
    await scenario.assertHealthy(NEW, 3, 2);
    assert.deepEqual(await scenario.countResources(), settled);
    assert.deepEqual(await scenario.stack.preview(), []);
  });

  it("5. the peering stayed Connected, and got no write at all", async () => {
    assert.deepEqual(await hubPeeringStates(scenario.sandbox), ["Connected"]);
    assert.deepEqual(await foundationWritesSince(scenario.sandbox, upgradeBeganAt), []);
  });

  it("9. no addon changed until every API server was new", async () => {
    await assertAddonsFollowedApiServers(scenario, oldMasters, upgradeBeganAt);
    const limit = await scenario.cluster.kubectl([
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

  it("4. baton replace rebuilds a control plane node and a worker that claim to be current", async () => {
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
    assert.match(await scenario.batonSays("status"), /No action is needed/);
  });

  it("11. a refused request is repeated no sooner than Retry-After says", async () => {
    await assertRetryAfterIsHonoured(scenario);
  });

  it("goes from three control plane nodes to one, keeping the first and the data", async () => {
    const [first] = await scenario.machineNames("master-");
    const isDataIntact = await writeData(scenario.cluster);
    scenario.stack.set({ "controlPlane.count": 1 });
    await scenario.stack.up();
    await scenario.assertHealthy(NEW, 1, 2);
    assert.deepEqual(await scenario.machineNames("master-"), [first]);
    assert.ok(await isDataIntact());
    assert.deepEqual(await scenario.stack.preview(), []);
  });
});
