import assert from "node:assert/strict";
import { describe, test } from "node:test";
import fc from "fast-check";
import { daemonSetFault, healthyDaemonSets } from "../../../model/cluster/daemon-set-health";
import { canRemove, holds, leaderOf, majorityOf, quorumOf } from "../../../model/cluster/etcd-quorum";
import { judgeMaster, judgeWorker, servedVersionOf, versionFault, versionsOf } from "../../../model/cluster/health";
import { STATIC_PODS } from "../../../model/kubernetes/static-pods";
import { NOT_SEEN } from "../../../model/util/seen";
import { MINUTE } from "../../../model/util/time";
import { aDaemonPod, aMachine, aMember, anEtcdStatus, aNode, aPod, aSpec, check, NOW } from "../../support/model";

const nodePods = ["kube-proxy", "cloud-node-manager"].map((name) => aDaemonPod(name));
const worker = (evidence) => ({ machine: aMachine(), node: aNode(), pods: nodePods, ...evidence });
const since = (minutes) => ({ readyChangedAt: NOW - minutes * MINUTE });

function master(evidence = {}, scheduler = {}) {
  const staticPods = STATIC_PODS.map((name) =>
    aPod({
      namespace: "kube-system",
      name: `${name}-node`,
      isMirror: true,
      controller: undefined,
      image: `registry.k8s.io/${name}:${name === "etcd" ? "3.6.17-0" : "v1.35.9"}`,
      ...(name === "kube-scheduler" && scheduler),
    }),
  );
  const pods = [...staticPods, ...nodePods, aDaemonPod("cloud-controller-manager")];
  return worker({ pods, members: [aMember("node")], apiServer: { version: "1.35.9", ready: true }, ...evidence });
}

function judgements(judge, cases) {
  for (const [situation, evidence, state, reason] of cases) {
    test(`${situation}: ${state}`, () => {
      const health = judge(evidence);
      assert.equal(health.state, state);
      if (reason) assert.match(health.reason, reason);
    });
  }
}

describe("a worker's health", () => {
  const booting = (minutes) => ({ node: undefined, machine: aMachine({ createdAt: NOW - minutes * MINUTE }) });
  judgements(
    (evidence) => judgeWorker(worker(evidence), NOW),
    [
      ["Ready, routed and with its addons", {}, "healthy"],
      [
        "cordoned by a person",
        { node: aNode({ cordoned: true, taintKeys: ["node.kubernetes.io/unschedulable"] }) },
        "healthy",
      ],
      [
        "powered off while its Node still says Ready",
        { machine: aMachine({ stopped: true }) },
        "broken",
        /powered off/,
      ],
      ["being deleted", { machine: aMachine({ provisioning: "deleting" }) }, "broken", /deleted/],
      [
        "failed before it joined",
        { machine: aMachine({ provisioning: "failed", createdAt: NOW }), node: undefined },
        "broken",
        /failed to boot/,
      ],
      ["no Node after 19 minutes", booting(19), "unhealthy", /no Node/],
      ["no Node after 20 minutes", booting(20), "broken", /no Node/],
      [
        "not Ready for 4 minutes",
        { node: aNode({ ready: "no", notReadyReason: "PLEG", ...since(4) }) },
        "unhealthy",
        /PLEG/,
      ],
      ["silent for 5 minutes", { node: aNode({ ready: "unknown", ...since(5) }) }, "broken", /not Ready/],
      ["long without a route", { node: aNode({ routed: false }) }, "unhealthy", /no route/],
      [
        "long uninitialised",
        { node: aNode({ taintKeys: ["node.cloudprovider.kubernetes.io/uninitialized"] }) },
        "unhealthy",
        /initialised/,
      ],
      [
        "Ready but still tainted",
        { node: aNode({ taintKeys: ["node.kubernetes.io/not-ready"] }) },
        "unhealthy",
        /taint/,
      ],
      ["long without kube-proxy", { pods: nodePods.slice(1) }, "unhealthy", /kube-proxy/],
    ],
  );
});

