// What `npm start` runs. Every figure that it prints is read from the live cluster or from Pulumi's own events.
import { dataFile } from "../paths";
import { Sandbox } from "../sandbox";
import { LiveCluster } from "../trial/cluster";
import { foundationWritesSince, hubPeeringStates, makeHub } from "../trial/hub";
import { readCluster } from "../trial/reading";
import { Stack } from "../trial/stack";
import { startTraffic } from "../trial/traffic";
import { deployWeb, writeData } from "../trial/workload";
import { describePreview, isOfFoundation } from "./preview";
import { describeOutcome, failuresOf, type Outcome } from "./summary";

const [FROM, TOO_FAR, TO] = ["1.33.4", "1.35.9", "1.34.3"];
const WITH_POLICIES = ["--policy-pack", "policies"];
const INTERRUPTED = 130;

/** True if the upgrade kept every promise. The sandbox is removed whatever happens. */
export async function runDemo(projectDir: string): Promise<boolean> {
  const sandbox = await Sandbox.up({ projectDir, stackFile: dataFile("demo/stack.yaml") });
  let cleaning: Promise<void> | undefined;
  const cleanUp = (): Promise<void> => (cleaning ??= sandbox.down());
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"])
    process.on(signal, () => void cleanUp().then(() => process.exit(INTERRUPTED)));
  try {
    const outcome = await tell(sandbox);
    const failures = failuresOf(outcome);
    heading("5. What the live cluster says");
    print([
      ...describeOutcome(outcome),
      "",
      ...(failures.length > 0 ? failures.map((failure) => `FAILED: ${failure}`) : ["Every check passed."]),
    ]);
    return failures.length === 0;
  } finally {
    await cleanUp();
  }
}

async function tell(sandbox: Sandbox): Promise<Outcome> {
  const stack = new Stack(sandbox);
  heading(`1. Build 3 masters and 2 pools at ${FROM}, peered to a hub, and run a web Deployment`);
  await makeHub(sandbox, "westeurope");
  await stack.up(WITH_POLICIES, (line) => print([line]));
  const cluster = await LiveCluster.of(sandbox);
  await deployWeb(cluster);
  const isDataIntact = await writeData(cluster);

  await tryToSkipAMinor(stack);
  await previewTheBump(stack);

  heading(`4. pulumi up, while two clients call the API and the Service ten times a second`);
  const stopTraffic = await startTraffic(sandbox, cluster);
  const before = await readCluster(cluster);
  const startedAt = Date.now();
  const { steps } = await stack.up(WITH_POLICIES, (line) => print([line]));
  const endedAt = Date.now();
  const after = await readCluster(cluster);
  return {
    wanted: { version: TO, masters: 3, workers: 3 },
    before,
    after,
    steps,
    startedAt,
    endedAt,
    traffic: await stopTraffic(),
    dataIsIntact: await isDataIntact(),
    peeringStates: await hubPeeringStates(sandbox),
    foundationWrites: await foundationWritesSince(sandbox, startedAt),
    secondPreview: await stack.preview(...WITH_POLICIES),
  };
}

async function tryToSkipAMinor(stack: Stack): Promise<void> {
  heading(`2. Set baton:kubernetesVersion to ${TOO_FAR}, and pulumi preview`);
  stack.set({ kubernetesVersion: TOO_FAR });
  const { exitCode, stdout } = await stack.pulumi("preview", ...WITH_POLICIES);
  const refusal = /^ *- \[mandatory\] +version-skew.*(\n {10}.*)+/m.exec(stdout)?.[0];
  if (exitCode === 0 || !refusal) throw new Error(`The policy pack did not refuse ${TOO_FAR}:\n${stdout}`);
  print(["The policy pack refuses it:", ...refusal.split("\n").map((line) => line.replace(/^ {8}/, ""))]);
}

async function previewTheBump(stack: Stack): Promise<void> {
  heading(`3. Set baton:kubernetesVersion to ${TO}, and pulumi preview`);
  stack.set({ kubernetesVersion: TO });
  const steps = await stack.preview(...WITH_POLICIES);
  print(describePreview(steps));
  if (steps.some(isOfFoundation)) throw new Error("The preview changes more than machines and addons.");
}

function heading(text: string): void {
  console.log(`\n${text}\n`);
}

function print(lines: readonly string[]): void {
  for (const line of lines) console.log(`   ${line}`.trimEnd());
}
