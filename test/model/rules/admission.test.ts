// The refusals are worded as kube-apiserver 1.33 and 1.37 word them.
import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { ApiError } from "../../../hooks/clients/kubernetes/http";
import { DRY_RUNS_AT_ONCE, MOST_DRY_RUNS, readAdmission } from "../../../hooks/clients/kubernetes/inventory/admission";
import { podFacts } from "../../../hooks/clients/kubernetes/pods";
import { STATIC_PODS } from "../../../model/kubernetes/static-pods";
import { dryRunsOf } from "../../../model/impact/dry-runs";
import { SECOND } from "../../../model/util/time";
import { apiWith } from "../../support/api";
import { aPool, BROKEN, someSurroundings, withPool } from "../../support/model";
import { aChange, FIRST, reviewOf } from "../../support/review";

const MASTER = "master-0-bbbbb";
const LIMITS = { limits: { memory: "1Gi" } };
const SCALE_OUT = withPool({ count: 3 });
const rulesOn = (resource) => [{ apiGroups: [""], operations: ["CREATE"], resources: [resource] }];

/** As admission has left it, with a limit and a sidecar that its template lacks. */
function aStoredPod(workload, kind, nodeName = FIRST, apiVersion = "apps/v1") {
  const [namespace, name] = workload.split("/");
  const isMirror = kind === "Node";
  const own = { name, image: "old:1", resources: { requests: { cpu: "100m" }, ...LIMITS } };
  return {
    metadata: {
      namespace,
      name: `${name}-${nodeName}`,
      generateName: isMirror ? undefined : `${name}-`,
      uid: `${name}-${nodeName}`,
      labels: { app: name, injected: "yes", "controller-revision-hash": "5d8" },
      annotations: isMirror ? { "kubernetes.io/config.mirror": "hash" } : {},
      ownerReferences: [{ apiVersion, kind, name: isMirror ? nodeName : name, controller: true }],
    },
    spec: { nodeName, priority: 0, containers: [own, { name: "sidecar", resources: LIMITS }] },
    status: { phase: "Running", conditions: [{ type: "Ready", status: "True" }] },
  };
}

const TEMPLATE = { metadata: { labels: { from: "template" } }, spec: { containers: [{ name: "a", image: "old:1" }] } };

const POLICY = {
  validatingadmissionpolicies: [
    { metadata: { name: "limits" }, spec: { matchConstraints: { resourceRules: rulesOn("*") } } },
  ],
  validatingadmissionpolicybindings: [{ spec: { policyName: "limits" } }],
};
const WEBHOOK = {
  validatingwebhookconfigurations: [
    { metadata: { name: "guard" }, webhooks: [{ name: "check.example.com", rules: rulesOn("pods") }] },
  ],
};
const objectIn = (namespace) => ({ metadata: { namespace, name: "small" } });

const forbidden = (why, status = 403) => new ApiError(status, `pods "x" is forbidden: ${why}`);
const DENIED = forbidden(
  "ValidatingAdmissionPolicy 'limits' with binding 'everywhere' denied request: every container needs a memory limit",
  422,
);
const SILENT = new ApiError(
  500,
  'Internal error occurred: failed calling webhook "check.example.com": failed to call webhook: connection refused',
);
const exceeded = (requested, used, limited) =>
  forbidden(`exceeded quota: small, requested: ${requested}, used: ${used}, limited: ${limited}`);
const inNamespace = (namespace, refusal) => (body) => (body.metadata.namespace === namespace ? refusal : undefined);

