import assert from "node:assert/strict";
import { test } from "node:test";
import { openKeyVault } from "../../../../hooks/clients/azure/key-vault";
import { OWNER, TENANT_ID } from "../../../../sandbox/azure/tenant";
import { GROUP } from "../../../sandbox/azure/bodies";
import { field } from "../../../sandbox/azure/test-azure";
import { makeKeyVault, VAULT_BODY } from "../../../support/key-vault";
import { connected } from "./connected";

const VAULTS = `${GROUP}/providers/Microsoft.KeyVault/vaults`;

async function withVault(t) {
  const { azure, arm } = await connected(t);
  return { azure, vault: await openKeyVault(arm, await makeKeyVault(azure.azure)) };
}

test("a secret is saved, read in its newest version, and listed over several pages", async (t) => {
  const { azure, vault } = await withVault(t);
  assert.equal(await vault.read("first"), undefined);
  const names = Array.from({ length: 30 }, (_, at) => `Keys-${String(at).padStart(2, "0")}`);
  for (const name of names) await vault.save(name, '"older"');
  await vault.save("keys-00", '"newer"');
  assert.deepEqual([await vault.read("KEYS-00"), await vault.read("Keys-01")], ['"newer"', '"older"']);
  assert.deepEqual(await vault.names(), names);
  const journal = await azure.azure.control({ kind: "journal" });
  assert.equal(journal.filter(({ path }) => path === "//keys.vault.azure.net/secrets").length, 3);
});

test("a first request that is a write keeps its body through the challenge", async (t) => {
  const { vault } = await withVault(t);
  await vault.save("keys", "{}");
  assert.equal(await vault.read("keys"), "{}");
});

test("a name or a value beyond Key Vault's limits is refused, and the value is not logged", async (t) => {
  const { azure, vault } = await withVault(t);
  await vault.save("n".repeat(127), "x".repeat(25_600));
  for (const name of ["n".repeat(128), "under_score"])
    await assert.rejects(vault.save(name, "{}"), { statusCode: 400, code: "BadParameter" });
  await assert.rejects(vault.save("large", "canary".padEnd(25_601)), /maximum permitted length/);
  assert.doesNotMatch(azure.log.join("\n"), /canary/);
});

test("Contributor has no right to secrets, Secrets User reads, and Secrets Officer also writes", async (t) => {
  const { azure, arm } = await connected(t);
  await azure.put(`${VAULTS}/keys`, VAULT_BODY);
  const vault = await openKeyVault(arm, `${VAULTS}/keys`);
  const outcome = (call) =>
    call.then(
      () => "allowed",
      ({ code }) => code,
    );
  const outcomes = async () => [
    await outcome(vault.names()),
    await outcome(vault.read("keys")),
    await outcome(vault.save("keys", "{}")),
  ];
  assert.deepEqual(await outcomes(), ["Forbidden", "Forbidden", "Forbidden"]);
  await azure.grant(OWNER.objectId, "secretsUser", `${VAULTS}/keys`);
  assert.deepEqual(await outcomes(), ["allowed", "allowed", "Forbidden"]);
  await azure.grant(OWNER.objectId, "secretsOfficer", GROUP);
  assert.deepEqual(await outcomes(), ["allowed", "allowed", "allowed"]);
});

test("a token for Resource Manager gets the challenge, and a vault that does not exist gives no answer", async (t) => {
  const { azure } = await withVault(t);
  const answer = await azure.http("GET", "https://keys.vault.azure.net/secrets?api-version=7.6");
  assert.deepEqual([answer.status, field(answer, "error.code")], [401, "Unauthorized"]);
  assert.equal(
    answer.headers["www-authenticate"],
    `Bearer authorization="https://login.microsoftonline.com/${TENANT_ID}", resource="https://vault.azure.net"`,
  );
  await assert.rejects(azure.http("GET", "https://other.vault.azure.net/secrets"), { code: "ECONNRESET" });
});

test("a vault's name is a host name, so it is unique across resource groups", async (t) => {
  const { azure } = await withVault(t);
  assert.equal(await azure.refusal("PUT", `${VAULTS}/Keys`, VAULT_BODY), "VaultAlreadyExists");
  for (const name of ["ab", "a--b", "1st", "k".repeat(25)])
    assert.equal(await azure.refusal("PUT", `${VAULTS}/${name}`, VAULT_BODY), "InvalidResourceName");
});
