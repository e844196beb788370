import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { describe, test } from "node:test";
import { parse, stringify } from "yaml";
import { readControlPlaneSettings } from "../../../hooks/clients/kubernetes/inventory/control-plane";
import { kubeadmConfigMaps } from "../../../model/boot/cluster-objects";
import { clusterConfiguration } from "../../../model/boot/kubeadm";
import { revisionsOf } from "../../../model/spec/revision";
import { parseRecord, withRun } from "../../../model/stored/record";
import { makePlan } from "../../../model/update/make-plan";
import { apiWith } from "../../support/api";
import { mirrorPodsOf } from "../../support/edits";
import { aSpec, BROKEN, NOW, withPool } from "../../support/model";
import { reviewOf } from "../../support/review";

const [REFUSED, WARNED] = ["control-plane-edited", "control-plane-edit-lost"];
const MASTERS = [0, 1, 2].map((index) => `master-${index}-bbbbb`);
const UPGRADE = { kubernetesVersion: "1.36.6" };
const THREE = { controlPlane: { count: 3 } };
const withKeys = (keys) => ({ ...UPGRADE, controlPlane: { count: 3, ...keys } });

/** `edit` changes one program's pod on the machines in `on`. `builtFrom` gives the stack keys that built a machine. */
function checksOf({ from = THREE, builtFrom = {}, program = "kube-apiserver", edit, on = [MASTERS[0]], ...rest }) {
  const { configMaps = [], ...situation } = rest;
  const mirrorPods = MASTERS.flatMap((name) => mirrorPodsOf(name, aSpec(builtFrom[name] ?? from))).map((pod) =>
    edit && pod.program === program && on.includes(pod.node) ? { ...pod, ...edit(pod) } : pod,
  );
  const { checks } = reviewOf({ from, to: UPGRADE, controlPlane: { mirrorPods, configMaps }, ...situation }).review;
  return [REFUSED, WARNED].map((name) => checks.find(({ rule }) => rule === name));
}

const findingsOf = (situation) => checksOf(situation).flatMap((check) => check?.findings ?? []);
const namesOf = (situation) => findingsOf(situation).map(({ rule, target }) => `${rule} ${target}`);
const without = (args, name) => args.filter((word) => !word.startsWith(`--${name}=`));
const adding =
  (...words) =>
  ({ args }) => ({ args: [...words, ...args] });
const setting =
  (name, value) =>
  ({ args }) => ({ args: [...without(args, name), `--${name}=${value}`] });
const removing =
  (name) =>
  ({ args }) => ({ args: without(args, name) });
const PORTS = adding("--service-node-port-range=20000-32767");

/** The stack keys that a user gets by doing as a message says. */
function following(message) {
  const [, line, path] = /put `(.*)` under baton:(\S+)\. /.exec(message);
  const [top, key] = path.split(".");
  return top === "controlPlane" ? withKeys({ [key]: parse(line) }) : { ...UPGRADE, [top]: parse(line) };
}

