import assert from "node:assert/strict";
import { test } from "node:test";
import { parse } from "yaml";
import { aPool, someSurroundings, withPool } from "../../support/model";
import { aPodOf, FIRST, reviewOf, SECOND } from "../../support/review";

const MASTER = "node-role.kubernetes.io/control-plane";
const term = (key, operator, ...values) => ({ matchExpressions: [{ key, operator, values }] });
const pod = (details) => [aPodOf("db", FIRST, details)];
const messageOf = (situation) =>
  reviewOf(situation).review.checks.find(({ rule }) => rule === "nowhere-to-go").findings[0]?.message;

/** The title, the pool's keys after the update, the pod, what the message names, and its lines for the stack file. */
const CURABLE = [
  [
    "a label set by hand, beside one that is declared",
    { nodeLabels: { team: "shop" } },
    { nodeSelector: { team: "shop", "example.com/tier": "db" } },
    /not meet their nodeSelector example\.com\/tier=db\./,
    ['nodeLabels: { team: "shop", example.com/tier: "db" }'],
  ],
  [
    "a label whose value changes",
    { nodeLabels: { tier: "web" } },
    { nodeSelector: { tier: "true" } },
    /tier=true/,
    ['nodeLabels: { tier: "true" }'],
  ],
  [
    "the nearer of two terms",
    {},
    {
      requiredTerms: [
        {
          matchFields: [
            { key: "metadata.name", operator: "In", values: [FIRST] },
            { key: "metadata.name", operator: "In", values: [SECOND] },
          ],
        },
        term("disk", "In", "ssd", "nvme"),
      ],
    },
    /node affinity disk In \[ssd, nvme\]/,
    ['nodeLabels: { disk: "ssd" }'],
  ],
  [
    "a label that must exist",
    {},
    { requiredTerms: [term("gpu", "Exists")] },
    /gpu Exists/,
    ['nodeLabels: { gpu: "true" }'],
  ],
  ["a bound", {}, { requiredTerms: [term("gen", "Gt", "4")] }, /gen Gt \[4\]/, ['nodeLabels: { gen: "5" }']],
  [
    "a label that must be absent",
    { nodeLabels: { spot: "yes" } },
    { requiredTerms: [term("spot", "DoesNotExist")] },
    /spot DoesNotExist/,
    ["nodeLabels: {}"],
  ],
  [
    "one taint of two, and a label",
    { nodeTaints: ["gpu=yes:NoSchedule", "team=shop:NoExecute"] },
    { nodeSelector: { tier: "db" }, tolerations: [{ key: "team", operator: "Exists" }] },
    /tier=db\. .*taints of pool apps: gpu=yes:NoSchedule\./,
    ['nodeLabels: { tier: "db" }', 'nodeTaints: ["team=shop:NoExecute"]'],
  ],
  [
    "a size",
    { vmSize: "Standard_D8ds_v5" },
    { nodeSelector: { "node.kubernetes.io/instance-type": "Standard_D4ds_v5" } },
    /instance-type=Standard_D4ds_v5/,
    ["vmSize: Standard_D4ds_v5"],
  ],
  [
    "a disk's zone",
    { availabilityZones: ["2"] },
    { claims: ["data"] },
    /claim data needs topology\.kubernetes\.io\/zone In \[westeurope-1\]/,
    ['availabilityZones: ["1", "2"]'],
  ],
];
const volumes = [["shop/data", { reach: [term("topology.kubernetes.io/zone", "In", "westeurope-1")] }]];

for (const [title, keys, details, named, lines] of CURABLE)
  test(`the refusal names ${title}, and its lines for the stack file cure it`, () => {
    const situationWith = (pool) => ({
      to: { kubernetesVersion: "1.36.6", ...withPool(pool) },
      pods: pod(details),
      volumes,
    });
    const message = messageOf(situationWith(keys));
    assert.match(message, named);
    assert.ok(message.includes(`In baton:nodePools.apps, set ${lines.join(" and ")}`), message);
    assert.equal(messageOf(situationWith({ ...keys, ...parse(lines.join("\n")) })), undefined);
  });

