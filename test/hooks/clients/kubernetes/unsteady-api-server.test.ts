import "reflect-metadata";
import assert from "node:assert/strict";
import { KeyObject, webcrypto } from "node:crypto";
import { once } from "node:events";
import { createServer as createHttpServer } from "node:http";
import { createServer } from "node:https";
import { connect } from "node:net";
import { pipeline } from "node:stream";
import { text } from "node:stream/consumers";
import { test } from "node:test";
import { setTimeout } from "node:timers/promises";
import * as x509 from "@peculiar/x509";
import { WebSocketServer } from "ws";
import { ApiKubernetes } from "../../../../hooks/clients/kubernetes/client";
import { ApiServer } from "../../../../hooks/clients/kubernetes/http";
import { apiServerOn, callPod } from "../../../../hooks/clients/kubernetes/port-forward";
import { MINUTE, SECOND } from "../../../../model/util/time";
import { VirtualClock } from "../../../simulation/clock";
import { aPod, NOW } from "../../../support/model";

const LIMIT = { timeout: 20 * SECOND };
const BEHIND_PROXY = "api.invalid";

async function selfSigned() {
  const algorithm = { name: "ECDSA", namedCurve: "P-256", hash: "SHA-256" };
  const keys = await webcrypto.subtle.generateKey(algorithm, true, ["sign", "verify"]);
  const certificate = await x509.X509CertificateGenerator.createSelfSigned({
    name: "CN=test",
    keys,
    signingAlgorithm: algorithm,
    extensions: [
      new x509.SubjectAlternativeNameExtension([
        { type: "ip", value: "127.0.0.1" },
        { type: "dns", value: BEHIND_PROXY },
        { type: "dns", value: "kubernetes" },
      ]),
    ],
  });
  const key = KeyObject.from(keys.privateKey).export({ type: "pkcs8", format: "pem" });
  return { certificate: certificate.toString("pem"), key };
}

async function serve(t, answer, host = "127.0.0.1") {
  const pair = await selfSigned();
  const tls = { cert: pair.certificate, key: pair.key, ca: pair.certificate, requestCert: true };
  const server = createServer(tls, (request, response) => answer(new URL(request.url, "https://127.0.0.1"), response));
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => server.close().closeAllConnections());
  // Every port-forward leads back to this same server.
  new WebSocketServer({ server }).on("connection", (socket) => {
    const pod = connect(server.address().port, "127.0.0.1");
    socket.send(Buffer.of(0, 0, 0));
    socket.on("message", (message) => pod.write(message.subarray(1))).on("close", () => pod.destroy());
    pod.on("data", (data) => socket.send(Buffer.concat([Buffer.of(0), data]))).on("error", () => undefined);
  });
  const credentials = { ca: pair.certificate, cert: pair.certificate, key: pair.key };
  return new ApiServer(`https://${host}:${server.address().port}`, credentials, new VirtualClock(), 10 * SECOND);
}

/** Sets HTTPS_PROXY to a proxy that leads only to loopback, or that refuses with `status`. */
async function useProxy(t, status = 200) {
  const asked = [];
  const proxy = createHttpServer().on("connect", ({ url, headers }, client) => {
    asked.push(`${url.split(":")[0]} ${atob(headers["proxy-authorization"].slice("Basic ".length))}`);
    t.after(() => client.destroy());
    client.on("error", () => undefined).write(`HTTP/1.1 ${status} -\r\n\r\n`);
    if (status === 200) pipeline(client, connect(Number(url.split(":")[1]), "127.0.0.1"), client, () => undefined);
  });
  await once(proxy.listen(0, "127.0.0.1"), "listening");
  process.env.HTTPS_PROXY = `http://me:hunter2@127.0.0.1:${proxy.address().port}`;
  t.after(() => (delete process.env.HTTPS_PROXY, proxy.close()));
  return asked;
}

async function until(t, condition) {
  while (!condition()) await setTimeout(2, undefined, { signal: t.signal });
}

const aNodeObject = (name, resourceVersion) => ({ metadata: { name, resourceVersion } });
const event = (type, object) => `${JSON.stringify({ type, object })}\n`;