describe("a hand edit of a static pod", () => {
  test("is refused by name, once for all machines, with the line that keeps it", () => {
    assert.deepEqual(findingsOf({ edit: PORTS, on: MASTERS.slice(1) }), [
      {
        rule: REFUSED,
        severity: "error",
        path: "baton:controlPlane.apiServerArgs",
        target: "kube-apiserver/service-node-port-range",
        message:
          'The flag --service-node-port-range of kube-apiserver was set to "20000-32767" by hand on master-1-bbbbb, ' +
          'master-2-bbbbb. This update would undo that. To keep it, put `service-node-port-range: "20000-32767"` under ' +
          "baton:controlPlane.apiServerArgs. To let it go, undo the edit or waive this rule. " +
          "(Target for a waiver: kube-apiserver/service-node-port-range)",
      },
    ]);
  });

  for (const [name, program, edit] of [
    ["an added flag", "kube-apiserver", PORTS],
    ["a flag in two words", "kube-apiserver", adding("--event-ttl", "4h")],
    ["a flag with no value", "kube-scheduler", adding("--contention-profiling")],
    ["a short flag", "kube-scheduler", adding("-v=4")],
    ["a flag with underscores", "kube-controller-manager", adding("--terminated_pod_gc_threshold=10")],
    ["a changed default of kubeadm", "kube-controller-manager", setting("bind-address", "0.0.0.0")],
    ["a changed flag of Baton", "kube-apiserver", setting("shutdown-watch-termination-grace-period", "5s")],
    [
      "plugins in another order",
      "kube-apiserver",
      setting("enable-admission-plugins", "AlwaysPullImages,NodeRestriction"),
    ],
    ["a second list of plugins", "kube-apiserver", adding("--enable-admission-plugins=AlwaysPullImages")],
    ["a value with quotes and dollars", "kube-apiserver", adding('--cors-allowed-origins=^"a": b$,c$$')],
  ])
    test(`passes once the offered line is in the file: ${name}`, () => {
      const findings = findingsOf({ program, edit });
      assert.deepEqual(
        findings.map(({ rule }) => rule),
        [REFUSED],
      );
      assert.deepEqual(findingsOf({ program, edit, to: following(findings[0].message) }), []);
    });

  test("is still refused if the file gives another value", () => {
    const to = withKeys({ apiServerArgs: { "service-node-port-range": "25000-32767" } });
    assert.equal(findingsOf({ edit: PORTS, to }).length, 1);
  });

  test("that removed a flag of the file passes once the file lacks it too", () => {
    const situation = {
      from: { controlPlane: { count: 3, apiServerArgs: { "event-ttl": "4h" } } },
      edit: removing("event-ttl"),
    };
    assert.match(
      findingsOf(situation)[0].message,
      /was removed by hand.*remove `event-ttl` from baton:controlPlane.apiServerArgs/,
    );
    assert.deepEqual(findingsOf({ ...situation, to: withKeys({}) }), []);
  });

  for (const [target, edit, reason] of [
    ["etcd/data-dir", setting("data-dir", "/srv/etcd"), "Baton reserves this flag"],
    ["kube-apiserver/shutdown-delay-duration", setting("shutdown-delay-duration", "1s"), "Baton reserves this flag"],
    ["kube-apiserver/allow-privileged", removing("allow-privileged"), "every new machine gets this flag"],
    ["kube-apiserver/event-ttl", adding("--event-ttl=2h", "--event-ttl=3h"), "the program takes one value"],
    [
      "kube-apiserver/enable-admission-plugins",
      setting("enable-admission-plugins", "AlwaysPullImages"),
      "Baton always enables",
    ],
    ["kube-apiserver/insecure-port", adding("--insecure-port=0"), "Kubernetes 1.36 does not have this flag"],
    ["kube-scheduler/config", adding("--config=/etc/kubernetes/own.yaml"), "the flag names a file"],
    [
      "kube-apiserver/volume/srv/own",
      () => ({ hostPaths: ["/etc/ssl/certs", "/srv/own"] }),
      "the control plane's pods get only",
    ],
    ["kube-apiserver/env/GOGC", () => ({ variables: ["GOGC", "NO_PROXY"] }), "none sets an environment variable"],
  ])
    test(`that no key can keep says why, and can be waived: ${target}`, () => {
      const situation = { program: target.split("/")[0], edit };
      assert.deepEqual(namesOf(situation), [`${REFUSED} ${target}`]);
      assert.ok(findingsOf(situation)[0].message.includes(`No key of the stack file can keep it: ${reason}`));
      const waivers = { edit: { rule: REFUSED, target, reason: "It may go", expires: "2999-01-01" } };
      assert.deepEqual(findingsOf({ ...situation, to: { ...UPGRADE, waivers } }), []);
    });

  for (const [program, word] of [
    ["etcd", "--quota-backend-bytes=8589934592"],
    ["kube-apiserver", "--service-account-issuer=https://a.example"],
  ])
    test(`${word} is kept by the line that its refusal gives`, () => {
      const situation = { program, edit: adding(word) };
      assert.deepEqual(findingsOf({ ...situation, to: following(findingsOf(situation)[0].message) }), []);
    });

  test("shows no value that may be secret", () => {
    const edit = adding(
      "--oidc-client-secret=HUSH",
      "--service-account-jwks-uri=https://me:HUSH@example.com",
      "--oidc-required-claim=pass=HUSH4f9c2a7be1d04c35a8",
      "--service-account-max-token-expiration=24h",
      "--oidc-groups-prefix=password=HUSH",
    );
    const messages = findingsOf({ edit }).map(({ message }) => message);
    assert.equal(messages.length, 5);
    assert.doesNotMatch(messages.join(), /HUSH/);
    assert.match(messages[1], /`service-account-jwks-uri: VALUE`/);
    assert.match(messages[3], /`service-account-max-token-expiration: "24h"`/);
  });

  test("does not block a repair, and is named in a warning", () => {
    const alter = ({ masters }) => Object.assign(masters[0], { health: BROKEN, stopped: true });
    assert.deepEqual(namesOf({ edit: PORTS, to: {}, alter }), [`${WARNED} kube-apiserver/service-node-port-range`]);
  });

  test("is not judged on a machine that stays, or that has no successor", () => {
    assert.deepEqual(findingsOf({ edit: PORTS, to: withPool({ count: 3 }) }), []);
    assert.deepEqual(findingsOf({ edit: PORTS, on: MASTERS.slice(1), to: { controlPlane: { count: 1 } } }), []);
  });

  test("refuses a replacement if the pods cannot be read, but not a repair", () => {
    const failures = { controlPlane: "Forbidden" };
    assert.deepEqual(namesOf({ failures }), [`${REFUSED} not-checked`]);
    assert.deepEqual(namesOf({ failures, to: {}, alter: ({ masters }) => (masters[0].health = BROKEN) }), []);
  });
});

