import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { parse } from "yaml";
import { nodeDetails } from "../../../hooks/clients/kubernetes/inventory/workloads";
import { workerScript } from "../../../model/boot/worker";
import { nodeEdited, nodeEditLost } from "../../../model/rules/machine-edits";
import { nodeOf } from "../../../sandbox/hollow/objects";
import { EXCLUDE, ROLE, untouchedNodes } from "../../support/edits";
import { aPool, aSpec, aWorkerBoot, BROKEN, withPool } from "../../support/model";
import { aChange, FIRST, SECOND } from "../../support/review";

const MASTER = "master-0-bbbbb";
const UPGRADE = { kubernetesVersion: "1.36.6" };
const POOL = { nodeLabels: { tier: "web" }, nodeTaints: ["own=yes:NoSchedule"] };

/** `edit` changes the Nodes in `on`. Gives what each of the two rules finds. */
function judged({ from = withPool(POOL), to = UPGRADE, alter, edit, on = [FIRST] }) {
  const change = aChange({ from, to, alter });
  const nodes = untouchedNodes(change.observation).map((node) =>
    edit && (on === "all" || on.includes(node.name)) ? edit(node) : node,
  );
  const [refused, warned] = [nodeEdited, nodeEditLost].map((rule) =>
    rule.applies(change) ? rule.check(change, { workloads: { nodes } }).violations : [],
  );
  return { refused, warned };
}

const targetsOf = (situation) => Object.values(judged(situation)).map((found) => found.map(({ target }) => target));
const NOTHING = [[], []];

const unlabel = (key) => (node) => ({
  ...node,
  labels: Object.fromEntries(Object.entries(node.labels).filter(([other]) => other !== key)),
  writers: {
    ...node.writers,
    labels: node.writers.labels.map((each) => ({ ...each, keys: each.keys.filter((other) => other !== key) })),
  },
});
const label =
  (key, value, manager = "kubectl-label") =>
  (before) => {
    const node = unlabel(key)(before);
    const writers = { ...node.writers, labels: [...node.writers.labels, { manager, keys: [key] }] };
    return { ...node, labels: { ...node.labels, [key]: value }, writers };
  };
const withTaints = (node, taints, manager) => ({ ...node, taints, writers: { ...node.writers, taints: manager } });
const taint =
  (key, value, manager = "kubectl-taint") =>
  (node) =>
    withTaints(
      node,
      [...node.taints.filter((other) => other.key !== key), { key, value, effect: "NoSchedule" }],
      manager,
    );
const untaint = (node) => withTaints(node, [], undefined);

describe("a hand edit of a Node", () => {
  test("is refused by name, once for a thousand Nodes, with the line that keeps it", () => {
    const { refused } = judged({
      from: withPool({ count: 1000 }),
      edit: (node) => (ROLE in node.labels ? node : label("rack", "a")(node)),
      on: "all",
    });
    assert.deepEqual(refused, [
      {
        path: "baton:nodePools.apps.nodeLabels",
        target: "label/rack",
        message:
          'The label rack was set to "a" by hand on apps-bbbbb-0, apps-bbbbb-1, apps-bbbbb-2 and 997 more. This update ' +
          'would undo that. To keep it, put `rack: "a"` under baton:nodePools.apps.nodeLabels. That holds for the whole ' +
          "pool. To let it go, undo the edit or waive this rule.",
      },
    ]);
  });

  for (const [target, edit, step, kept] of [
    ["label/rack", label("rack", "007"), 'put `rack: "007"` under', { nodeLabels: { tier: "web", rack: "007" } }],
    ["label/tier", label("tier", "db", "kubectl-edit"), 'put `tier: "db"` under', { nodeLabels: { tier: "db" } }],
    ["label/tier", unlabel("tier"), "remove `tier` from", { nodeLabels: {} }],
    [
      "taint/gpu:NoSchedule",
      taint("gpu"),
      'put `- "gpu:NoSchedule"` under',
      { nodeTaints: [...POOL.nodeTaints, "gpu:NoSchedule"] },
    ],
    [
      "taint/own:NoSchedule",
      taint("own", "no"),
      "in place of `own=yes:NoSchedule`",
      { nodeTaints: ["own=no:NoSchedule"] },
    ],
    ["taint/own:NoSchedule", untaint, "remove `own=yes:NoSchedule` from", { nodeTaints: [] }],
  ])
    test(`passes once the file says the same: ${step}`, () => {
      assert.deepEqual(targetsOf({ edit }), [[target], []]);
      assert.ok(judged({ edit }).refused[0].message.includes(step));
      assert.deepEqual(targetsOf({ edit, to: { ...UPGRADE, ...withPool({ ...POOL, ...kept }) } }), NOTHING);
    });

  test("is offered in a line that YAML reads as it stands", () => {
    for (const key of ["007", "null", "example.com/a"]) {
      const line = /`(.*)`/.exec(judged({ edit: label(key, "true") }).refused[0].message)[1];
      assert.deepEqual(parse(line), { [key]: "true" });
    }
  });

  test("in two pools is one finding, with a line for each", () => {
    const from = { nodePools: { apps: aPool(), batch: aPool() } };
    const { refused } = judged({ from, edit: label("rack", "a"), on: [FIRST, "batch-bbbbb-0"] });
    assert.equal(refused.length, 1);
    assert.match(
      refused[0].message,
      /under baton:nodePools.apps.nodeLabels, and put .* under baton:nodePools.batch.nodeLabels/,
    );
  });

  for (const [reason, on, edit] of [
    ["it differs between machines", [FIRST, SECOND], (node) => label("rack", node.name)(node)],
    ["Kubernetes decides", [FIRST], label("node-role.kubernetes.io/master", "")],
    ["none sets the labels or taints of control plane nodes", [MASTER], label("rack", "a")],
    ["none sets the labels or taints of control plane nodes", [MASTER], untaint],
    ["none sets the labels or taints of control plane nodes", [MASTER], unlabel(EXCLUDE)],
  ])
    test(`that no key can keep says why: ${reason}`, () => {
      const { refused } = judged({ edit, on });
      assert.equal(refused.length, 1);
      assert.ok(refused[0].message.includes(`No key of the stack file can keep it: ${reason}`), refused[0].message);
    });

  test("is still found after a cordon or a drain has rewritten the list of taints", () => {
    for (const manager of ["kube-controller-manager", "unknown", "cluster-autoscaler"])
      assert.deepEqual(targetsOf({ edit: taint("gpu", "", manager) }), [["taint/gpu:NoSchedule"], []]);
  });

  test("is a warning if its writer may be a program", () => {
    assert.deepEqual(targetsOf({ edit: label("rack", "a", "rack-sync") }), [[], ["label/rack"]]);
    assert.deepEqual(targetsOf({ edit: taint("gpu", "", "gpu-operator") }), [[], ["taint/gpu:NoSchedule"]]);
  });

  test("does not block a repair, and is named in a warning", () => {
    const alter = ({ workers }) => Object.assign(workers[0], { health: BROKEN, stopped: true });
    assert.deepEqual(targetsOf({ edit: label("rack", "a"), to: {}, alter }), [[], ["label/rack"]]);
  });

  test("is refused on a working machine that is marked for replacement", () => {
    const alter = ({ record }) => (record.condemned = [FIRST]);
    assert.deepEqual(targetsOf({ edit: label("rack", "a"), to: {}, alter }), [["label/rack"], []]);
  });

  test("is not judged in a scale-out, a scale-in or the removal of a pool", () => {
    const edit = label("rack", "a");
    for (const to of [
      withPool({ ...POOL, count: 3 }),
      withPool({ ...POOL, count: 1 }),
      { nodePools: { other: aPool() } },
    ])
      assert.deepEqual(targetsOf({ edit, on: [FIRST, SECOND], to }), NOTHING);
  });
});

