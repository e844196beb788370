// Reads a cluster's public issuer as Entra ID would, and follows tokens through a change of issuer.
import assert from "node:assert/strict";
import { createPublicKey, verify } from "node:crypto";
import { setTimeout } from "node:timers/promises";

const AUDIENCE = "api://AzureADTokenExchange";
const ACCOUNT = "token-holder";
const TOKEN_PATH = `/api/v1/namespaces/default/serviceaccounts/${ACCOUNT}/token`;

/** The token goes to curl on its standard input. The status is 0 if nothing answers. */
async function ask({ sandbox }, url, { token = undefined, body = undefined, flags = [] } = {}) {
  const options = [
    ...(token ? [`header = "Authorization: Bearer ${token}"`] : []),
    ...(body ? ['header = "Content-Type: application/json"', `data = ${JSON.stringify(JSON.stringify(body))}`] : []),
  ];
  const curl = ["curl", "-s", "-m", "5", "-w", "\n%{http_code}", "-K", "-", ...flags, url];
  const { stdout } = await sandbox.exec(curl, { stdin: options.join("\n") });
  return { status: Number(stdout.slice(-3)), text: stdout.slice(0, -4) };
}

async function fetchPublic(scenario, url) {
  const { status, text } = await ask(scenario, url);
  assert.equal(status, 200, `${url}: ${text}`);
  return JSON.parse(text);
}

export function partsOf(token) {
  const [header, claims] = token
    .split(".")
    .slice(0, 2)
    .map((part) => JSON.parse(Buffer.from(part, "base64url").toString()));
  return { header, claims };
}

export async function issuerUrlOf({ stack }) {
  return JSON.parse((await stack.pulumi("stack", "output", "--json")).stdout).oidcIssuerUrl;
}

async function publishedKeys(scenario, issuer) {
  const discovery = await fetchPublic(scenario, `${issuer}/.well-known/openid-configuration`);
  assert.deepEqual([discovery.issuer, discovery.id_token_signing_alg_values_supported], [issuer, ["RS256"]]);
  return (await fetchPublic(scenario, discovery.jwks_uri)).keys;
}

export async function assertPublishesKids(scenario, kids) {
  const keys = await publishedKeys(scenario, await issuerUrlOf(scenario));
  assert.deepEqual(keys.map(({ kid }) => kid).sort(), kids.toSorted());
}

/** A new token for Entra ID names the stack's issuer, and verifies with what is published there. Gives its `kid`. */
export async function assertTokenVerifies(scenario) {
  const mint = ["create", "token", "default", "-n", "default", `--audience=${AUDIENCE}`];
  const [issuer, token] = await Promise.all([issuerUrlOf(scenario), scenario.cluster.kubectl(mint)]);
  const { header, claims } = partsOf(token);
  assert.deepEqual([header.alg, claims.iss, claims.aud], ["RS256", issuer, [AUDIENCE]]);
  const key = (await publishedKeys(scenario, issuer)).find(({ kid }) => kid === header.kid);
  assert.deepEqual(Object.keys(key).sort(), ["alg", "e", "kid", "kty", "n", "use"]);
  const [, signed, signature] = /^(.*)\.(.*)$/.exec(token.trim());
  assert.ok(
    verify("sha256", Buffer.from(signed), createPublicKey({ key, format: "jwk" }), Buffer.from(signature, "base64url")),
  );
  return header.kid;
}

export async function assertNothingElseIsPublic(scenario) {
  const own = (await scenario.resourceIds()).flatMap((id) => /storageaccounts\/(baton\w+)$/.exec(id)?.[1] ?? []);
  const urls = [
    `${await issuerUrlOf(scenario)}?restype=container&comp=list`,
    `https://${own[0]}.blob.core.windows.net/baton/record.json`,
  ];
  const answers = await Promise.all(urls.map((url) => ask(scenario, url)));
  assert.deepEqual(
    answers.map(({ text }) => /<Code>(\w+)/.exec(text)?.[1]),
    ["ResourceNotFound", "PublicAccessNotPermitted"],
  );
}

/** A token for the API server, with which more can be asked for. */
export async function aTokenHolder({ cluster }) {
  const [metadata, apiGroup] = [{ name: ACCOUNT, namespace: "default" }, "rbac.authorization.k8s.io"];
  const rules = [
    { apiGroups: [""], resources: ["serviceaccounts/token"], resourceNames: [ACCOUNT], verbs: ["create"] },
  ];
  await cluster.apply(
    { apiVersion: "v1", kind: "ServiceAccount", metadata },
    { apiVersion: `${apiGroup}/v1`, kind: "Role", metadata, rules },
    {
      apiVersion: `${apiGroup}/v1`,
      kind: "RoleBinding",
      metadata,
      roleRef: { apiGroup, kind: "Role", name: ACCOUNT },
      subjects: [{ kind: "ServiceAccount", ...metadata }],
    },
  );
  return (await cluster.kubectl(["create", "token", ACCOUNT, "-n", "default", "--duration=2h"])).trim();
}

/** With `token`, asks each ready API server for a new one, and shows each of those to every one of them. */
async function tryEveryServer(scenario, token) {
  const { machines } = await scenario.sandbox.control({ kind: "inventory" });
  const masters = machines.filter(({ hostName }) => hostName.startsWith("master-"));
  const call = ({ address }, path, options) =>
    ask(scenario, `https://${address}:6443${path}`, { ...options, flags: ["-k", "--connect-timeout", "1"] });
  const probes = await Promise.all(masters.map((master) => call(master, "/readyz")));
  const ready = masters.filter((_, index) => probes[index].status === 200);
  const answers = [];
  for (const minter of ready) {
    const { status, text } = await call(minter, TOKEN_PATH, { token, body: { spec: {} } });
    answers.push({ status, server: minter.hostName, issuer: partsOf(token).claims.iss });
    const fresh = status === 201 && JSON.parse(text).status.token;
    for (const server of fresh ? ready : []) {
      const answer = await call(server, "/api", { token: fresh });
      answers.push({
        status: answer.status,
        server: server.hostName,
        issuer: partsOf(fresh).claims.iss,
        isCrossed: server !== minter,
      });
    }
  }
  return answers;
}

/** No API server refuses `token`, or a token from another API server, during the work or after it. Gives the counts. */
export async function assertNoTokenIsRefused(scenario, token, work) {
  const answers = [];
  let isDone = false;
  const asking = (async () => {
    for (; !isDone; await setTimeout(2000)) answers.push(...(await tryEveryServer(scenario, token)));
  })();
  await work().finally(() => ((isDone = true), asking));
  assert.deepEqual(
    answers.filter(({ status }) => status === 401),
    [],
  );
  assert.deepEqual([...new Set((await tryEveryServer(scenario, token)).map(({ status }) => status))], [201, 200]);
  const accepted = answers.filter(({ status }) => status === 200 || status === 201);
  const crossed = accepted.filter(({ isCrossed }) => isCrossed);
  assert.equal(new Set(crossed.map(({ issuer }) => issuer)).size, 2, "Tokens of both issuers must have crossed.");
  return `0 of ${answers.length} tokens refused, ${accepted.length} accepted, ${crossed.length} of them from another API server`;
}
