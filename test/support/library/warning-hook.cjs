// Both a program that declares one hook, and, when loaded into that hook's process, the hook's work.
/* eslint-disable @typescript-eslint/no-require-imports, no-undef */
const compiled = (path) => require(`${process.env.DIST}/${path}`);

if (process.argv[1] === "hook") {
  require("../unbundle.cjs")(process.env.DIST);
  compiled("hooks/steps").STEPS.preflight = async ({ context }) => {
    const progress = context.progress.about("apps");
    progress.note("draining apps-0");
    if (process.env.WARNS) progress.warn("evicted shop/cart-0; its volume is lost");
    progress.note("deleted apps-0");
  };
}

exports.declareHook = () => {
  const { output, secret } = require(require.resolve("@pulumi/pulumi", { paths: [process.env.DIST] }));
  const [shape, isNew] = [{ masterSlots: ["master-0"], pools: [] }, output(process.env.IS_NEW === "true")];
  const address = { subscriptionId: "none", resourceGroupName: "none", clusterName: "test", cloud: "public" };
  const steps = new (compiled("components/commands").UpdateSteps)(
    "test",
    shape,
    output({ ...address, stack: "test", signIn: {} }),
    secret("{}"),
    output({ id: process.env.PLAN_ID }),
    isNew,
  );
  steps.hook("preflight", {}, {});
};
