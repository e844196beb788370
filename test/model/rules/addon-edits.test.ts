import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { gzipSync } from "node:zlib";
import { parse, stringify } from "yaml";
import { ApiError } from "../../../hooks/clients/kubernetes/http";
import { readAddons } from "../../../hooks/clients/kubernetes/inventory/addons";
import { handlingsOf } from "../../../model/rules/addon-edits";
import { COREDNS_TOLERATIONS } from "../../../model/spec/built-in-addons";
import { corefileOf } from "../../../model/spec/corefile";
import { kubeProxyConfigurationOf } from "../../../model/spec/kube-proxy";
import { isMap } from "../../../model/util/text";
import { aSpec, withPool } from "../../support/model";
import { reviewOf } from "../../support/review";

const PULUMI = "pulumi-kubernetes-1a2b3c4d";
const ATOMIC = ["nodeSelector", "tolerations"];

/** The value of each field, by its path in `managedFields`. Containers are told apart by their names. */
function leavesOf(value, steps = []) {
  if (steps.at(-1) === "f:containers")
    return value.flatMap((item) => leavesOf(item, [...steps, `k:{"name":"${item.name}"}`]));
  if (!isMap(value) || ATOMIC.includes(steps.at(-1)?.slice(2))) return [[steps.join("\n"), JSON.stringify(value)]];
  return Object.entries(value).flatMap(([key, inner]) => leavesOf(inner, [...steps, `f:${key}`]));
}

/** As the API server does, it gives a field to whoever last changed it. An edit is `[manager, change, subresource]`. */
function served(written, edits = []) {
  const object = structuredClone(written);
  const owners = new Map(leavesOf(object).map(([path]) => [path, [PULUMI]]));
  for (const [manager, change, subresource] of edits) {
    const before = new Map(leavesOf(object));
    change(object);
    for (const [path, value] of leavesOf(object))
      if (before.get(path) !== value) owners.set(path, [manager, subresource]);
  }
  const managedFields = leavesOf(object).map(([path]) => {
    const [manager, subresource] = owners.get(path);
    return { manager, subresource, fieldsV1: path.split("\n").reduceRight((inner, step) => ({ [step]: inner }), {}) };
  });
  return { ...object, metadata: { ...object.metadata, managedFields, resourceVersion: "7" } };
}

function apiOf(answer, releases = []) {
  const resources = ["Deployment", "ConfigMap", "Secret"].map((kind) => ({ kind, name: kind, namespaced: true }));
  return {
    call: async (path) => (/v1$/.test(path) ? { resources } : answer(path)),
    list: async (_, shrink) => ({ items: releases.map(shrink) }),
  };
}

function verdictOn(addons, situation) {
  const { change, review } = reviewOf({ to: {}, ...situation, addons });
  const messages = (name) =>
    review.checks
      .flatMap(({ findings }) => findings.filter(({ rule }) => rule === name).map(({ message }) => message))
      .join("\n");
  const [refusal, warning] = [messages("addon-edited"), messages("addon-edit-kept")];
  const lines = parse(/stack file:\n((?: .*\n)+)/.exec(refusal + warning)?.[1] ?? "");
  return { refusal, warning, lines, handling: handlingsOf(change, addons).id };
}

async function judge({
  written,
  declared = written,
  edits,
  isRefreshed,
  addon = "coredns",
  ignored = [],
  managerInState = PULUMI,
  ...situation
}) {
  const live = served(written, edits);
  const { managedFields, resourceVersion, ...metadata } = live.metadata;
  const object = {
    id: "id",
    addon,
    isBuiltIn: addon !== "own",
    declared,
    ignored,
    inputs: isRefreshed ? { ...live, metadata } : written,
    outputs: { ...(isRefreshed ? live : served(written)), __fieldManager: managerInState },
    isUnfinished: false,
  };
  assert.ok(managedFields.length > 0 && resourceVersion);
  return verdictOn(
    await readAddons(
      apiOf(() => live),
      { objects: [object], releases: [] },
    ),
    situation,
  );
}

function deployment({ version = "1.12.0", replicas = 2, resources = { requests: { memory: "70Mi" } }, ...pod } = {}) {
  const containers = [{ name: "coredns", image: `registry.k8s.io/coredns/coredns:v${version}`, resources }];
  return {
    apiVersion: "apps/v1",
    kind: "Deployment",
    metadata: { name: "coredns", namespace: "kube-system" },
    spec: { replicas, template: { metadata: {}, spec: { containers, tolerations: COREDNS_TOLERATIONS, ...pod } } },
  };
}