describe("an untouched control plane draws no finding", () => {
  const withTtl = (ttl) => ({ controlPlane: { count: 3, apiServerArgs: { "event-ttl": ttl } } });
  const run = (record, keys) => withRun(record, makePlan({ spec: aSpec(keys), nonce: "later" }, undefined), NOW);
  /** An update to 2h has replaced the first machine. Then updates to each of `later` began. */
  const unfinished = (...later) => ({
    from: withTtl("1h"),
    builtFrom: { [MASTERS[0]]: withTtl("2h") },
    to: withTtl("9h"),
    alter: (observation) => {
      observation.record = ["2h", ...later].map(withTtl).reduce(run, observation.record);
      observation.record.tickets["master-0"].revision = revisionsOf(aSpec(withTtl("2h")))["master-0"];
    },
  });

  test("when the file changes or drops a flag", () => {
    for (const to of [withTtl("2h"), THREE])
      assert.deepEqual(
        checksOf({ from: withTtl("1h"), to }).map(({ status }) => status),
        ["ok", "ok"],
      );
  });

  test("in an unfinished update, where each machine is held to the spec that built it", () => {
    assert.deepEqual(
      checksOf(unfinished()).map(({ status }) => status),
      ["ok", "ok"],
    );
    assert.deepEqual(namesOf({ ...unfinished(), edit: setting("event-ttl", "1h") }), [
      `${REFUSED} kube-apiserver/event-ttl`,
    ]);
  });

  test("where that spec is no longer recorded, which is said, while etcd is still compared", () => {
    const [refusing, warning] = checksOf(unfinished("3h"));
    assert.deepEqual([refusing.status, warning.status], ["ok", "unknown"]);
    assert.match(warning.summary, /the settings that built master-0-bbbbb are no longer recorded/);
    assert.equal(findingsOf({ ...unfinished("3h"), program: "etcd", edit: adding("--log-level=debug") }).length, 1);
  });

  test("where etcd joined others", () => {
    const edit = adding("--initial-cluster=a=https://10.20.0.9:2380", "--initial-cluster-state=existing");
    assert.deepEqual(findingsOf({ program: "etcd", edit }), []);
  });

  // Machines outlive releases. If these flags change, the comparison must learn to accept the former ones.
  test("if release 0.1.0 built it", () => {
    const record = parseRecord(readFileSync("test/releases/0.1.0/record.json", "utf8"));
    const { spec } = record.run.plan;
    assert.equal(revisionsOf(spec)["master-0"], record.tickets["master-0"].revision);
    const { apiServer, controllerManager, scheduler } = clusterConfiguration({ spec, apiAddress: "", cloud: "public" });
    assert.deepEqual(
      [apiServer, controllerManager, scheduler].flatMap(({ extraArgs }) =>
        extraArgs.map(({ name, value }) => `${name}=${value}`),
      ),
      [
        "kubelet-certificate-authority=/etc/kubernetes/pki/ca.crt",
        "encryption-provider-config=/etc/kubernetes/encryption/config.json",
        "shutdown-delay-duration=10s",
        "shutdown-watch-termination-grace-period=2s",
        "cloud-provider=external",
      ],
    );
  });

  test("if a webhook has added to its mirror pods", async () => {
    const fieldsV1 = { "f:spec": { "f:volumes": { 'k:{"name":"own"}': {} } } };
    const pod = {
      metadata: { name: "etcd-master", managedFields: [{ manager: "kubelet", fieldsV1 }] },
      spec: {
        nodeName: "master",
        containers: [{ name: "etcd", command: ["etcd", "--a=1"], args: ["--b=2"], env: [{ name: "TZ" }] }],
        volumes: ["own", "zoneinfo"].map((name) => ({ name, hostPath: { path: `/${name}` } })),
      },
    };
    const [{ args, hostPaths, variables }] = (await readControlPlaneSettings(apiWith({ pods: [pod] }))).mirrorPods;
    assert.deepEqual({ args, hostPaths, variables }, { args: ["--a=1", "--b=2"], hostPaths: ["/own"], variables: [] });
  });
});

