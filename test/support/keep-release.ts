// Builds a cluster, and keeps what it stored in test/releases/VERSION. Run once for each release: npx tsx THIS_FILE
import { copyFileSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { version } from "../../model/config/schema/values";
import { Scenario } from "./scenario";

const PRINT_RECORD = `const target = JSON.parse(process.argv[1]);
require("./dist/hooks/connect").connectToCloud(target, require("./dist/hooks/support/clock").systemClock).store.read()
  .then((record) => console.log(JSON.stringify(record, undefined, 2)))`;

const config = {
  "baton:tags": { team: "shop" },
  "baton:nodePools": {
    apps: { vmSize: "Standard_D4ds_v5", count: 1, availabilityZones: ["1"], kubeletConfig: { maxPods: 50 } },
    batch: {
      vmSize: "Standard_D2ds_v5",
      minCount: 0,
      maxCount: 2,
      scaleSetPriority: "Spot",
      nodeTaints: ["a=b:NoSchedule"],
    },
  },
  "baton:addons": { clusterAutoscaler: { enabled: false } },
};

async function keepRelease() {
  const [scenario, folder] = [new Scenario("release"), join("test", "releases", version)];
  mkdirSync(folder);
  try {
    await scenario.start({ config });
    await scenario.build();
    const printed = async (...argv) => (await scenario.sandbox.exec(argv)).stdout;
    const state = await printed("pulumi", "stack", "export");
    const teardown = JSON.parse(state).deployment.resources.find(({ urn }) => urn.endsWith("-teardown"));

    // These two only say where in this computer's files a resource was declared.
    const portable = (key, value) => (["sourcePosition", "stackTrace"].includes(key) ? undefined : value);
    writeFileSync(join(folder, "state.json"), `${JSON.stringify(JSON.parse(state), portable)}\n`);
    writeFileSync(
      join(folder, "record.json"),
      await printed("node", "-e", PRINT_RECORD, teardown.inputs.environment.BATON_TARGET),
    );
    // It opens only the keys of this cluster, which is about to go.
    writeFileSync(join(folder, "passphrase"), await printed("printenv", "PULUMI_CONFIG_PASSPHRASE"));
    copyFileSync(join(scenario.folder, "Pulumi.sandbox.yaml"), join(folder, "stack.yaml"));
  } finally {
    await scenario.stop();
  }
}

void keepRelease();
