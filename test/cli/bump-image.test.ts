import assert from "node:assert/strict";
import { test } from "node:test";
import { bumpImage } from "../../cli/bump-image";
import { StackFile } from "../../model/config/stack-file";
import { NOW } from "../support/model";

const UBUNTU = "Canonical:ubuntu-24_04-lts:server";
const FILE = `config:
  azure-native:location: westeurope
  azure-native:subscriptionId: ours
  baton:kubernetesVersion: "1.35.9"
  baton:nodePools:
    apps: { vmSize: Standard_B2s, count: 1, nodeImage: "${UBUNTU}-arm64:24.04.202501010" } # Arm
`;

function bump(text, versions, project) {
  const terminal = {
    pulumi: { exportState: async () => ({ deployment: {} }) },
    connect: ({ subscriptionId }) => ({
      azureInventory: {
        imageVersions: async (location) => (`${subscriptionId} ${location}` === "ours westeurope" ? versions : []),
      },
    }),
  };
  return bumpImage({ file: new StackFile(text), project, stackName: "prod", files: {}, now: NOW }, terminal);
}

test("pins the newest version of each image, also before there is a cluster", async () => {
  const { text } = await bump(FILE, ["24.04.202612010", "24.04.202701160", "24.04.202611170"]);
  const pinned = FILE.replace("config:", `config:\n  baton:nodeImage: "${UBUNTU}:24.04.202701160"`);
  assert.equal(text, pinned.replace("202501010", "202701160"));
  assert.deepEqual((await bump(text, ["24.04.202701160"])).changes, []);
});

test("changes nothing where the region has no version, or no subscription is named", async () => {
  assert.match((await bump(FILE, [])).refusal, /offers no version of it in westeurope/);
  delete process.env.ARM_SUBSCRIPTION_ID;
  await assert.rejects(bump(FILE.replace(/.*subscriptionId.*\n/, ""), []), /names no subscription/);
});

test("an image and a subscription that the stack inherits count, and the image is pinned for this stack alone", async () => {
  const project = `config:\n  azure-native:subscriptionId: ours\n  baton:nodeImage: ${UBUNTU}:24.04.202501010\n`;
  const text = FILE.replace(/.*subscriptionId.*\n/, "").replace(/, nodeImage: ".*"/, "");
  const bumped = await bump(text, ["24.04.202701010"], new StackFile(project));
  assert.equal(bumped.text, text.replace("\n", `\n  baton:nodeImage: "${UBUNTU}:24.04.202701010"\n`));
});

test("an Arm pool on the default image gets a key of its own, in either layout", async () => {
  const [flow, block] = [
    "a: { vmSize: Standard_D4pds_v5, count: 1 }",
    "b:\n      vmSize: Standard_D4pds_v5\n      count: 1",
  ];
  const { text } = await bump(FILE.replace(/apps:.*/, `${flow}\n    ${block}`), ["24.04.202701160"]);
  const { "baton:nodeImage": shared, "baton:nodePools": pools } = new StackFile(text).config;
  assert.deepEqual(
    [shared, pools.a.nodeImage, pools.b.nodeImage],
    ["", "-arm64", "-arm64"].map((ending) => `${UBUNTU}${ending}:24.04.202701160`),
  );
});