/** `refuse` gives the API server's error for an object and its user, if there is one. */
async function preview(objects, refuse = () => undefined, { more = [], quotas = [], pause = 0, ...situation } = {}) {
  const change = aChange(situation);
  const names = [...change.observation.masters, ...change.observation.workers].map(({ name }) => name);
  const stored = [
    ...STATIC_PODS.map((name) => aStoredPod(`kube-system/${name}`, "Node", MASTER, "v1")),
    ...names.map((node) => aStoredPod("kube-system/kube-proxy", "DaemonSet", node)),
    aStoredPod("kube-system/coredns", "ReplicaSet"),
    aStoredPod("shop/web", "ReplicaSet"),
    ...more,
  ].filter(({ metadata }) => metadata.name !== situation.missing);
  const workloads = {
    ...someSurroundings({ quotas, daemonSets: new Set(["kube-system/kube-proxy", "shop/logs"]) }),
    nodes: names.map((name) => ({ name, labels: {}, taints: [], allocatable: {}, writers: { labels: [] } })),
    pods: stored.map(podFacts),
    budgets: [],
    deployments: new Map(),
  };
  const sent = [];
  let [now, open, mostOpen] = [0, 0, 0];
  const call = async (path, { method = "GET", body, headers } = {}) => {
    const podNamed = (name) => stored.find(({ metadata }) => metadata.name === name);
    if (method === "GET") return podNamed(path.split("/").at(-1)) ?? { spec: { template: TEMPLATE } };
    assert.match(path, /\?dryRun=All$/);
    const user = headers?.["impersonate-user"];
    sent.push({ ...JSON.parse(JSON.stringify(body)), user, group: headers?.["impersonate-group"] });
    mostOpen = Math.max(mostOpen, ++open);
    await new Promise(setImmediate);
    [now, open] = [now + pause, open - 1];
    const { name } = body.metadata;
    const why = body.metadata.generateName ? ", the server was not able to generate a unique name for the object" : "";
    const error = refuse(body, user) ?? (podNamed(name) && new ApiError(409, `pods "${name}" already exists${why}`));
    if (error) throw error;
    return body;
  };
  const api = { ...apiWith(objects), call, clock: { now: () => now } };
  const admission = await readAdmission(api, dryRunsOf(change, workloads));
  const { checks } = reviewOf({ ...situation, workloads, admission }).review;
  const [machines, moved] = ["admission-policy", "workload-admission"].map((name) =>
    checks.find(({ rule }) => rule === name),
  );
  return { sent, mostOpen, machines, moved, statuses: [machines.status, moved.status] };
}

function assertRefused({ status, findings }, target, words) {
  assert.deepEqual([status, findings.map((finding) => finding.target)], ["error", [target]]);
  assert.match(findings[0].message, words);
}

describe("no dry run is made", () => {
  const cases = {
    "in a cluster with no policy": {},
    "for a policy with no binding": { validatingadmissionpolicies: POLICY.validatingadmissionpolicies },
    "for a quota in another namespace": { resourcequotas: [objectIn("other")] },
    "for a webhook on other kinds": {
      mutatingwebhookconfigurations: [{ metadata: {}, webhooks: [{ rules: rulesOn("secrets") }] }],
    },
    "where Pod Security only warns": {
      namespaces: [{ metadata: { name: "shop", labels: { "pod-security.kubernetes.io/warn": "restricted" } } }],
    },
  };
  for (const [title, objects] of Object.entries(cases))
    test(title, async () => {
      const { sent, statuses } = await preview(objects);
      assert.deepEqual([sent, statuses], [[], ["ok", "ok"]]);
    });
});

describe("a dry run sends", () => {
  const sentFor = async (prefix, situation) =>
    (await preview(POLICY, undefined, situation)).sent.filter(({ metadata }) => metadata.name.startsWith(prefix));

  test("a mirror pod as kubeadm writes it for the new version, from the kubelet", async () => {
    const [{ user, group, metadata, spec }] = await sentFor("kube-apiserver");
    assert.deepEqual([user, group, spec.nodeName], [`system:node:${MASTER}`, "system:nodes", MASTER]);
    assert.deepEqual(metadata.labels, { component: "kube-apiserver", tier: "control-plane" });
    assert.deepEqual(
      [metadata.ownerReferences[0].name, metadata.annotations],
      [MASTER, { "kubernetes.io/config.mirror": "hash" }],
    );
    assert.deepEqual(spec.containers, [
      {
        name: "kube-apiserver",
        image: "registry.k8s.io/kube-apiserver:v1.36.6",
        resources: { requests: { cpu: "250m" } },
      },
    ]);
  });

  test("one pod for a workload, from its template and its controller", async () => {
    const sent = await sentFor("web", { more: [aStoredPod("shop/web", "ReplicaSet", "apps-bbbbb-1")] });
    assert.deepEqual(
      sent.map(({ user, metadata, spec }) => [user, metadata.labels, spec]),
      [
        [
          "system:serviceaccount:kube-system:replicaset-controller",
          { from: "template", "controller-revision-hash": "5d8" },
          TEMPLATE.spec,
        ],
      ],
    );
  });

  test("a StatefulSet's pod with its claims", async () => {
    const pod = aStoredPod("shop/db", "StatefulSet");
    const claim = { name: "data", persistentVolumeClaim: { claimName: `data-${pod.metadata.name}` } };
    pod.spec.volumes = [claim, { name: "kube-api-access-x", projected: {} }];
    assert.deepEqual((await sentFor("db", { more: [pod] }))[0].spec.volumes, [claim]);
  });

  test("an addon's pod with the image of today and with the next", async () => {
    assert.deepEqual((await sentFor("kube-proxy")).map(({ spec }) => spec.containers[0].image).sort(), [
      "old:1",
      "registry.k8s.io/kube-proxy:v1.36.6",
    ]);
  });

  test("for a new pool only its Node, and the DaemonSets that run everywhere", async () => {
    const to = { nodePools: { apps: aPool(), batch: aPool({ nodeLabels: { team: "data" } }) } };
    const { sent } = await preview(POLICY, undefined, { to, more: [aStoredPod("shop/logs", "DaemonSet")] });
    assert.deepEqual(
      sent.map(({ user }) => user),
      ["system:node:batch-aaaaa-000000", "system:serviceaccount:kube-system:daemon-set-controller"],
    );
    assert.deepEqual([sent[0].metadata.labels.team, sent[0].metadata.labels["baton/pool"]], ["data", "batch"]);
  });
});