const inPod = (change) => (object) => change(object.spec.template.spec, object.spec.template.spec.containers[0]);
const MORE = { requests: { memory: "200Mi" }, limits: { memory: "1Gi" } };
const MORE_MEMORY = ["kubectl-set", inPod((_, container) => (container.resources = MORE))];
const scaled = (manager, count = 3) => [manager, (object) => (object.spec.replicas = count), "scale"];
const UPGRADE = { written: deployment(), declared: deployment({ version: "1.12.1" }) };
const SCALE_OUT = withPool({ count: 9 });
const LEFT_ALONE = { ignore: ["*"] };

describe("an edit of CoreDNS's Deployment", () => {
  test("is refused with the lines that keep it, and passes once the file has them in any spelling", async () => {
    const { refusal, lines } = await judge({ ...UPGRADE, edits: [MORE_MEMORY] });
    assert.match(refusal, /Deployment kube-system\/coredns .*requests\.memory \(by kubectl-set\)/);
    assert.deepEqual(lines, { "baton:coreDns": { resources: MORE } });
    const declared = deployment({ version: "1.12.1", resources: { ...MORE, limits: { memory: "1024Mi" } } });
    assert.equal((await judge({ ...UPGRADE, declared, edits: [MORE_MEMORY] })).refusal, "");
  });

  test("gives only the tolerations that are not Baton's", async () => {
    const [nodeSelector, toleration] = [{ gpu: "on" }, { key: "gpu", operator: "Exists" }];
    const change = inPod((pod) => Object.assign(pod, { nodeSelector, tolerations: [toleration, ...pod.tolerations] }));
    const { lines } = await judge({ ...UPGRADE, edits: [["kubectl-edit", change]] });
    assert.deepEqual(lines, { "baton:coreDns": { nodeSelector, tolerations: [toleration] } });
    const declared = deployment({ nodeSelector, tolerations: [...COREDNS_TOLERATIONS, toleration] });
    assert.equal((await judge({ ...UPGRADE, declared, edits: [["kubectl-edit", change]] })).refusal, "");
  });

  test("is overwritten with force under a waiver", async () => {
    const target = "Deployment/kube-system/coredns";
    const waivers = { memory: { rule: "addon-edited", target, reason: "given up", expires: "2099-01-01" } };
    for (const situation of [UPGRADE, { written: deployment() }]) {
      const { refusal, warning, handling } = await judge({ ...situation, edits: [MORE_MEMORY], to: { waivers } });
      assert.deepEqual([refusal, warning, handling], ["", "", { ignore: [], forceOver: "7" }]);
    }
  });

  test("is shielded from a refresh while Baton has nothing to write", async () => {
    const { refusal, warning, handling } = await judge({ written: deployment(), edits: [MORE_MEMORY] });
    assert.deepEqual([refusal, handling], ["", LEFT_ALONE]);
    assert.match(warning, /memory: 200Mi/);
  });

  test("is refused once a refresh has stored it, but holds up no scale-out", async () => {
    const situation = { written: deployment(), edits: [MORE_MEMORY], isRefreshed: true };
    assert.match((await judge(situation)).refusal, /memory: 200Mi/);
    const { refusal, handling } = await judge({ ...situation, to: SCALE_OUT });
    assert.deepEqual([refusal, handling], ["", LEFT_ALONE]);
    assert.match((await judge({ ...situation, ...UPGRADE, to: SCALE_OUT })).refusal, /memory: 200Mi/);
  });

  test("is written once more after a refresh, so that Pulumi owns what the file has taken over", async () => {
    const situation = { written: deployment(), edits: [scaled("kubectl")], isRefreshed: true };
    const { refusal, handling } = await judge({ ...situation, declared: deployment({ replicas: 3 }) });
    assert.deepEqual([refusal, handling], ["", { ignore: [], forceOver: "7" }]);
  });

  test("is not what the manager of a lost state wrote, which is written over", async () => {
    const managerInState = "pulumi-kubernetes-5e6f7a8b";
    const { refusal, warning, handling } = await judge({ ...UPGRADE, managerInState });
    assert.deepEqual([refusal, warning, handling], ["", "", { ignore: [], forceOver: "7" }]);
    assert.equal((await judge({ written: deployment(), managerInState })).handling, undefined);
    assert.match((await judge({ ...UPGRADE, managerInState, edits: [MORE_MEMORY] })).refusal, /memory: 200Mi/);
  });

  test("to its image is refused at once, as no update could succeed", async () => {
    const edits = [["kubectl-set", (object) => (object.spec = deployment({ version: "1.13.1" }).spec)]];
    const { lines } = await judge({ written: deployment(), edits });
    assert.deepEqual(lines, { "baton:componentVersions": { coreDns: "1.13.1" } });
  });

  test("that removes a field, or has no key, is named", async () => {
    const change = inPod((pod, container) => (delete container.resources.requests, (pod.hostNetwork = true)));
    const { refusal } = await judge({ ...UPGRADE, edits: [["kubectl-edit", change]] });
    assert.match(refusal, /hostNetwork \(by kubectl-edit\).*requests\.memory \(removed\).*has no key for/);
  });

  const annotated = (name) => (object) => (object.spec.template.metadata.annotations = { [name]: "now" });
  for (const [what, edits] of [
    ["a restart", [["kubectl-rollout", annotated("kubectl.kubernetes.io/restartedAt")]]],
    ["a field that another tool adds, and that a write leaves", [["Reloader", annotated("example.com/seen")]]],
    [
      "an edit that was undone",
      [
        ["kubectl-set", (o) => (o.spec = deployment({ version: "9" }).spec)],
        ["kubectl-set", (o) => (o.spec = deployment().spec)],
      ],
    ],
  ]) {
    test(`${what} is none`, async () => {
      const { refusal, warning } = await judge({ ...UPGRADE, edits });
      assert.deepEqual([refusal, warning], ["", ""]);
    });
  }

  test("to its count is none, unless the stack file sets the count", async () => {
    const edits = [scaled("kubectl")];
    const unset = await judge({ ...UPGRADE, edits, ignored: ["spec.replicas"] });
    assert.deepEqual([unset.refusal, unset.handling], ["", undefined]);
    const set = await judge({ ...UPGRADE, edits, from: { coreDns: { replicas: 2 } } });
    assert.deepEqual(set.lines, { "baton:coreDns": { replicas: 3 } });
    const declared = deployment({ replicas: 4 });
    const raised = await judge({ ...UPGRADE, declared, edits, to: { coreDns: { replicas: 4 }, ...SCALE_OUT } });
    assert.deepEqual([raised.refusal, raised.handling.forceOver], ["", "7"]);
  });
});

