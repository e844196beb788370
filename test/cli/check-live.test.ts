import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { generateKeyPairSync, KeyObject, webcrypto, X509Certificate } from "node:crypto";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { createServer } from "node:https";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { describe, test } from "node:test";
import "reflect-metadata";
import * as x509 from "@peculiar/x509";
import { confinedProjectOf } from "../../cli/confined-project";
import { readKubeconfig } from "../../cli/read-kubeconfig";
import { mergeKubeconfig } from "../../model/commands/merge-kubeconfig";
import { issueClientCertificate, makeAuthorities } from "../../hooks/common/pki";
import { connectAsReader } from "../../hooks/connect";
import { kubeconfigOf } from "../../model/stored/keys";
import { DAY } from "../../model/util/time";
import { compiledFile } from "../../sandbox/support/paths";

const STACK = `config:
  azure-native:location: westeurope
  baton:kubernetesVersion: "1.35.9"
  baton:nodePools: { apps: { vmSize: Standard_D4ds_v5, count: 2 } }
`;
const PROJECT = { "project/Pulumi.yaml": "name: platform\nruntime: nodejs\n", "project/Pulumi.prod.yaml": STACK };

/** A value `{ link }` makes a symbolic link. */
function folderWith(t, files) {
  const root = mkdtempSync(join(tmpdir(), "baton-"));
  t.after(() => rmSync(root, { recursive: true }));
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(root, name)), { recursive: true });
    if (typeof content === "string") writeFileSync(join(root, name), content);
    else symlinkSync(content.link, join(root, name));
  }
  return (name) => join(root, name);
}

describe("a reviewed project", () => {
  const NOT_OWN = /is not one of the project's own files/;

  test("reads its own files, also through a link, and no other", (t) => {
    const at = folderWith(t, {
      ...PROJECT,
      "outside/file": "theirs",
      "project/scripts/join.sh": "ours",
      "project/..dots": "ours",
      "project/inner": { link: "scripts/join.sh" },
      "project/scripts/outer": { link: "../../outside/file" },
      "project/folder": { link: "../outside" },
      "project/.git/config": "a token",
      "project/config": { link: ".git/config" },
      "project/kubeconfig": "a key",
    });
    const { files } = confinedProjectOf(at("project/Pulumi.prod.yaml"), at("project/kubeconfig"));
    assert.deepEqual(
      ["scripts/join.sh", "inner", "..dots"].map((path) => files.read(path)),
      ["ours", "ours", "ours"],
    );
    const others = [
      "../outside/file",
      "../missing",
      at("outside/file"),
      "scripts/outer",
      "folder/file",
      ".git/config",
      "config",
      "kubeconfig",
    ];
    for (const path of others) assert.throws(() => files.read(path), NOT_OWN, path);
    for (const path of ["..", "folder", "scripts"]) assert.throws(() => files.list(path), NOT_OWN, path);
    assert.throws(() => files.read("missing"), /There is no file missing/);
  });

  test("follows no link from its stack file or its Pulumi.yaml", (t) => {
    for (const name of Object.keys(PROJECT)) {
      const at = folderWith(t, { ...PROJECT, outside: PROJECT[name], [name]: { link: "../outside" } });
      const path = at("project/Pulumi.prod.yaml");
      assert.throws(() => confinedProjectOf(path).read(path), NOT_OWN, name);
    }
  });

  test("does not grow past its checkout when its Pulumi.yaml is deleted", (t) => {
    const at = folderWith(t, {
      ...PROJECT,
      "project/proposed/.git": "gitdir: ..",
      "project/proposed/Pulumi.prod.yaml": STACK,
    });
    assert.equal(confinedProjectOf(at("project/proposed/Pulumi.prod.yaml")).folder, at("project/proposed"));
  });
});

const authority = makeAuthorities(Date.now()).then(({ clusterCas: [ca] }) => ca);

async function aKubeconfig(days = 365) {
  const ca = await authority;
  const pair = await issueClientCertificate(ca, "CN=baton:reader:first", Date.now(), days * DAY);
  return JSON.parse(kubeconfigOf("prod", "127.0.0.1", ca.certificate, pair));
}

