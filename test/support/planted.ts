// Faults to plant in the compiled product, and what the watcher must say of each.
export const PLANTED = [
  {
    fault: "the etcd member is removed before its API server stops",
    file: "hooks/retire/retire.js",
    edit: [
      /await \(0, (\w+)\.stopApiServer\)/,
      "await $1.removeMember(context, evidence.members.find((member) => member.name === name), evidence); $&",
    ],
    change: { "controlPlane.vmSize": "Standard_D8ds_v5" },
    caught: /^order: the API server on master-0-\w+ outlived its etcd member/,
  },
  {
    fault: "a worker is deleted without a drain",
    file: "model/guard/verdict.js",
    edit: [/"poolSize", "drained"/, '"poolSize"'],
    change: { "nodePools.apps.vmSize": "Standard_D8ds_v5" },
    caught: /^undrained: apps-\S+ was deleted under web-/,
  },
  {
    fault: "pods are deleted rather than evicted",
    file: "hooks/clients/kubernetes/client.js",
    edit: [/\/eviction`, \{\s*method: "POST",\s*body,/, '`, { method: "DELETE",'],
    change: { "nodePools.apps.vmSize": "Standard_D2ds_v5" },
    caught: /^budget: web-\S+ was stopped with [01] other pods ready/,
  },
];
