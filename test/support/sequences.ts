// Sequences of an operator's steps that both the lifecycle scenario and the long suite run.
import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { callAzure } from "../../sandbox/harness/hub-vnet";

const ACCOUNT_API = "2024-01-01";

/** Runs an update that must succeed, and must neither build nor delete a machine. */
export async function assertUpdateAdopts(scenario, machines) {
  const since = Date.now();
  const { output } = await scenario.stack.up();
  assert.match(output, /This update adopts \S+, which exists and matches the stack file/);
  assert.deepEqual(await scenario.machineNames(), machines);
  const puts = (await scenario.writesSince(since)).filter(
    ({ method, caller }) => method === "PUT" && caller === "pulumi",
  );
  assert.deepEqual(
    puts.filter(({ path }) => /Microsoft\.Compute|networkInterfaces/i.test(path)),
    [],
  );
  assert.deepEqual(await scenario.stack.preview(), []);
}

export async function setSecret({ sandbox }, path, value) {
  const { exitCode, stderr } = await sandbox.exec(["pulumi", "config", "set", "--secret", "--path", `baton:${path}`], {
    stdin: value,
  });
  assert.equal(exitCode, 0, stderr);
}

/** Calls a method of the client of the cluster state blob, or of one beside it, as someone with the account's key might. Gives its text. */
export async function onRecordBlob(scenario, method, blob = "record.json") {
  const id = (await scenario.resourceIds())
    .find((each) => /\/storageaccounts\/\w+\/blobservices\/default\/containers\/baton$/.test(each))
    .replace(/\/blobservices\/.*/, "");
  const { keys } = await callAzure(scenario.sandbox, "POST", `${id}/listKeys`, ACCOUNT_API);
  const script = `const { BlobClient, StorageSharedKeyCredential: Key } = require("@azure/storage-blob");
    const { ACCOUNT, KEY } = process.env;
    new BlobClient("https://" + ACCOUNT + ".blob.core.windows.net/baton/${blob}", new Key(ACCOUNT, KEY))
      .${method}().then((result) => console.log(String(result)));`;
  const env = { ACCOUNT: id.split("/").at(-1), KEY: keys[0].value };
  const { exitCode, stdout, stderr } = await scenario.sandbox.exec(["node", "-e", script], { env });
  assert.equal(exitCode, 0, stderr);
  return stdout;
}

/** Takes a snapshot, and then adds an addon. Gives the snapshot's name, and a check that the addon is in the cluster. */
export async function addAnAddonAfterASnapshot(scenario) {
  const [{ name }] = JSON.parse(await scenario.batonSays("snapshot", "--json")).snapshots;
  const motd =
    "{ apiVersion: v1, kind: ConfigMap, metadata: { name: motd, namespace: default }, data: { text: hello } }";
  writeFileSync(join(scenario.folder, "motd.yaml"), motd);
  scenario.stack.set({ "addons.motd": { manifests: "./motd.yaml" } });
  await scenario.stack.up();
  const read = () => scenario.cluster.kubectl(["get", "configmap/motd", "-o", "jsonpath={.data.text}"]);
  return { name, assertAddonIsThere: async () => assert.equal(await read(), "hello") };
}
