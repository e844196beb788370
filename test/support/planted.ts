// Faults to plant in the compiled product, and what the watcher must say of each.
export const PLANTED = [
  {
    fault: "the etcd member is removed before its API server stops",
    file: "hooks/control-plane/remove-master.js",
    edit: [/await stopApiServer\(/, "await etcd_members_1.removeMember(context, { name }, others); $&"],
    change: { "controlPlane.vmSize": "Standard_D8ds_v5" },
    caught: /^order: the API server on master-0-\w+ outlived its etcd member/,
  },
  {
    fault: "a worker is deleted without a drain",
    file: "hooks/pools/roll-loop.js",
    edit: [/await new drain_1\.Drain\(.*\.run\(signal\);/, ""],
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