/** Each list of Nodes holds one, named for its number. The watches of Nodes are left open for the test to answer. */
async function watchNodes(t) {
  const watches = [];
  let lists = 0;
  const api = await serve(t, ({ pathname, searchParams }, response) => {
    const ofNodes = pathname.endsWith("nodes");
    if (searchParams.has("watch"))
      return ofNodes && watches.push({ response, from: searchParams.get("resourceVersion") });
    const items = ofNodes ? [aNodeObject(`listed-${++lists}`, "1")] : [];
    return response.end(JSON.stringify({ items, metadata: { resourceVersion: `${lists}00` } }));
  });
  const live = await new ApiKubernetes(api).watch();
  t.after(() => live.close());
  await until(t, () => watches.length === 1);
  return { live, watches };
}

test("a port-forward that is refused together with its upgrade fails at once", LIMIT, async (t) => {
  const { certificate: cert, key } = await selfSigned();
  const server = createServer({ cert, key });
  server.on("upgrade", (_, socket) => (socket.cork(), setImmediate(() => socket.uncork())));
  new WebSocketServer({ server }).on("connection", (socket) => socket.send(Buffer.from("\x01\0\0connection refused")));
  await once(server.listen(0, "127.0.0.1"), "listening");
  t.after(() => server.close().closeAllConnections());
  const api = new ApiServer(
    `https://127.0.0.1:${server.address().port}`,
    { ca: cert, cert, key },
    new VirtualClock(),
    0,
  );
  await assert.rejects(callPod(api, apiServerOn(api, "master-0"), { path: "/" }, text), /connection refused/);
});

test("a throttled call is repeated after its Retry-After", LIMIT, async (t) => {
  const times = [];
  const api = await serve(t, (_, response) => {
    if (times.push(api.clock.now() - NOW) === 1) response.writeHead(429, { "retry-after": "7" });
    response.end('{"ok":true}');
  });
  assert.deepEqual([await api.call("/version"), times], [{ ok: true }, [0, 7 * SECOND]]);
});

test("a call outlasts a dropped connection and a server without etcd", LIMIT, async (t) => {
  const answers = [(r) => r.destroy(), (r) => r.writeHead(500).end("etcd timed out"), (r) => r.end("[1]")];
  const api = await serve(t, (_, response) => answers.shift()(response));
  assert.deepEqual(await api.call("/version"), [1]);
});

test("a server that never answers is unreachable once the retry timeout ends", LIMIT, async (t) => {
  const api = await serve(t, (_, response) => response.destroy());
  await assert.rejects(api.call("/version"), { kind: "unreachable" });
  assert.ok(api.clock.now() > NOW && api.clock.now() <= NOW + api.retryTimeout);
});

test("a write is given longer than the API server gives a webhook that hangs, and a read is not", LIMIT, async (t) => {
  const api = await serve(t, (_, response) => response.end("{}"));
  const open = t.mock.method(api, "open");
  await new ApiKubernetes(api).evict(aPod());
  await api.call("/version");
  assert.deepEqual(
    open.mock.calls.map(({ arguments: [, { timeout }] }) => timeout > 34 * SECOND),
    [true, false],
  );
});

for (const status of [429, 500]) {
  test(`an eviction refused with ${status} is an answer, and is not repeated`, LIMIT, async (t) => {
    let calls = 0;
    const api = await serve(t, (_, response) => {
      calls++;
      response.writeHead(status, { "retry-after": "3" }).end('{"details":{"causes":[{"message":"A budget."}]}}');
    });
    const answer = await new ApiKubernetes(api).evict(aPod());
    assert.deepEqual([answer, calls], [{ accepted: false, reason: "A budget.", retryAfter: 3 * SECOND }, 1]);
  });
}

const attachments = (...pairs) =>
  JSON.stringify({
    metadata: {},
    items: pairs.map(([nodeName, persistentVolumeName, attached = true]) => ({
      spec: { nodeName, source: { persistentVolumeName } },
      status: { attached },
    })),
  });

test("drains that ask during a list of attachments share the next one", LIMIT, async (t) => {
  const lists = [];
  const kubernetes = new ApiKubernetes(await serve(t, (_, response) => lists.push(response)));
  const early = kubernetes.listAttachedVolumes("a", []);
  await until(t, () => lists.length === 1);
  const late = Promise.all(["a", "b", "c"].map((node) => kubernetes.listAttachedVolumes(node, [])));
  lists[0].end(attachments(["a", "old"]));
  await until(t, () => lists.length === 2);
  lists[1].end(attachments(["a", "new"], ["b", "kept"], ["c", "detached", false]));
  assert.deepEqual([await early, await late, lists.length], [["old"], [["new"], ["kept"], []], 2]);
});