describe("a control plane node's health", () => {
  const member = (facts) => master({ members: [aMember("node", facts)] });
  judgements(
    (evidence) => judgeMaster(evidence, true, NOW),
    [
      ["serving and voting", master(), "healthy"],
      ["a scheduler down for 4 minutes", master({}, { ready: false, ...since(4) }), "unhealthy", /kube-scheduler/],
      ["a scheduler down for 5 minutes", master({}, { ready: false, ...since(5) }), "broken", /kube-scheduler/],
      ["not in etcd", master({ members: [aMember("other")] }), "broken", /not a member/],
      ["etcd that cannot be asked", master({ members: NOT_SEEN }), "unhealthy", /etcd does not answer/],
      ["a learner", member({ isLearner: true }), "unhealthy", /does not vote/],
      ["a silent member", member({ status: undefined }), "unhealthy", /does not answer/],
      ["an alarm", member({ status: anEtcdStatus({ errors: ["NOSPACE"] }) }), "unhealthy", /NOSPACE/],
      ["a silent API server", master({ apiServer: undefined }), "unhealthy", /API server/],
      ["no route", master({ node: aNode({ routed: false }) }), "unhealthy", /no route/],
    ],
  );

  test("before the node addons exist it need not be Ready, but its kubelet must report", () => {
    const judge = (ready) => judgeMaster(master({ node: aNode({ ready, routed: false }) }), false, NOW).state;
    assert.deepEqual([judge("no"), judge("unknown")], ["healthy", "broken"]);
  });

  test("what a server answers outranks the tag of its image", () => {
    const fault = (evidence) => versionFault(versionsOf(evidence), aSpec(), "master-0");
    assert.equal(fault(master()), undefined);
    assert.match(fault(master({ apiServer: { version: "1.35.8", ready: true } })), /kube-apiserver runs 1\.35\.8/);
    assert.match(fault(member({ status: anEtcdStatus({ version: "3.6.1" }) })), /etcd runs 3\.6\.1,/);
    assert.match(fault(master({}, { image: "kube-scheduler:v1.34.0" })), /kube-scheduler runs 1\.34\.0/);
  });

  test("a node emulates only if its API server says so, or cannot be asked", () => {
    const spec = aSpec({ kubernetesVersion: "1.36.6", emulatedVersion: "1.35.9" });
    const versionsWith = (apiServer) => {
      const evidence = master({ apiServer });
      const pods = evidence.pods.map((pod) => ({ ...pod, image: pod.image.replace("1.35.9", "1.36.6") }));
      return versionsOf({ ...evidence, pods });
    };
    const [emulating, ahead] = ["1.35", "1.36"].map((emulatedMinor) =>
      versionsWith({ version: "1.36.6", emulatedMinor }),
    );
    assert.deepEqual([emulating, ahead, versionsWith(undefined)].map(servedVersionOf), ["1.35.9", "1.36.6", "1.35.9"]);
    assert.equal(versionFault(emulating, spec, "master-0"), undefined);
    assert.match(versionFault(ahead, spec, "master-0"), /does not emulate 1\.35/);
    assert.match(versionFault(emulating, aSpec({ kubernetesVersion: "1.36.6" }), "master-0"), /kubelet runs 1\.35\.9/);
  });
});

describe("DaemonSets on a successor", () => {
  const required = healthyDaemonSets([aDaemonPod("logs"), aDaemonPod("sick", { ready: false }), aPod()]);

  test("only those that were healthy before must be ready", () => {
    assert.equal(daemonSetFault(required, [aDaemonPod("logs"), aDaemonPod("sick", { ready: false })], 0), undefined);
    assert.match(daemonSetFault(required, [aDaemonPod("logs", { ready: false })], MINUTE), /kube-system\/logs/);
  });

  test("one that places no pod is awaited briefly, then taken not to select the node", () => {
    assert.match(daemonSetFault(required, [], 0), /no pod/);
    assert.equal(daemonSetFault(required, [], MINUTE), undefined);
  });
});

describe("quorum", () => {
  const KINDS = {
    voting: {},
    alarmed: { status: anEtcdStatus({ errors: ["NOSPACE"] }) },
    silent: { status: undefined },
    leaderless: { status: anEtcdStatus({ errors: ["etcdserver: no leader"] }) },
    learner: { isLearner: true },
  };
  const clusters = fc.array(fc.constantFrom(...Object.keys(KINDS)), { minLength: 1, maxLength: 7 });
  const membersOf = (kinds) => kinds.map((kind, index) => aMember(`m${index}`, KINDS[kind]));
  const VOTES = { voting: 1, alarmed: 1, silent: -1, leaderless: -1, learner: 0 };
  const outvotes = (kinds) => kinds.reduce((sum, kind) => sum + VOTES[kind], 0) > 0;

  test("a majority is the fewest voters that are more than half", () => {
    assert.deepEqual([1, 2, 3, 4, 5, 6].map(majorityOf), [1, 2, 2, 3, 3, 4]);
  });

  test("it holds exactly when more voters are present than away", () => {
    check(fc.property(clusters, (kinds) => holds(quorumOf(membersOf(kinds))) === outvotes(kinds)));
  });

  test("a member may leave exactly when the others hold it by themselves", () => {
    check(
      fc.property(clusters, fc.nat(), (kinds, pick) => {
        const [members, index] = [membersOf(kinds), pick % kinds.length];
        assert.equal(canRemove(members, members[index]), outvotes(kinds.toSpliced(index, 1)));
      }),
    );
  });

  test("a member that is cut off is not asked who leads", () => {
    const cutOff = aMember("old", { status: anEtcdStatus({ leaderId: "id-old", errors: ["no leader"] }) });
    assert.equal(leaderOf([cutOff, aMember("other"), aMember("leader")]).name, "leader");
    assert.equal(leaderOf([cutOff]), undefined);
  });
});

test("an old control plane node whose mirror pod is being recreated is not broken", () => {
  const addons = ["kube-proxy", "cloud-node-manager", "cloud-controller-manager"].map((name) => aDaemonPod(name));
  const pods = STATIC_PODS.slice(0, 3).map((name) =>
    aPod({ namespace: "kube-system", name: `${name}-node`, isMirror: true }),
  );
  const evidence = {
    machine: aMachine(),
    node: aNode(),
    pods: [...pods, ...addons],
    members: [aMember("node")],
    apiServer: { version: "1.35.9", ready: true },
  };
  assert.equal(judgeMaster(evidence, true, NOW).state, "unhealthy");
});

test("a failed pod beside its ready replacement leaves a worker healthy", () => {
  const addons = ["kube-proxy", "cloud-node-manager", "cloud-controller-manager"].map((name) => aDaemonPod(name));
  const pods = [aDaemonPod("kube-proxy", { ready: false, finished: true }), ...addons];
  assert.equal(judgeWorker({ machine: aMachine(), node: aNode(), pods }, NOW).state, "healthy");
});
