/** For each command's --help: what to type, and what that does. */
export const EXAMPLES: Readonly<Record<string, readonly (readonly [typed: string, does: string])[]>> = {
  init: [
    ["init", "write a project with the stack dev"],
    ["init --stack prod", "add the stack prod to it"],
  ],
  import: [["import apimodel.json --location westeurope --kubernetes-version 1.35.9", "print a stack file"]],
  check: [
    ["check Pulumi.prod.yaml", "check the file alone"],
    ["check Pulumi.prod.yaml --live --kubeconfig reader.json", "check it against the cluster"],
  ],
  bump: [
    ["bump patch", "pin the newest patch version"],
    ["bump 1.37.2 -s prod", "pin that version, and the way there"],
  ],
  plan: [["plan -s prod", "print the report for a pull request"]],
  upgrade: [
    ["upgrade", "show the preview, ask, and go on to the stack file"],
    ["upgrade --yes -s prod", "from a pipeline"],
  ],
  repair: [["repair -s prod", "replace what is broken"]],
  status: [
    ["status", "is the cluster well?"],
    ["status --watch", "follow the update that is running"],
    ["status --all", "a row for each stack"],
  ],
  history: [
    ["history", "list the updates and commands"],
    ["history 3f2a9c1e --svg timeline.svg", "show one, and draw its timeline"],
  ],
  logs: [
    ["logs master-0-k3f9x", "its boot log"],
    ["logs apps-m7q2b-000004 --unit kubelet", "its kubelet's log"],
  ],
  run: [
    ["run apps-m7q2b-000004 -- crictl ps", "run a program"],
    ["run apps-m7q2b-000004 -- 'dmesg | tail'", "run a line of shell"],
  ],
  kubeconfig: [
    ["kubeconfig --merge", "let kubectl use the cluster"],
    ["kubeconfig --admin", "print a kubeconfig for one hour"],
  ],
  pause: [
    ["pause --reason 'checkout is slow'", "stop updates"],
    ["pause --clear", "allow them again"],
  ],
  replace: [["replace apps-m7q2b-000004", "have the next update rebuild it"]],
  remove: [["remove apps-m7q2b-000004", "then lower the pool's count, and update"]],
  rollback: [["rollback apps", "put the pool apps back on its old nodes"]],
  recover: [["recover -s prod", "after an update was killed"]],
  adopt: [["adopt -s prod", "after the stack's state was lost"]],
  snapshot: [
    ["snapshot --reason 'before the migration'", "take one now"],
    ["snapshot --list", "list them"],
  ],
  restore: [["restore 20261203-221500", "go back to that snapshot"]],
  renew: [["renew -s prod", "give the control plane certificates for another year"]],
  defragment: [["defragment -s prod", "when etcd is full, or nearly"]],
  unprotect: [["unprotect -s prod", "before destroying a cluster that is down"]],
  completion: [["completion bash", "print the script; load it with: source <(baton completion bash)"]],
};