test("no line is offered that the stack file would refuse, or that would not help", () => {
  const cases = [
    [{ nodeSelector: { "node-role.kubernetes.io/master": "" } }, /master=\. Kubernetes decides .*baton\/pool=apps/],
    [{ nodeSelector: { "kubernetes.io/hostname": FIRST } }, /hostname=apps-bbbbb-0\. Each new node has a new name/],
    [{ nodeSelector: { "baton/pool": "old" } }, /baton\/pool=old\. .*baton\/pool=apps/],
    [{ nodeSelector: { "kubernetes.io/arch": "arm64" } }, /arch=arm64\. .*baton:nodePools\.apps\.vmSize/],
    [{ nodeSelector: { a: "1" }, requiredTerms: [term("a", "In", "2")] }, /a=1, or their node affinity a In \[2\]/],
  ];
  for (const [details, words] of cases) {
    assert.match(messageOf({ pods: pod(details) }), words);
    assert.doesNotMatch(messageOf({ pods: pod(details) }), /, set /);
  }
});

test("with no worker left, the remedy is the pool's count, and never the control plane", () => {
  const message = messageOf({ to: withPool({ count: 0 }), pods: pod() });
  assert.match(message, /pool apps, but it would have no nodes\. Set baton:nodePools\.apps\.count to 1 or more/);
  assert.doesNotMatch(message, /tolerat|taint|control/i);
  const toEmpty = { nodePools: { next: aPool({ count: undefined, minCount: 0, maxCount: 3 }) } };
  assert.match(messageOf({ to: toEmpty, pods: pod() }), /Set baton:nodePools\.next\.minCount to 1 or more/);
});

test("a pod that selects the control plane is told of its taint", () => {
  const pods = [aPodOf("db", "master-0-bbbbb", { nodeSelector: { [MASTER]: "" } })];
  assert.match(messageOf({ pods }), /taints of the control plane: node-role\S+:NoSchedule\. So add a toleration\. \(/);
});

test("a pool that would take the pod as it is declared is named too", () => {
  const apps = aPool({ nodeTaints: ["gpu=yes:NoSchedule"], osDiskSizeGB: 200 });
  const to = { nodePools: { apps, spare: aPool({ count: 0 }) } };
  assert.match(messageOf({ to, pods: pod() }), /gpu=yes:NoSchedule.*Set baton:nodePools\.spare\.count/);
});

test("more nodes are advised only where a pod fits on one", () => {
  const pods = [FIRST, SECOND].map((node) => aPodOf("db", node, { requests: { cpu: 3, memory: 0, pods: 1 } }));
  assert.match(messageOf({ to: withPool({ count: 1 }), pods }), /Raise baton:nodePools\.apps\.count\./);
  const message = messageOf({ to: withPool({ vmSize: "Standard_D2ds_v5" }), pods });
  assert.match(message, /requests 3 CPU.*larger baton:nodePools\.apps\.vmSize/);
  assert.doesNotMatch(message, /count/);
});

test("a cordon or a taint on the node that stays is named, with the command that lifts it", () => {
  const situation = { to: withPool({ count: 1 }) };
  const { kept, leaving } = reviewOf(situation).change.pools[0];
  const [stays, pods] = [kept[0].name, [aPodOf("db", leaving[0].name)]];
  const withTaint = (key) => {
    const allocatable = { cpu: 4, memory: 2 ** 34, pods: 110 };
    const nodes = [{ name: stays, labels: {}, taints: [{ key, effect: "NoSchedule" }], allocatable }];
    return messageOf({
      ...situation,
      workloads: { ...someSurroundings(), nodes, pods, budgets: [], deployments: new Map() },
    });
  };
  assert.match(withTaint("node.kubernetes.io/unschedulable"), new RegExp(`Run kubectl uncordon ${stays},`));
  assert.match(withTaint("held"), new RegExp(`Run kubectl taint node ${stays} held:NoSchedule-,`));
});