test("a shared list that failed is not the answer to a later question", LIMIT, async (t) => {
  const answers = [(r) => r.writeHead(403).end("refused"), (r) => r.end(attachments(["a", "disk"]))];
  const kubernetes = new ApiKubernetes(await serve(t, (_, response) => answers.shift()(response)));
  await assert.rejects(kubernetes.listAttachedVolumes("a", []), { status: 403 });
  assert.deepEqual(await kubernetes.listAttachedVolumes("a", []), ["disk"]);
});

test("a watch cut in mid-event goes on from the last whole event", LIMIT, async (t) => {
  const { live, watches } = await watchNodes(t);
  watches[0].response.write(`${event("ADDED", aNodeObject("added", "101"))}{"type":"ADD`);
  await until(t, () => live.nodes.has("added"));
  watches[0].response.socket.destroy();
  await until(t, () => watches.length === 2);
  assert.equal(watches[1].from, "101");
  watches[1].response.write(event("DELETED", aNodeObject("listed-1", "102")));
  await until(t, () => live.nodes.size === 1);
  assert.deepEqual([...live.nodes.keys()], ["added"]);
});

for (const [how, expire] of [
  ["its status", (response) => response.writeHead(410).end("{}")],
  ["an event", (response) => response.end(event("ERROR", { code: 410 }))],
]) {
  test(`a watch that gets a 410 as ${how} lists afresh`, LIMIT, async (t) => {
    const { live, watches } = await watchNodes(t);
    expire(watches[0].response);
    await until(t, () => watches.length === 2);
    assert.deepEqual([watches[1].from, [...live.nodes.keys()]], ["200", ["listed-2"]]);
  });
}

test("calls and port-forwards go through HTTPS_PROXY", LIMIT, async (t) => {
  const asked = await useProxy(t);
  const api = await serve(t, (_, response) => response.end("[1]"), BEHIND_PROXY);
  assert.deepEqual(await api.call("/version"), [1]);
  assert.equal(await callPod(api, apiServerOn(api, "master-0"), { path: "/readyz" }, text), "[1]");
  assert.deepEqual(asked, Array(2).fill(`${BEHIND_PROXY} me:hunter2`));
});

test("a proxy that refuses is named, without its password and without advice to restore", LIMIT, async (t) => {
  await useProxy(t, 403);
  const api = await serve(t, (_, response) => response.end("[1]"), BEHIND_PROXY);
  const { message, ifRunning: remedy } = await api.call("/version").catch((failure) => failure);
  assert.match(message, /through the proxy 127\.0\.0\.1:\d+ .*403/);
  assert.match(remedy, /add api\.invalid to NO_PROXY/);
  assert.doesNotMatch(message + remedy, /hunter2|restore/);
});

for (const [what, call] of [
  ["a call", (api) => api.call("/version")],
  ["a call to a pod", (api) => callPod(api, apiServerOn(api, "master-0"), { path: "/readyz" }, text)],
]) {
  test(`${what} whose answer trickles for ever ends at its deadline`, LIMIT, async (t) => {
    const timers = t.mock.method(globalThis, "setTimeout");
    const api = await serve(t, (_, response) => {
      const drip = setInterval(() => {
        response.write(" ");
        for (const {
          arguments: [fire, delay],
        } of timers.mock.calls)
          if (delay >= MINUTE) fire();
      }, 2);
      response.on("close", () => clearInterval(drip));
    });
    await assert.rejects(call(api), /no full answer within 2 min/);
  });
}

test("a list whose continue token has expired starts again, and holds nothing twice", LIMIT, async (t) => {
  const page = (item, metadata) => (r) => r.end(JSON.stringify({ items: [item], metadata }));
  const answers = [
    page("gone since", { continue: "old" }),
    (r) => r.writeHead(410).end('{"reason":"Expired","metadata":{"continue":"inconsistent"}}'),
    page("a", { continue: "new" }),
    page("b", { resourceVersion: "2" }),
  ];
  const tokens = [];
  const api = await serve(t, ({ searchParams }, response) => {
    tokens.push(searchParams.get("continue"));
    answers.shift()(response);
  });
  assert.deepEqual(await api.list("/api/v1/pods", String), { items: ["a", "b"], resourceVersion: "2" });
  assert.deepEqual(tokens, [null, "old", null, "new"]);
});

test("a list whose token always expires gives up", LIMIT, async (t) => {
  const api = await serve(t, ({ searchParams }, response) =>
    searchParams.has("continue")
      ? response.writeHead(410).end("{}")
      : response.end('{"items":[],"metadata":{"continue":"a"}}'),
  );
  await assert.rejects(api.list("/api/v1/pods", String), { status: 410 });
});