test("a workload that the state lacks is applied with its live count, if that is not the program's", async () => {
  const handlingOf = async (answer, ignored = []) => {
    const unstored = [{ id: "id", names: deployment(), ignored }];
    return verdictOn(await readAddons(apiOf(answer), { objects: [], releases: [], unstored })).handling;
  };
  const scaledBy = (manager, count) => () => served(deployment(), [scaled(manager, count)]);
  assert.deepEqual(await handlingOf(scaledBy("kubectl", 3), ["spec.replicas"]), { ignore: [], replicas: 3 });
  assert.deepEqual(await handlingOf(scaledBy("keda-operator", 0)), { ignore: [], replicas: 0 });
  assert.equal(await handlingOf(scaledBy("kubectl", 3)), undefined);
  for (const status of [404, 500])
    assert.equal(await handlingOf(() => Promise.reject(new ApiError(status, "")), ["spec.replicas"]), undefined);
});

describe("an edit of a configuration file", () => {
  const configMap = (name, data) => ({ apiVersion: "v1", kind: "ConfigMap", metadata: { name }, data });
  const replaced = (addon, file, [written, live, declared], situation) =>
    judge({
      addon,
      ignored: ["data"],
      written: configMap("old", { [file]: written }),
      declared: configMap("new", { [file]: declared }),
      edits: [["kubectl-patch", (object) => (object.data[file] = live)]],
      ...situation,
    });
  const corefile = (live, coreDns, written = corefileOf()) =>
    replaced("coredns", "Corefile", [written, live, corefileOf(aSpec({ coreDns }).coreDns)], { to: { coreDns } });
  const hosts = (port) => `corp.example:${port} {\n  hosts {\n    192.0.2.7 db.corp.example\n  }\n}\n`;
  const former = corefileOf()
    .replace(/^\.:1053[^]*/m, "")
    .replace(".:53", ".:1053");

  for (const [what, live, keys, written] of [
    ["a block", corefileOf() + hosts(53), { extraServerBlocks: hosts(53) }],
    ["a block on the first release's port", former + hosts(1053), { extraServerBlocks: hosts(53) }, former],
    ["another upstream", corefileOf().replace("/etc/resolv.conf", "10.0.0.4"), { forwardZones: { ".": ["10.0.0.4"] } }],
  ]) {
    test(`${what} in the Corefile is kept by the lines that are shown`, async () => {
      assert.deepEqual((await corefile(live, {}, written)).lines, { "baton:coreDns": keys });
      assert.equal((await corefile(live, keys, written)).refusal, "");
    });
  }

  test("a plugin in Baton's own block has no key, and a credential is not shown", async () => {
    assert.match((await corefile(corefileOf().replace("loop", "loop\nlog"), {})).refusal, /no key for .* \.:53/);
    const { refusal } = await corefile(`${corefileOf()}a {\n azure g:a {\n secret PRIVATE\n }\n}`, {});
    assert.match(refusal, /block for a:53.*holds a credential/);
    assert.doesNotMatch(refusal, /PRIVATE/);
  });

  test("a field of kube-proxy's is kept by the lines that are shown", async () => {
    const textOf = (config) => stringify(kubeProxyConfigurationOf(aSpec({ kubeProxy: { config } })));
    const edited = { mode: "ipvs", conntrack: { min: 5 } };
    const withConfig = (config) =>
      replaced("kube-proxy", "config.conf", [textOf({}), textOf(edited), textOf(config)], {
        to: { kubeProxy: { config } },
      });
    assert.deepEqual((await withConfig({ oomScoreAdj: 1 })).lines, { "baton:kubeProxy": { config: edited } });
    assert.equal((await withConfig({ oomScoreAdj: 1, ...edited })).refusal, "");
  });
});

