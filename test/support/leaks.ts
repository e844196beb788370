// The places where a secret must never be.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { RUNS_FOLDER } from "../../model/boot/script";
import { API_VERSIONS } from "../../sandbox/azure/arm/api-versions";
import { callAzure } from "../../sandbox/harness/hub-vnet";
import { onRecordBlob } from "./sequences";

/** Samples the command line of every process, the machines' among them. Gives the function that returns those so far. */
export function watchCommandLines() {
  const seen = new Set();
  setInterval(() => {
    for (const pid of readdirSync("/proc").filter(Number)) {
      try {
        seen.add(readFileSync(`/proc/${pid}/cmdline`, "latin1"));
      } catch {
        // It has ended.
      }
    }
  }, 200).unref();
  return () => [...seen].join("\n");
}

/** By name, each in the forms in which it could be met. */
export async function secretsOf({ stack, sandbox, cluster }, planted) {
  const { resources } = JSON.parse((await stack.pulumi("stack", "export", "--show-secrets")).stdout).deployment;
  const keys = JSON.parse(JSON.parse(resources.find(({ urn }) => urn.endsWith("-keyring")).outputs.stdout.plaintext));
  const privateKeys = [...JSON.stringify(keys).matchAll(/BEGIN PRIVATE KEY-----\\n[^\\]+\\n([^\\]+)/g)];
  const encryptionKeys = [...keys.encryptionKeys, ...Object.values(keys.added.encryptionKey)];
  const stored = (await cluster.list("secrets")).map(({ data = {} }) => data);
  const own = {
    ...planted,
    "the client secret": (await sandbox.exec(["printenv", "ARM_CLIENT_SECRET"])).stdout.trim(),
    ...Object.fromEntries(privateKeys.map(([, line], index) => [`private key ${index}`, line])),
    ...Object.fromEntries(encryptionKeys.map((key, index) => [`encryption key ${index}`, key])),
    "the CA's key, whole": keys.clusterCas[0].key,
    "the token seed": keys.tokenSeed,
    "a bootstrap token": atob(stored.find((data) => data["token-secret"])["token-secret"]),
    "the backups' signature": /sig=([^& ]+)/.exec(atob(stored.find((data) => data.settings).settings))[1],
  };
  return Object.entries(own).map(([name, value]) => [name, [value, btoa(value).replace(/.{4}$/, "")]]);
}

/** By name: the state, every log, and all that a reader sees of the machines in Azure. */
export async function placesOf(scenario) {
  const { stack, sandbox, cluster } = scenario;
  const logsOn = (machine) =>
    cluster.runOn(
      machine,
      `#!/bin/sh\njournalctl --no-pager; cat /var/log/baton* /var/log/containers/* ${RUNS_FOLDER}/*.log; true`,
    );
  const machines = (await scenario.resourceIds()).filter((id) => /\/virtualmachine(scaleset)?s\/[^/]+$/.test(id));
  const read = (id) => callAzure(sandbox, "GET", id, API_VERSIONS.compute[0]);
  return {
    "the exported state": (await stack.pulumi("stack", "export")).stdout,
    "the state's files and history": textsIn(sandbox.layout.path("state")),
    "the cluster state blob": await onRecordBlob(scenario, "downloadToBuffer"),
    "the sealed keyring": await onRecordBlob(scenario, "downloadToBuffer", "keyring.json"),
    "the journal": await scenario.batonSays("history", "--json"),
    "the report": await scenario.batonSays("plan", "--json"),
    "the preview": (await stack.pulumi("preview", "--diff", "--show-sames")).stdout,
    "the sandbox's log": readFileSync(sandbox.layout.logFile, "utf8"),
    "the machines' logs, with each Run Command's output": (
      await Promise.all((await scenario.machineNames()).map(logsOn))
    ).join("\n"),
    "tags, custom data and scripts": JSON.stringify(await Promise.all(machines.map(read))),
  };
}

function textsIn(folder) {
  return readdirSync(folder, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map(({ parentPath, name }) => readFileSync(join(parentPath, name), "latin1"))
    .join("\n");
}

export function leaksIn(places, secrets) {
  return Object.entries(places).flatMap(([place, text]) =>
    secrets.filter(([, forms]) => forms.some((form) => text.includes(form))).map(([name]) => `${name} in ${place}`),
  );
}
