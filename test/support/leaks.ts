// The places where a secret must never be.
import { readdirSync, readFileSync } from "node:fs";
import { API_VERSIONS } from "../../sandbox/azure/arm/api-versions";
import { callAzure } from "../../sandbox/harness/hub-vnet";

/** Samples the command line of every process, the machines' among them. Gives the function that stops it. */
export function watchCommandLines() {
  const seen = new Set();
  const timer = setInterval(() => {
    for (const pid of readdirSync("/proc").filter(Number)) {
      try {
        seen.add(readFileSync(`/proc/${pid}/cmdline`, "latin1"));
      } catch {
        // It has ended.
      }
    }
  }, 200).unref();
  return () => (clearInterval(timer), [...seen].join("\n"));
}

/** By name, each in the forms in which it could be met. */
export async function secretsOf({ stack, sandbox, cluster }, planted) {
  const { resources } = JSON.parse((await stack.pulumi("stack", "export", "--show-secrets")).stdout).deployment;
  const keys = JSON.parse(JSON.parse(resources.find(({ urn }) => urn.endsWith("-pki")).outputs.stdout.plaintext));
  const stored = (await cluster.list("secrets")).map(({ data = {} }) => data);
  const own = {
    ...planted,
    "the client secret": (await sandbox.exec(["printenv", "ARM_CLIENT_SECRET"])).stdout.trim(),
    "the CA's key": keys.clusterCas[0].key.split("\n")[2],
    "the CA's key, whole": keys.clusterCas[0].key,
    "the hooks' key": keys.hooksClient.key.split("\n")[2],
    "the encryption key": keys.encryptionKeys[0],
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
    cluster.runOn(machine, "#!/bin/sh\njournalctl --no-pager; cat /var/log/baton* /var/log/containers/*; true");
  const machines = (await scenario.resourceIds()).filter((id) => /\/virtualmachine(scaleset)?s\/[^/]+$/.test(id));
  const read = (id) => callAzure(sandbox, "GET", id, API_VERSIONS.compute[0]);
  return {
    "the exported state": (await stack.pulumi("stack", "export")).stdout,
    "the preview": (await stack.pulumi("preview", "--diff", "--show-sames")).stdout,
    "the sandbox's log": readFileSync(sandbox.layout.logFile, "utf8"),
    "the machines' logs": (await Promise.all((await scenario.machineNames()).map(logsOn))).join("\n"),
    "tags, custom data and scripts": JSON.stringify(await Promise.all(machines.map(read))),
  };
}

export function leaksIn(places, secrets) {
  return Object.entries(places).flatMap(([place, text]) =>
    secrets.filter(([, forms]) => forms.some((form) => text.includes(form))).map(([name]) => `${name} in ${place}`),
  );
}