describe("a hand edit of kubeadm's ConfigMaps", () => {
  function edited(name, edit, writer = "kubectl-edit") {
    const objects = kubeadmConfigMaps({ spec: aSpec(THREE), apiAddress: "203.0.113.10", cloud: "public" });
    const document = parse(Object.values(objects.find(({ path }) => path.endsWith(name)).body.data)[0]);
    edit(document);
    return [{ name, text: stringify(document), writers: [writer] }];
  }
  const maxPods = (document) => (document.maxPods = 50);

  for (const [target, edit] of [
    ["kubelet-config/maxPods", maxPods],
    ["kubelet-config/evictionHard", (document) => (document.evictionHard = { "memory.available": "1Gi" })],
    ["kubeadm-config/scheduler.extraArgs.v", ({ scheduler }) => scheduler.extraArgs.push({ name: "v", value: "4" })],
    ["kubeadm-config/apiServer.certSANs", ({ apiServer }) => (apiServer.certSANs = ["b.example.com", "a.example.com"])],
  ])
    test(`is refused until the offered line is in the file: ${target}`, () => {
      const configMaps = edited(target.split("/")[0], edit);
      assert.deepEqual(namesOf({ configMaps }), [`${REFUSED} ${target}`]);
      assert.deepEqual(findingsOf({ configMaps, to: following(findingsOf({ configMaps })[0].message) }), []);
    });

  test("that no key can keep says so, and shows no variable's value", () => {
    const configMaps = edited("kubeadm-config", ({ etcd }) => (etcd.local.extraEnvs = [{ name: "A", value: "HUSH" }]));
    const [{ message }] = findingsOf({ configMaps });
    assert.match(message, /etcd.local.extraEnvs was set to other values by hand.*No key of the stack file/);
  });

  test("is named even if it left no YAML", () => {
    const configMaps = [{ name: "kubelet-config", text: "a: [", writers: ["kubectl-edit"] }];
    assert.deepEqual(namesOf({ configMaps }), [`${REFUSED} kubelet-config`]);
  });

  test("does not block a scale-out, and is named in a warning", () => {
    const configMaps = edited("kubelet-config", maxPods);
    assert.deepEqual(namesOf({ configMaps, to: withPool({ count: 3 }) }), [`${WARNED} kubelet-config/maxPods`]);
  });

  test("is not suspected where Baton or kubeadm wrote the text, or where only its layout changed", () => {
    for (const writer of ["baton", "kubeadm"])
      assert.deepEqual(findingsOf({ configMaps: edited("kubelet-config", maxPods, writer) }), []);
    assert.deepEqual(findingsOf({ configMaps: edited("kubeadm-config", () => {}) }), []);
  });
});