describe("an edit of a user's addon", () => {
  test("is named without its value", async () => {
    const written = { apiVersion: "v1", kind: "Secret", metadata: { name: "token" }, data: { a: btoa("first") } };
    const declared = { ...written, data: undefined, stringData: { a: "first" } };
    const edits = [["kubectl-edit", (object) => (object.data.a = "PRIVATE")]];
    const { refusal } = await judge({ addon: "own", written, declared, edits });
    assert.match(refusal, /Secret token .*data\.a .*baton:addons\.own\.manifests/);
    assert.doesNotMatch(refusal, /PRIVATE/);
    assert.equal((await judge({ addon: "own", written, declared, edits: [] })).refusal, "");
  });

  test("by an autoscaler is none, and its count stays", async () => {
    const { refusal, handling } = await judge({ ...UPGRADE, addon: "own", edits: [scaled("kube-controller-manager")] });
    assert.deepEqual([refusal, handling], ["", { ignore: ["spec.replicas"], forceOver: undefined }]);
  });

  test("is refused when its chart is upgraded, and not before", async () => {
    const release = JSON.stringify({ manifest: `---\n# empty\n---\n${stringify(deployment())}`, config: { a: 1 } });
    const stored = { data: { release: btoa(gzipSync(release).toString("base64")) } };
    const api = apiOf(() => served(deployment(), [scaled("kubectl")]), [stored]);
    const refusalWith = async (keys) => {
      const releases = [{ addon: "web", name: "web", namespace: "a", values: { a: 1 }, isChanged: false, ...keys }];
      return verdictOn(await readAddons(api, { objects: [], releases })).refusal;
    };
    assert.equal(await refusalWith({}), "");
    for (const keys of [{ isChanged: true }, { values: { a: 2 } }])
      assert.match(await refusalWith(keys), /spec\.replicas \(by kubectl\).*baton:addons\.web\.values/);
  });

  test("with the helm command is refused until the stack file has the same values", async () => {
    const release = gzipSync(JSON.stringify({ config: { a: 1, db: { password: "PRIVATE" } } })).toString("base64");
    const refusalWith = async (manager, values) => {
      const api = apiOf(undefined, [{ metadata: { managedFields: [{ manager }] }, data: { release: btoa(release) } }]);
      const releases = [{ addon: "web", name: "web", namespace: "a", values, isChanged: false }];
      return verdictOn(await readAddons(api, { objects: [], releases })).refusal;
    };
    const refusal = await refusalWith("Helm", { a: 1 });
    assert.match(refusal, /Release a\/web .*: values\.db\.password \(by Helm\)\./);
    assert.doesNotMatch(refusal, /PRIVATE/);
    assert.equal(await refusalWith("Helm", { a: 1, b: 2, db: { password: "PRIVATE" } }), "");
    assert.equal(await refusalWith("pulumi-resource-kubernetes", { a: 2 }), "");
  });

  test("that cannot be read stops only an update that writes it", async () => {
    const api = apiOf(() => Promise.reject(new ApiError(500, "the conversion webhook is down")));
    const verdictWith = async (declared) => {
      const objects = [{ id: "id", addon: "own", declared, inputs: deployment(), ignored: [] }];
      return verdictOn(await readAddons(api, { objects, releases: [] }));
    };
    const { refusal, handling } = await verdictWith(deployment());
    assert.deepEqual([refusal, handling], ["", LEFT_ALONE]);
    assert.match((await verdictWith(UPGRADE.declared)).refusal, /conversion webhook is down/);
  });
});
