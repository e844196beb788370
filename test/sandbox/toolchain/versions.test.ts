import assert from "node:assert/strict";
import { test } from "node:test";
import { kubernetesRecipe, nearestKubernetesVersion } from "../../../sandbox/toolchain/kubernetes";
import { adaptStackFile } from "../../../sandbox/workspace/stack-file";

test("the nearest version keeps the minor where it can", () => {
  const wanted = ["1.33.4", "1.33.13", "1.33.3", "1.34.1", "1.36.6", "1.27.0"];
  assert.deepEqual(wanted.map(nearestKubernetesVersion), ["1.33.4", "1.33.4", "1.33.4", "1.34.0", "1.34.3", "1.29.4"]);
});

test("a version that cannot be had is refused with the choices", () => {
  assert.throws(() => kubernetesRecipe("1.35.9"), /Choose from .*1\.34\.3/);
});

test("a stack file's copy keeps its comments, loses its salt, and says which versions changed", () => {
  const stack = (cluster: string, pool: string): string => `config:
  baton:kubernetesVersion: "${cluster}" # ours
  baton:nodePools:
    apps:
      kubernetesVersion: ${pool}
`;
  const lines: string[] = [];
  const adapted = adaptStackFile(`encryptionsalt: v1:abc\n${stack("1.35.9", "1.33.2")}`, (line) => lines.push(line));
  assert.deepEqual(adapted, { text: stack("1.34.3", "1.33.2"), kubernetesVersions: ["1.34.3", "1.33.2"] });
  assert.deepEqual(lines, ["The sandbox cannot get Kubernetes 1.35.9, so baton:kubernetesVersion is 1.34.3."]);
});

test("a malformed version is left for Baton to refuse", () => {
  const text = "config:\n  baton:kubernetesVersion: 1.30\n";
  assert.deepEqual(adaptStackFile(text, assert.fail), { text, kubernetesVersions: [] });
});
