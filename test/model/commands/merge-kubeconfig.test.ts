import assert from "node:assert/strict";
import { test } from "node:test";
import { parse } from "yaml";
import { mergeKubeconfig } from "../../../model/commands/merge-kubeconfig";

const PROD = {
  name: "prod",
  owner: "ours",
  stack: "prod",
  cluster: { server: "https://192.0.2.1:6443", "certificate-authority-data": "Q0E=" },
  user: { exec: { command: "node" } },
};
const OTHER = `apiVersion: v1
kind: Config
# my laptop's cluster
clusters:
- name: local
  cluster: {server: "https://127.0.0.1:6443"}
users:
- name: local
  user: {token: keep-me}
contexts:
- name: local
  context: {cluster: local, user: local}
current-context: local
`;

const merged = (text, change = {}) => mergeKubeconfig(text, { ...PROD, ...change }).text;

test("it adds to a file as people save it, and keeps the rest", () => {
  const spellings = [OTHER, OTHER.replaceAll("\n", "\r\n"), `---\n${OTHER}`, JSON.stringify(parse(OTHER))];
  for (const text of spellings) {
    const { clusters, users, contexts, "current-context": current } = parse(merged(text));
    assert.deepEqual(
      [clusters, users, contexts].map((list) => list.map(({ name }) => name).join()),
      Array(3).fill("local,prod"),
    );
    assert.deepEqual([users[0].user, users[1].user, current], [{ token: "keep-me" }, PROD.user, "prod"]);
    assert.equal(merged(merged(text)), merged(text));
  }
  assert.match(merged(spellings[1]), /^[^\n]*\r\n[^]*# my laptop's cluster\r\n/);
  assert.doesNotThrow(() => JSON.parse(merged(spellings[3])));
});

test("it fills a file that is empty, or that kubectl has emptied", () => {
  for (const text of [
    "",
    "\n# nothing\n",
    "---\n",
    "apiVersion: v1\nkind: Config\nclusters: null\nusers: []\ncontexts:\n",
  ]) {
    const { kind, clusters, contexts } = parse(merged(text));
    assert.deepEqual(
      [kind, clusters[0].cluster.server, contexts],
      ["Config", PROD.cluster.server, [{ name: "prod", context: { cluster: "prod", user: "prod" } }]],
    );
  }
});

test("it follows a cluster to a new address, and keeps the context's namespace", () => {
  const before = merged("").replace("    user: prod", "    user: prod\n    namespace: shop");
  const { clusters, contexts } = parse(
    merged(before, { cluster: { ...PROD.cluster, server: "https://192.0.2.9:6443" } }),
  );
  assert.deepEqual(
    [clusters.map(({ cluster }) => cluster.server), contexts[0].context.namespace],
    [["https://192.0.2.9:6443"], "shop"],
  );
});

test("it overwrites no entry of another cluster, and no file that is not a kubeconfig", () => {
  for (const text of [OTHER.replaceAll("local", "prod"), "users: [{name: prod, user: {token: x}}]"])
    assert.deepEqual(mergeKubeconfig(text, PROD), { problem: "name-taken" });
  for (const text of ["just text", "- a list", "clusters: text"])
    assert.deepEqual(mergeKubeconfig(text, PROD), { problem: "unreadable" }, text);
  for (const text of ["a: 1\nb: [", "a: 1\n---\nb: 2", "a:\n\tb: 2"])
    assert.deepEqual(mergeKubeconfig(text, PROD), { problem: "unreadable", line: 2 }, text);
});

test("a name that kubectl would take for a boolean stays text", () => {
  assert.equal(parse(merged("", { name: "no" }), { version: "1.1" })["current-context"], "no");
});