describe("a review's kubeconfig", () => {
  const read = (t, content, now = Date.now(), files = {}) =>
    readKubeconfig(
      folderWith(t, { ...files, kubeconfig: typeof content === "string" ? content : JSON.stringify(content) })(
        "kubeconfig",
      ),
      now,
    );

  test("gives the endpoint and the certificate, which may be in a file beside it", async (t) => {
    const config = await aKubeconfig();
    const { user } = config.users[0];
    const certificate = atob(user["client-certificate-data"]);
    config.users[0].user = { "client-certificate": "reader.crt", "client-key-data": user["client-key-data"] };
    const { endpoint, credentials, warnings } = await read(t, config, Date.now(), { "reader.crt": certificate });
    assert.deepEqual(
      [endpoint, new X509Certificate(credentials.cert).subject, warnings],
      ["https://127.0.0.1:6443", "CN=baton:reader:first", []],
    );
    assert.equal(await read(t, "\n"), undefined);
  });

  test("of a fleet gives each stack its own context, and a new stack none", async (t) => {
    const { clusters, users } = await aKubeconfig();
    const withStack = (text, [stack, server]) =>
      mergeKubeconfig(text, {
        name: `${stack}-weu`,
        stack,
        owner: stack,
        cluster: { ...clusters[0].cluster, server },
        user: users[0].user,
      }).text;
    const kubeconfig = Object.entries({ dev: "https://127.0.0.2", prod: "https://127.0.0.3" }).reduce(withStack, "");
    const endpointOf = async (stack) =>
      (await readKubeconfig(folderWith(t, { kubeconfig })("kubeconfig"), Date.now(), stack))?.endpoint;
    assert.deepEqual(await Promise.all(["dev", "prod", "new"].map(endpointOf)), [
      "https://127.0.0.2",
      "https://127.0.0.3",
      undefined,
    ]);
  });

  test("warns in its last 30 days, and is refused after them", async (t) => {
    const config = await aKubeconfig();
    assert.match((await read(t, config, Date.now() + 340 * DAY)).warnings[0].message, /expires on \d{4}-/);
    await assert.rejects(read(t, config, Date.now() + 366 * DAY), { kind: "kubeconfig-expired" });
  });

  test("is refused if it needs a program or is damaged, and is never quoted", async (t) => {
    const config = await aKubeconfig();
    const { user } = config.users[0];
    const withUser = (other) => ({ ...config, users: [{ name: "prod", user: other }] });
    const { privateKey } = generateKeyPairSync("ec", { namedCurve: "P-256" });
    for (const [content, message] of [
      [withUser({ ...user, exec: { command: "kubelogin" } }), /starts no program/],
      [withUser({ token: "canary" }), /has no client certificate/],
      [withUser({ ...user, "client-key-data": btoa("canary") }), /damaged certificate or key/],
      [withUser({ ...user, "client-key-data": btoa(privateKey.export({ type: "pkcs8", format: "pem" })) }), /damaged/],
      [{ ...config, clusters: [{ name: "prod", cluster: { server: "http://127.0.0.1" } }] }, /no https/],
      [{ ...config, "current-context": "other" }, /no current context/],
      ["users: [canary", /cannot be parsed/],
    ])
      await assert.rejects(
        read(t, content),
        (thrown) => message.test(thrown.message) && !thrown.message.includes("canary"),
      );
  });
});

describe("a review's first read", () => {
  async function serve(t, status) {
    const algorithm = { name: "ECDSA", namedCurve: "P-256", hash: "SHA-256" };
    const keys = await webcrypto.subtle.generateKey(algorithm, true, ["sign", "verify"]);
    const extensions = [new x509.SubjectAlternativeNameExtension([{ type: "ip", value: "127.0.0.1" }])];
    const made = await x509.X509CertificateGenerator.createSelfSigned({
      name: "CN=api",
      keys,
      signingAlgorithm: algorithm,
      extensions,
    });
    const pair = {
      cert: made.toString("pem"),
      key: KeyObject.from(keys.privateKey).export({ type: "pkcs8", format: "pem" }),
    };
    const server = createServer(pair, (_request, response) => response.writeHead(status).end("{}"));
    await once(server.listen(0, "127.0.0.1"), "listening");
    t.after(() => server.close().closeAllConnections());
    const endpoint = `https://127.0.0.1:${server.address().port}`;
    let now = 0;
    const clock = { now: () => now, sleep: async (time) => void (now += time) };
    return { server, read: (ca = pair.cert) => connectAsReader(endpoint, { ...pair, ca }, clock).readPublished() };
  }

  test("tells a missing copy, a revoked kubeconfig, another CA and an outage apart", async (t) => {
    const { server, read } = await serve(t, 404);
    assert.equal(await read(), undefined);
    await assert.rejects((await serve(t, 403)).read(), { kind: "kubeconfig-revoked" });
    await assert.rejects((await serve(t, 401)).read(), { kind: "kubeconfig-untrusted" });
    await assert.rejects(read((await authority).certificate), { kind: "kubeconfig-untrusted" });
    server.close().closeAllConnections();
    await assert.rejects(read(), { kind: "unreachable", remedy: /authorizedIpRanges/ });
  });
});

describe("baton check --live", () => {
  const baton = (cwd, ...args) =>
    spawnSync(process.execPath, [compiledFile("cli/main.js"), ...args], { cwd, encoding: "utf8", env: { PATH: "" } });

  test("prints a wrong file's errors in each format, before any sign-in", (t) => {
    const stack = `${STACK}  baton:controlPlane: { auditPolicyFile: ../outside }\n`;
    const at = folderWith(t, { ...PROJECT, outside: "canary: [", "project/Pulumi.prod.yaml": stack });
    const [text, json, markdown] = [[], ["--json"], ["--markdown"]].map((flags) => {
      const { status, stdout, stderr } = baton(at("project"), "check", "Pulumi.prod.yaml", "--live", ...flags);
      assert.deepEqual([status, stderr], [1, ""]);
      return stdout;
    });
    assert.match(
      text,
      /^error: invalid-value: baton:controlPlane\.auditPolicyFile .* not one of the project's own files.* \(line 5\)\n$/,
    );
    assert.deepEqual(JSON.parse(json).errors, [text.slice("error: ".length, -1)]);
    assert.match(markdown, /^### The preview failed\n\n- invalid-value: /);
  });

  test("exits 2 for flags that do not go together", () => {
    for (const args of [
      ["check", "a", "--markdown"],
      ["check", "a", "--kubeconfig", "b"],
      ["check", "a", "--live", "--from", "b"],
      ["check", "a", "--live", "--json", "--markdown"],
      ["kubeconfig", "--admin", "--reader"],
    ])
      assert.equal(baton(".", ...args).status, 2, args.join(" "));
  });
});
