import assert from "node:assert/strict";
import { test } from "node:test";
import { ApiCredentials } from "../../../../hooks/clients/kubernetes/credentials";
import { ApiError } from "../../../../hooks/clients/kubernetes/http";
import { makeServiceAccountKey } from "../../../../hooks/common/pki";
import { kidOf } from "../../../../model/stored/keys";
import { apiWith } from "../../../support/api";

const secret = (name, data = {}) => ({
  metadata: { namespace: "shop", name },
  data: Object.fromEntries(Object.entries(data).map(([key, text]) => [key, btoa(text)])),
});

function clientOf(secrets, statuses = {}) {
  const calls = [];
  const call = async (path, { method }) => {
    const name = path.split("/").at(-1);
    calls.push(`${method} ${name}`);
    if (statuses[name]) throw new ApiError(statuses[name], "denied by a policy");
  };
  return { calls, credentials: new ApiCredentials({ ...apiWith({ secrets }), call }) };
}

test("every Secret is written, one that is gone is passed over, and one that is refused is named", async () => {
  const secrets = Array.from({ length: 20 }, (_, index) => secret(`s${index}`));
  const { calls, credentials } = clientOf(secrets, { s3: 404 });
  assert.equal(await credentials.rewriteSecrets(), 20);
  assert.equal(new Set(calls).size, 20);
  await assert.rejects(clientOf(secrets, { s17: 403 }).credentials.rewriteSecrets(), {
    kind: "secret-not-rewritten",
    message: /shop\/s17 .* denied by a policy/,
  });
});

test("only a token that another key signed is issued again", async () => {
  const key = makeServiceAccountKey();
  const token = (kid) => `${Buffer.from(JSON.stringify({ alg: "RS256", kid })).toString("base64url")}.claims.signature`;
  const secrets = [
    secret("old", { token: token("other") }),
    secret("new", { token: token(kidOf(key)) }),
    secret("empty"),
  ];
  assert.deepEqual(await clientOf(secrets).credentials.reissueTokens(key), ["shop/old"]);
});

test("a bootstrap token of the user's is never deleted", async () => {
  const { calls, credentials } = clientOf([
    secret("gone", { description: "Lets apps-aaaaa join. Baton removes it." }),
    secret("kept", { description: "Lets apps-bbbbb join. Baton removes it." }),
    secret("users", { description: "For the edge nodes" }),
    secret("plain"),
  ]);
  await credentials.deleteBootstrapTokens((holder) => holder !== "apps-bbbbb");
  assert.deepEqual(calls, ["DELETE gone"]);
});
