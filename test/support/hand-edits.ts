// What people do to a running cluster behind Baton's back, and the checks that an upgrade loses none of it.
import assert from "node:assert/strict";
import { parse } from "yaml";
import { assertResolves } from "./addons";
import { untilItPasses } from "./scenario";

const FLAG = "--service-node-port-range=20000-32767";
const ZONE = "corp.example:53 {\n    hosts {\n        192.0.2.7 db.corp.example\n    }\n}\n";
const ADMISSION = "admissionregistration.k8s.io/v1";
const PROBE = ["run", "probe", "--image=busybox", "--dry-run=server"];

const system = (cluster, ...args) => cluster.kubectl(["-n", "kube-system", ...args]);
const read = async (cluster, ...what) => JSON.parse(await system(cluster, "get", ...what, "-o", "json"));

/** A zone in the Corefile, a third pod, and more memory. */
export async function editCoreDns(cluster) {
  const { name } = (await read(cluster, "deployment/coredns")).spec.template.spec.volumes[0].configMap;
  const data = { Corefile: (await read(cluster, "configmap", name)).data.Corefile + ZONE };
  await system(cluster, "patch", "configmap", name, "--type=merge", "-p", JSON.stringify({ data }));
  await system(cluster, "scale", "deployment/coredns", "--replicas=3");
  await system(cluster, "set", "resources", "deployment/coredns", "--requests=memory=200Mi", "--limits=memory=400Mi");
  await system(cluster, "rollout", "status", "deployment/coredns");
}

export async function editApiServer(cluster, master) {
  const file = "/etc/kubernetes/manifests/kube-apiserver.yaml";
  await cluster.runOn(
    master,
    `#!/bin/sh\nsed '/^    - kube-apiserver$/a\\    - ${FLAG}' ${file} >/tmp/m && cp /tmp/m ${file}`,
  );
  await untilItPasses(async () => {
    const { spec, status } = await read(cluster, `pod/kube-apiserver-${master}`);
    assert.ok(spec.containers[0].command.includes(FLAG) && status.containerStatuses[0].ready);
  });
  await system(cluster, "wait", "--for=condition=Ready", "--field-selector=status.phase=Running", "pods", "--all");
}

/** An admission policy that forgets to exempt kube-system, and a network policy for today's API server alone. */
export async function addPolicies(cluster) {
  const { endpoints } = JSON.parse(await cluster.kubectl(["get", "endpointslice/kubernetes", "-o", "json"]));
  const egress = [{ to: [{ ipBlock: { cidr: `${endpoints[0].addresses[0]}/32` } }], ports: [{ port: 6443 }] }];
  const metadata = { name: "limits" };
  const resourceRules = [{ apiGroups: [""], apiVersions: ["v1"], operations: ["CREATE"], resources: ["pods"] }];
  const expression = "object.spec.containers.all(each, has(each.resources.limits))";
  const policies = [
    { apiVersion: "v1", kind: "Namespace", metadata: { name: "agents" } },
    {
      apiVersion: "networking.k8s.io/v1",
      kind: "NetworkPolicy",
      metadata: { name: "api-only", namespace: "agents" },
      spec: { podSelector: {}, policyTypes: ["Egress"], egress },
    },
    {
      apiVersion: ADMISSION,
      kind: "ValidatingAdmissionPolicy",
      metadata,
      spec: { matchConstraints: { resourceRules }, validations: [{ expression, message: "set limits" }] },
    },
    {
      apiVersion: ADMISSION,
      kind: "ValidatingAdmissionPolicyBinding",
      metadata,
      spec: { policyName: "limits", validationActions: ["Deny"] },
    },
  ];
  await cluster.apply(...policies);
  await untilItPasses(() => assert.rejects(cluster.kubectl(PROBE), /set limits/));
  return async () => {
    await cluster.kubectl(["delete", "validatingadmissionpolicy,validatingadmissionpolicybinding", "limits"]);
    await cluster.kubectl(["delete", "-n", "agents", "networkpolicy/api-only"]);
    await untilItPasses(() => cluster.kubectl(PROBE));
  };
}

export function assertEachIsNamed(output) {
  for (const finding of [
    /addon-edit(ed:|-kept) +The ConfigMap kube-system\/coredns-.* corp\.example/,
    /addon-edited: The Deployment kube-system\/coredns .*memory/,
    /control-plane-edited: The flag --service-node-port-range of kube-apiserver/,
    /admission-policy: ValidatingAdmissionPolicy limits.* the mirror pod of etcd.*"set limits"/,
    /pinned-address:? +The NetworkPolicy agents\/api-only allows egress to .*\(master-/,
  ])
    assert.match(output, finding);
  assert.doesNotMatch(output, /Apply failed with|field conflict|not-checked/);
}

/** Puts into the stack file exactly the lines that a refusal gives. */
export function addLinesOf(stack, output) {
  const add = (path, lines) => {
    for (const [name, value] of Object.entries(lines))
      stack.set({ [`${path.replace("baton:", "")}.${name.replaceAll(".", "\\.")}`]: value });
  };
  for (const [, lines] of output.matchAll(/add this to the stack file:\n([^]*?\n) *To give the edit up/g))
    for (const [key, inner] of Object.entries(parse(lines))) add(key, inner);
  for (const [, line, path] of output.matchAll(/put `(.+?)` under (baton:[\w.]*\w)/g)) add(path, parse(line));
}

export async function assertCoreDnsIsAsEdited(cluster) {
  const { replicas, template } = (await read(cluster, "deployment/coredns")).spec;
  const { requests, limits } = template.spec.containers[0].resources;
  assert.deepEqual([replicas, requests.memory, limits.memory], [3, "200Mi", "400Mi"]);
}

export async function assertEditsAreKept(cluster) {
  await assertCoreDnsIsAsEdited(cluster);
  await assertResolves(cluster, "db.corp.example", "192.0.2.7");
  const { items } = await read(cluster, "pods", "-l", "component=kube-apiserver");
  assert.deepEqual(new Set(items.map(({ spec }) => spec.containers[0].command.includes(FLAG))), new Set([true]));
}