describe("the preview names", () => {
  test("a policy that today's pods meet only by what was added to them, with its binding", async () => {
    const { machines, moved } = await preview(POLICY, ({ spec }) =>
      spec.containers?.some(({ resources }) => !resources?.limits) ? DENIED : undefined,
    );
    assertRefused(
      machines,
      "limits",
      /^ValidatingAdmissionPolicy limits, with the binding everywhere, would refuse the mirror pod of etcd, .*: "every container needs a memory limit"\. Change/,
    );
    assertRefused(moved, "limits", /refuse the pods of ReplicaSet shop\/web:/);
  });

  test("a policy on Nodes", async () => {
    const { machines } = await preview(POLICY, ({ kind }) => (kind === "Node" ? DENIED : undefined));
    assertRefused(machines, "limits", /a new Node of the control plane, a new Node of pool apps:/);
  });

  const level = { "pod-security.kubernetes.io/enforce": "baseline" };
  const ranges = { limitranges: [objectIn("shop")] };
  const quotas = { resourcequotas: [objectIn("shop")] };
  const cases = {
    "a webhook, on one line": [
      WEBHOOK,
      new ApiError(400, 'admission webhook "check.example.com" denied the request: \n\nteam:\n  label is missing'),
      "guard",
      /^Webhook check\.example\.com of the configuration guard .*: "team: label is missing"/,
    ],
    "a mutating policy that fails": [
      {
        mutatingadmissionpolicies: POLICY.validatingadmissionpolicies,
        mutatingadmissionpolicybindings: POLICY.validatingadmissionpolicybindings,
      },
      new ApiError(403, "policy 'limits' with binding 'all' denied request: expression resulted in error: no such key"),
      "limits",
      /^MutatingAdmissionPolicy limits, with the binding all,/,
    ],
    "a Pod Security level": [
      { namespaces: [{ metadata: { name: "shop", labels: level } }] },
      forbidden('violates PodSecurity "baseline:latest": host namespaces (hostNetwork=true)'),
      "shop",
      /level baseline:latest of the namespace shop .*hostNetwork=true/,
    ],
    "a LimitRange's minimum": [
      ranges,
      forbidden("minimum cpu usage per Container is 500m, but request is 100m"),
      "shop/small",
      /^LimitRange shop\/small .*is 500m/,
    ],
    "a LimitRange's default": [
      ranges,
      new ApiError(
        422,
        'Pod "x" is invalid: spec.containers[0].resources.requests: Invalid value: "250m": must be less than or equal to cpu limit of 200m',
      ),
      "shop/small",
      /limit of 200m/,
    ],
    "a quota that wants a limit": [
      quotas,
      forbidden("failed quota: small: must specify limits.memory for: a"),
      "shop/small",
      /^ResourceQuota shop\/small .*must specify/,
    ],
    "a quota that was lowered": [quotas, exceeded("pods=1", "pods=5", "pods=3"), "shop/small", /limited: pods=3/],
    "a full quota, if the new pod asks for more than the old": [
      quotas,
      exceeded("requests.cpu=200m", "requests.cpu=1", "requests.cpu=1"),
      "shop/small",
      /requests\.cpu=200m/,
    ],
  };
  for (const [title, [objects, refusal, target, words]] of Object.entries(cases))
    test(title, async () => {
      const { machines, moved } = await preview(objects, inNamespace("shop", refusal));
      assert.equal(machines.status, "ok");
      assertRefused(moved, target, words);
    });
});