describe("no hand edit is found", () => {
  test("when the file changes a pool's labels and taints", () => {
    assert.deepEqual(targetsOf({ to: withPool({ nodeLabels: { zone: "a" }, nodeTaints: ["b:NoExecute"] }) }), NOTHING);
  });

  test("in what programs write", () => {
    for (const edit of [
      label("topology.disk.csi.azure.com/zone", "", "kubelet"),
      label("topology.kubernetes.io/zone", "westeurope-1", "cloud-node-manager"),
      label("beta.kubernetes.io/os", "linux", "kube-controller-manager"),
      label("example.com/has-avx", "true", "nfd-master"),
      label("nvidia.com/gpu.present", "true", "gpu-operator"),
      label(EXCLUDE, "true", "unknown"),
      taint("baton/retiring", "", "unknown"),
      taint("node.kubernetes.io/unschedulable", "", "kube-controller-manager"),
      taint("ToBeDeletedByClusterAutoscaler", "1", "cluster-autoscaler"),
      taint("DeletionCandidateOfClusterAutoscaler", "1", "cluster-autoscaler"),
      taint("node.cilium.io/agent-not-ready", "", "cilium-operator-generic"),
    ])
      assert.deepEqual(targetsOf({ edit }), NOTHING);
  });

  test("in a startup taint that was lifted", () => {
    const nodeTaints = ["node.cilium.io/agent-not-ready=true:NoExecute", "example.com/startup:NoSchedule"];
    assert.deepEqual(targetsOf({ from: withPool({ nodeTaints }), edit: untaint }), NOTHING);
  });

  test("on a control plane node that never finished joining, or that has registered again", () => {
    const unmarked = (node) => untaint(unlabel(ROLE)(unlabel(EXCLUDE)(node)));
    assert.deepEqual(targetsOf({ edit: unmarked, on: [MASTER] }), NOTHING);
    assert.deepEqual(
      targetsOf({ edit: (node) => taint(ROLE)(label(ROLE, "")(unmarked(node))), on: [MASTER] }),
      NOTHING,
    );
  });

  test("on a hollow node", () => {
    const script = workerScript(aWorkerBoot(aSpec(withPool(POOL))));
    assert.deepEqual(targetsOf({ edit: () => nodeDetails(nodeOf({ hostName: FIRST }, script)) }), NOTHING);
  });
});

test("the writers of a Node come from its managed fields, and from the annotation of feature discovery", () => {
  const metadata = {
    name: FIRST,
    labels: { "baton/pool": "apps", rack: "a" },
    annotations: { "nfd.node.kubernetes.io/taints": "example.com/fast=yes:NoSchedule" },
    managedFields: [
      { manager: "kubelet", fieldsV1: { "f:metadata": { "f:labels": { ".": {}, "f:baton/pool": {} } } } },
      { manager: "kubectl-label", fieldsV1: { "f:metadata": { "f:labels": { "f:rack": {} } } } },
      { manager: "kubectl-taint", fieldsV1: { "f:spec": { "f:taints": {} } } },
    ],
  };
  const taints = ["example.com/fast", "gpu"].map((key) => ({ key, value: "yes", effect: "NoSchedule" }));
  assert.deepEqual(targetsOf({ from: {}, edit: () => nodeDetails({ metadata, spec: { taints } }) }), [
    ["label/rack", "taint/gpu:NoSchedule"],
    [],
  ]);
});
