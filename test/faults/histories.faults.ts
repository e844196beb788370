// Shows that the simulation's model of the Pulumi engine is true to the real one. SEEDS=7,8 picks the histories.
import { after, before, describe, it } from "node:test";
import { compareEngines } from "../support/real-engine";
import { Scenario } from "../support/scenario";

const SEEDS = process.env.SEEDS?.split(",") ?? Array.from({ length: 20 }, (_, index) => index + 1);

describe("a drawn history creates and deletes in the same order on the real engine and on the model", () => {
  const scenario = new Scenario("histories");
  before(() => scenario.start());
  after(() => scenario.stop());

  for (const seed of SEEDS) it(`seed ${seed}`, async (t) => t.diagnostic(await compareEngines(scenario, [seed])));
});
