import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { findCluster, onEachCluster } from "../../cli/session";

const text = readFileSync("test/releases/0.1.0/state.json", "utf8");
const resources = ["blue", "green"].flatMap(
  (name) => JSON.parse(text.replaceAll("sandbox", name)).deployment.resources,
);

async function statusOf(options, failing) {
  const lines = [];
  const terminal = {
    pulumi: { exportState: async () => ({ deployment: { resources } }) },
    print: (line) => lines.push(line),
  };
  const command = async ({ pulumi, print }, { cluster, json }) => {
    const name = (await findCluster(pulumi, cluster)).target.clusterName;
    if (name === failing) throw new Error("It does not answer.");
    print(json ? JSON.stringify({ name }) : `${name} is well`);
    return true;
  };
  return [await onEachCluster(command, terminal, options), lines.join("\n")];
}

test("a command runs on each cluster, or on the one that is named", async () => {
  assert.deepEqual(await statusOf({}), [true, "Cluster blue\nblue is well\n\nCluster green\ngreen is well"]);
  assert.deepEqual(await statusOf({ cluster: "green" }), [true, "green is well"]);
  await assert.rejects(statusOf({ cluster: "red" }), /clusters are: blue, green/);
});

test("a cluster that fails makes the command fail, and stops no other", async () => {
  const [isFine, json] = await statusOf({ json: true }, "blue");
  const [blue, green] = JSON.parse(json);
  assert.deepEqual([isFine, blue.cluster, green], [false, "blue", { cluster: "green", name: "green" }]);
  assert.match(blue.error.message, /does not answer/);
});
