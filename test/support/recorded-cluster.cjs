// Loaded into a preview's processes. The observe hook then sees a stored record, and healthy machines of its names.
/* eslint-disable @typescript-eslint/no-require-imports, no-undef */
if (process.argv[1] === "hook") {
  require("tsx/cjs");
  const { anUpToDateCluster } = require("./model.ts");
  const compiled = (path) => require(`${process.cwd()}/${path}`);
  const record = compiled("model/stored/record").parseRecord(
    require("node:fs").readFileSync(process.env.RECORD_FILE, "utf8"),
  );
  const running = anUpToDateCluster(record.run.plan.spec, (slot) => record.tickets[slot].machine);

  require("./unbundle.cjs")(process.cwd());
  compiled("hooks/common/record").findRecord = async () => record;
  compiled("hooks/common/holder").readActivity = async () => undefined;
  compiled("hooks/clients/kubernetes/inventory/addons").readAddons = async () => ({ items: [], gaps: [], unread: [] });
  compiled("hooks/common/observe").observeEveryWorker = async () => ({ ...running, record });
}
