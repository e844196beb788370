import assert from "node:assert/strict";
import * as fs from "node:fs";
import { join, resolve } from "node:path";
import { test } from "node:test";
import { parse } from "yaml";
import { filesIn } from "../../../model/config/project";
import { checkStackFile } from "../../../model/commands/check";
import { StackFile } from "../../../model/config/stack-file";
import { errorsIn } from "../../../model/util/finding";
import { Copy } from "../../../sandbox/runs/rehearsal/copy";
import { useFakeResources } from "../../../sandbox/runs/rehearsal/fake-resources";
import { shrink, versionsFor } from "../../../sandbox/runs/rehearsal/shrink";
import { NOW } from "../../support/model";

const THEIRS = "/subscriptions/11111111-2222-3333-4444-555555555555/resourceGroups/theirs";

test("versions that the sandbox lacks become the nearest ones, or a step of the same kind", async () => {
  process.env.BATON_SANDBOX_RELEASES = "off";
  assert.deepEqual(await versionsFor("1.35.9", "1.36.6"), ["1.35.4", "1.36.3"]);
  assert.deepEqual(await versionsFor("1.35.8", "1.35.9"), ["1.34.0", "1.34.3"]);
  assert.deepEqual(await versionsFor("1.37.2", "1.38.0"), ["1.33.4", "1.34.3"]);
  assert.deepEqual(await versionsFor("1.32.3", "1.33.2"), ["1.32.3", "1.33.2"]);
});

test("a copy is small, passes baton check, holds none of the user's ids or secrets, and names each change", () => {
  const pool = { vmSize: "Standard_NC6", count: 40, nodeTaints: ["gpu=true:NoSchedule"] };
  const copy = new Copy({
    "azure-native:location": "westeurope",
    "azure-native:clientSecret": { secure: "sealed" },
    "baton:kubernetesVersion": "1.35.9",
    "baton:componentVersions": { etcd: "3.6.17" },
    "baton:resourceGroupId": THEIRS,
    "baton:network": {
      networkPlugin: "cilium",
      peerings: { hub: { remoteVirtualNetworkId: THEIRS, useRemoteGateways: true } },
    },
    "baton:controlPlane": { count: 5 },
    "baton:nodePools": { a: pool, b: { ...pool, kubernetesVersion: "1.34.12" }, c: pool, d: pool },
    "baton:tags": { team: "shop", billing: { secure: "sealed" } },
    "baton:poolOrder": ["d", "a"],
    "baton:addons": { flux: { chart: "oci://example.com/flux", values: { token: { secure: "sealed" } } } },
  });

  const shape = shrink(copy, ["1.33.4", "1.34.3"]);
  const { peers } = useFakeResources(copy);

  assert.deepEqual(
    [shape, peers.length],
    [{ version: "1.34.3", masters: 3, workers: 4, heldBack: { b: "1.33.4" } }, 1],
  );
  assert.deepEqual(
    errorsIn(checkStackFile({ file: new StackFile(copy.text), stackName: "s", files: {}, now: NOW })),
    [],
  );
  assert.doesNotMatch(copy.text + copy.changes.join(), /theirs|sealed/);
  for (const change of [
    "nodePools.d is left out",
    "nodePools.a.count is 1",
    "resourceGroupId is a fake",
    "addons.flux is left out",
    "tags.billing is left out",
  ])
    assert.ok(
      copy.changes.some((line) => line.startsWith(`baton:${change}: `)),
      change,
    );
});

test("a copy of the production example passes baton check, with a placeholder for a secret file", () => {
  const folder = resolve("examples/production");
  const { config } = parse(fs.readFileSync(join(folder, "Pulumi.prod.yaml"), "utf8"));
  config["baton:controlPlane"].files["/etc/own"] = { content: { secure: "sealed" } };
  config["baton:nodePools"].spot.vmSize = "Standard_D4pds_v5";
  const copy = new Copy(config);
  shrink(copy, ["1.33.4", "1.34.3"]);
  useFakeResources(copy);
  const input = { file: new StackFile(copy.text), stackName: "s", files: filesIn(fs, folder), now: NOW };
  assert.deepEqual(errorsIn(checkStackFile(input)), []);
  assert.doesNotMatch(copy.text, /sealed|replace-me|subnets\/data|pds_v5|azureOverrides/);
  assert.match(copy.text, /"content": "placeholder"/);
});