describe("a quota that is full", () => {
  const objects = { resourcequotas: [objectIn("shop"), objectIn("kube-system")] };
  const full = () => exceeded("pods=1,requests.cpu=100m", "pods=3,requests.cpu=300m", "pods=3,requests.cpu=300m");

  test("passes a pod that moves, and not one that a new node needs beside the old", async () => {
    const { machines, moved } = await preview(objects, full);
    assert.equal(moved.status, "ok");
    assertRefused(machines, "kube-system/small", /refuse the mirror pod of etcd/);
  });

  test("passes the repair of a machine that goes first", async () => {
    const alter = ({ workers }) => Object.assign(workers[0], { health: BROKEN, stopped: true });
    const { sent, statuses } = await preview(objects, full, { to: {}, alter });
    assert.deepEqual([sent.length, statuses], [1, ["ok", "ok"]]);
  });

  test("but for room for some of a new node's pods is refused", async () => {
    const leaving = (pods) => ({ quotas: [{ namespace: "kube-system", name: "small", free: { pods } }] });
    assertRefused((await preview(objects, undefined, leaving(4))).machines, "kube-system/small", /all 5 pods/);
    assert.equal((await preview(objects, undefined, leaving(5))).machines.status, "ok");
  });
});

describe("a dry run that shows nothing", () => {
  const failures = {
    "a webhook that does not answer": SILENT,
    "a webhook that takes no dry run": new ApiError(
      400,
      'admission webhook "check.example.com" does not support dry run',
    ),
    "a lost connection": new Error("timed out"),
  };
  for (const [title, failure] of Object.entries(failures))
    test(`for ${title} refuses a minor upgrade, but no scale-out`, async () => {
      const { machines, moved } = await preview(WEBHOOK, () => failure);
      assertRefused(machines, "not-checked", new RegExp(`no answer for the mirror pod .*${failure.message}`));
      assert.equal(moved.status, "unknown");
      assert.equal((await preview(WEBHOOK, () => failure, { to: SCALE_OUT })).machines.status, "unknown");
    });

  test("for want of a mirror pod to go by is no pass", async () => {
    const { machines } = await preview(POLICY, undefined, { missing: `etcd-${MASTER}` });
    assertRefused(machines, "not-checked", /mirror pod of etcd: there is no pod to go by/);
  });

  test("is left to the rule that already names the webhook", async () => {
    const down = { name: "guard", service: "tools/guard", servedBy: [], rules: rulesOn("pods") };
    const webhooks = [{ ...down, namespaceSelector: {}, objectSelector: {} }];
    const { machines, moved } = await preview(WEBHOOK, () => SILENT, { webhooks });
    assert.deepEqual([...machines.findings, ...moved.findings], []);
    assert.match(machines.summary, /see admission-webhook/);
  });

  test("is one that a policy refuses in place of an operator", async () => {
    const more = [aStoredPod("shop/pg", "Cluster", FIRST, "example.com/v1")];
    const { sent, moved } = await preview(POLICY, (_, user) => (user ? undefined : DENIED), { more });
    assert.deepEqual([moved.status, Object.keys(sent.find(({ user }) => !user).spec)], ["unknown", ["containers"]]);
    assert.match(moved.summary, /Cluster shop\/pg: the operator's user is not known/);
  });
});

test("another DaemonSet that is refused stops a roll, and only warns in a scale-out", async () => {
  const more = [aStoredPod("shop/logs", "DaemonSet")];
  const refuse = ({ metadata }) => (metadata.name.startsWith("logs") ? DENIED : undefined);
  assert.deepEqual((await preview(POLICY, refuse, { more })).statuses, ["ok", "error"]);
  assert.deepEqual((await preview(POLICY, refuse, { more, to: SCALE_OUT })).statuses, ["ok", "warning"]);
});

describe("dry runs are bounded", () => {
  const many = (length) => Array.from({ length }, (_, index) => aStoredPod(`shop/app${index}`, "ReplicaSet"));

  test("in number and concurrency", async () => {
    const { sent, mostOpen, statuses } = await preview(POLICY, undefined, { more: many(MOST_DRY_RUNS) });
    assert.deepEqual([sent.length, mostOpen, statuses], [MOST_DRY_RUNS, DRY_RUNS_AT_ONCE, ["ok", "unknown"]]);
  });

  test("in time, except for what new machines need", async () => {
    const { sent, statuses } = await preview(POLICY, undefined, { more: many(50), pause: 61 * SECOND });
    assert.deepEqual(statuses, ["ok", "unknown"]);
    assert.ok(sent.every(({ metadata }) => metadata.namespace !== "shop"));
  });
});
