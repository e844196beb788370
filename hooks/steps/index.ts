// Maps each stored hook name to its code. It passes on the variables and standard input, and returns what to print.
import { POD_CIDR_TYPE, type Sought } from "../../model/azure/resource-ids";
import { handlingsOf } from "../../model/rules/addon-edits";
import { type Check, type ObserveResult, review } from "../../model/rules/review";
import type { KeyRotation } from "../../model/spec/key-rotation";
import { groupIdOf, poolOfSlot } from "../../model/spec/names";
import { isNotKnown } from "../../model/util/not-known";
import type { Outline } from "../../model/stored/events";
import {
  type CloudSettings,
  DISCARD_KEYS_VARIABLE,
  HOOK_VARIABLES,
  type HookInput,
  type HookStep,
  type Intent,
  STAGE_VARIABLE,
  type StageRequest,
} from "../../model/stored/hook-protocol";
import { clusterKeysOf, type Keyring } from "../../model/stored/keyring";
import type { Plan } from "../../model/stored/plan";
import { hasReached, type Stage, successorsOf } from "../../model/stored/record";
import { changeOf, wholeOf } from "../../model/update/machine-changes";
import type { AzureObservation } from "../../model/update/observation";
import { MINUTE, SECOND } from "../../model/util/time";
import type { ClusterInventory } from "../clients/kubernetes/inventory";
import { recordCommit } from "../common/applied-commit";
import type { CloudContext, PlanContext } from "../common/context";
import { generationFor } from "../common/generation";
import { keepingHold } from "../common/holder";
import { keysInUseAmong } from "../common/keys";
import { type LockRequest, withLock } from "../common/lock";
import { observeAzure, observeEveryWorker } from "../common/observe";
import { withOutageExplained } from "../common/reading";
import { findRecord, readRecord, requireHold } from "../common/record";
import { safePointOf } from "../common/safe-point";
import { refuseMistagged } from "../common/tags";
import { refuseDuringRestore } from "../common/unfinished-restore";
import { requireTimeFor } from "../common/window";
import { replaceMaster } from "../control-plane/replace-master";
import { deletePredecessors, installAhead } from "../control-plane/side-by-side";
import { KubernetesEvents } from "../journal/kubernetes-events";
import { asPartOfRun, beginRun, endRun } from "../journal/run";
import { asFailure, describeFailure, Failure } from "../support/failure";
import { controlPlaneReady } from "./control-plane-ready";
import { finalize } from "./finalize";
import { extendKeyring } from "./keyring";
import { readExisting } from "./observe/existing-resources";
import { readInventory } from "./observe/inventory";
import { checkForOtherRun } from "./observe/other-run";
import { adoptKeys, keysMissing, makeFirstKeys } from "./pki";
import { preflight } from "./preflight";
import { rollOut } from "./rollout";
import { checkDestroy, registerOwner, tearDown } from "./teardown";
import { verify } from "./verify";

/** A preview gives up on an unreachable API server quickly. An update waits out a short outage. */
const RETRY_TIMEOUT = { looking: 20 * SECOND, acting: 3 * MINUTE };

/** Set by the command provider, once the Command has run. */
const LAST_OUTPUT = "PULUMI_COMMAND_STDOUT";

export interface Invocation {
  readonly context: CloudContext;
  /** From standard input; absent for hooks that do not reach the cluster. */
  readonly input: HookInput | undefined;
  variable(name: string, ifUnset?: string): string;
}

/** Returns what to print as the Command's result, if it has one. */
type Step = (invocation: Invocation) => Promise<string | undefined>;

export const STEPS: Readonly<Record<HookStep, Step>> = {
  pki,
  keyring,
  find,
  claim: ({ context, variable }) =>
    registerOwner(context, variable(HOOK_VARIABLES.apiAddress), variable(LAST_OUTPUT, "")),
  "check-destroy": async ({ context, variable }) =>
    void (await checkDestroy(context, variable(HOOK_VARIABLES.ownerId), variable(DISCARD_KEYS_VARIABLE, ""))),
  teardown: async ({ context, variable }) =>
    void (await tearDown(context, variable(LAST_OUTPUT), variable(DISCARD_KEYS_VARIABLE, ""))),
  observe: async (invocation) => JSON.stringify(await observe(invocation)),
  begin,
  preflight: async (invocation) => {
    const { context, input, variable } = invocation;
    const plan = JSON.parse(variable(HOOK_VARIABLES.plan)) as Plan;
    await asPartOfRun(context, plan.id, async () => {
      const { run } = await readRecord(context);
      // Pulumi runs the hooks of a finished plan again if their variables change, as when the stack is renamed.
      const outline = (run?.plan.id === plan.id ? undefined : plan.outline) ?? {
        what: "update",
        changes: [],
        steps: [],
      };
      await beginRun(context, plan.id, outline, { ...plan, attachments: input?.attachments ?? {} });
      await withLock(context, { id: plan.id, purpose: "preflight", release: "on-failure" }, () =>
        keepingHold(context, plan.id, async () =>
          preflight(await enterCluster(invocation, plan), isRepair(invocation)),
        ),
      );
    });
    return undefined;
  },
  generation: async (invocation) => {
    const slot = invocation.variable(HOOK_VARIABLES.slot);
    const required = poolOfSlot(slot)
      ? ({ stage: "gated", release: "never" } as const)
      : await ofMasterSlot(invocation);
    return withinPlan(invocation, { purpose: `naming the next machine of ${slot}`, ...required }, async (plan) => {
      await safePointOf(invocation.context, plan.id, pauseIn(plan))();
      // A pool's scale set starts empty, so its roll minds the window itself.
      if (!poolOfSlot(slot)) await requireTimeFor({ ...invocation.context, plan }, slot);
      return generationFor(invocation.context, plan, slot);
    });
  },
  // These two have work only where VMs are built side by side. Anywhere else they need no plan, so a stack that an
  // earlier release made can gain them in any update.
  install: async (invocation) => {
    const { context, variable } = invocation;
    const isDue = successorsOf(await readRecord(context)).includes(variable(HOOK_VARIABLES.machine));
    return isDue ? inSlot(invocation, "install", installAhead) : undefined;
  },
  retire: async (invocation) => {
    const { run } = await readRecord(invocation.context);
    const isDue = run?.plan.id === invocation.variable(HOOK_VARIABLES.planId) && run.stage === "prepared";
    return isDue && run.plan.sideBySide ? inSlot(invocation, "retire", deletePredecessors) : undefined;
  },
  handover: (invocation) => inSlot(invocation, "handover", replaceMaster),
  gate: (invocation) =>
    onCluster(invocation, { purpose: "gate", stage: "prepared", release: "on-failure" }, controlPlaneReady),
  rollout: (invocation) =>
    onCluster(invocation, { purpose: "rollout", stage: "gated", release: "on-failure" }, (context) =>
      rollOut(context, invocation.variable(HOOK_VARIABLES.machine, "").split(",").filter(Boolean)),
    ),
  settle: (invocation) =>
    onCluster(invocation, { purpose: "settle", stage: "gated", release: "always" }, async (context) => {
      await finalize(context);
      // A restore has no final check.
      if (context.plan.restore) endRun(context, "succeeded");
    }),
  verify: async (invocation) => {
    const { context, variable } = invocation;
    const plan = JSON.parse(variable(HOOK_VARIABLES.plan)) as Plan;
    const check = async (): Promise<void> => {
      // An update that changes only addons or the user's resources runs no other hook.
      await recordCommit(context, isRepair(invocation));
      await verify(await enterCluster(invocation, plan), plan.spec, isRepair(invocation));
    };
    const { holder } = await readRecord(context);
    const hasRunHooks = holder?.id === plan.id && (holder.verifiesUntil ?? 0) > context.clock.now();
    const run = variable(HOOK_VARIABLES.runId, "") || (hasRunHooks && plan.id);
    // An update that changes nothing stays out of the journal.
    await (run ? asPartOfRun(context, run, () => check().then(() => endRun(context, "succeeded"))) : check());
    return undefined;
  },
};

function requestOf({ variable }: Invocation): StageRequest | undefined {
  return (JSON.parse(variable(STAGE_VARIABLE, "null")) as StageRequest | null) ?? undefined;
}

function isRepair(invocation: Invocation): boolean {
  return requestOf(invocation)?.purpose === "repair";
}

/**
 * Begins the journal of an update that repeats its plan, and so has no preflight, but changes an addon or a peering.
 * Prints the run's id if it has. An edit that waits for its window is applied as far as it can be once, not every hour.
 */
async function begin({ context, input, variable }: Invocation): Promise<string> {
  const [run, plan] = [variable(HOOK_VARIABLES.runId), JSON.parse(variable(HOOK_VARIABLES.plan)) as Plan];
  if (plan.spec.stage && (await readRecord(context)).commit?.id === (await context.git.head())?.id) return "";
  const outline = JSON.parse(variable(HOOK_VARIABLES.outline)) as Outline;
  await asPartOfRun(context, run, () =>
    beginRun(context, run, outline, { ...plan, attachments: input?.attachments ?? {} }),
  );
  return run;
}

async function pki(invocation: Invocation): Promise<string> {
  const { context, variable } = invocation;
  const keys =
    requestOf(invocation)?.purpose === "adopt"
      ? adoptKeys(context)
      : makeFirstKeys(context, variable(HOOK_VARIABLES.stack, ""));
  return JSON.stringify(await keys);
}

async function keyring({ context, input, variable }: Invocation): Promise<string> {
  const [last, rotation] = [variable(LAST_OUTPUT, ""), JSON.parse(variable(HOOK_VARIABLES.keyRotation)) as KeyRotation];
  return JSON.stringify(await extendKeyring(context, (last ? JSON.parse(last) : input) as Keyring, rotation));
}

/** Prints what an adoption needs of a declared resource, or nothing if that does not exist. It gets keys for a cluster's. */
async function find({ context, input, variable }: Invocation): Promise<string> {
  const sought = JSON.parse(variable(HOOK_VARIABLES.sought)) as Sought;
  if (sought.type === POD_CIDR_TYPE) return (await findRecord(context))?.run?.plan.spec.network.podCidr ?? "";
  if (!input) return (await context.findInAzure(sought)) ?? "";
  const record = await readRecord(context);
  const cluster = context.connect(keysInUseAmong(input, record), record.apiAddress, RETRY_TIMEOUT.acting);
  return (await cluster.findInCluster(sought)) ?? "";
}

// Errors are returned as a result, because a failed invoke would bury the cause under its command line and output.
async function observe({ context, input, variable }: Invocation): Promise<ObserveResult> {
  const intent = JSON.parse(variable(HOOK_VARIABLES.intent)) as Intent;
  let ofOtherRun: Check[] = [];
  const reviewed = async (
    observation?: AzureObservation,
    clusterInventory?: ClusterInventory,
  ): Promise<ObserveResult> => {
    refuseMistagged(context, observation?.mistagged ?? []);
    const change = wholeOf(changeOf(intent, observation));
    const existing = await readExisting(context, change.spec);
    const inventory = await readInventory(change, context.azureInventory, clusterInventory, {
      existing,
      groupId: groupIdOf(context.target),
      store: context.store,
      downloadHosts: context.downloadHosts,
      git: context.git,
      addons: intent.purpose === "repair" ? undefined : input?.addons,
    });
    const own = review(change, inventory, context.clock.now());
    return {
      state: observation ? "observed" : "uninitialized",
      observation,
      existing,
      handlings: inventory.parts.addons && handlingsOf(change, inventory.parts.addons),
      review: { ...own, checks: [...ofOtherRun, ...own.checks] },
    };
  };
  try {
    // Only a cluster that is not in the state can lack its resource group, since that key is fixed.
    if (isNotKnown(context.target.resourceGroupName)) return await reviewed();
    if (await findRecord(context)) ofOtherRun = await checkForOtherRun(context);
    // That check may have waited.
    const record = await findRecord(context);
    if (!record?.founded) return await reviewed();
    // A state that knows none of the machines is not replacing its keys: it never had them.
    if (!input && Object.keys(intent.inState?.machines ?? {}).length === 0)
      throw keysMissing(context, record, intent.stack);
    const keys = input && keysInUseAmong(input, record);
    if (intent.restore) return await reviewed(await observeAzure(context, record));
    refuseDuringRestore(context, record);
    if (!keys) return { state: "needs-keys" };
    const cluster = context.connect(keys, record.apiAddress, RETRY_TIMEOUT.looking);
    const observation = await observeEveryWorker(cluster, record).catch(async (thrown: unknown) => {
      throw await withOutageExplained(context, record, thrown);
    });
    return await reviewed(observation, cluster.clusterInventory);
  } catch (thrown) {
    return { state: "error", message: describeFailure(asFailure(thrown)) };
  }
}

async function enterCluster({ context, input }: Invocation, plan: Plan): Promise<PlanContext> {
  if (!input) throw new Error("This hook takes the cluster's keys on standard input.");
  const { attachments = {}, ...keys } = input;
  const { apiAddress } = await readRecord(context);
  const cluster = context.connect(clusterKeysOf(keys, plan.spec.keys), apiAddress, RETRY_TIMEOUT.acting);
  context.progress.listen(new KubernetesEvents(cluster, plan.id));
  return {
    ...cluster,
    plan,
    asker: { id: plan.id, purpose: plan.restore ? "restore" : "update", spec: plan.spec },
    attachments,
    safePoint: safePointOf(context, plan.id, pauseIn(plan)),
  };
}

function pauseIn({ isScaleOut }: Plan): "obeyed" | "ignored" {
  return isScaleOut ? "ignored" : "obeyed";
}

interface Requirement extends Omit<LockRequest, "id"> {
  readonly stage: Stage;
}

/** `--target` and `--exclude` can skip any hook, so each checks for itself that its plan has come far enough. */
function withinPlan<T>(
  { context, variable }: Invocation,
  required: Requirement,
  work: (plan: Plan) => Promise<T>,
): Promise<T> {
  const id = variable(HOOK_VARIABLES.planId);
  const inOrder = async (): Promise<T> => {
    const record = await readRecord(context);
    const { run } = record;
    if (run?.plan.id === id && hasReached(run, required.stage)) {
      requireHold(record, id);
      return keepingHold(context, id, () => work(run.plan));
    }
    const missing = required.stage === "gated" && run?.plan.id === id ? "The control plane check (gate)" : "Preflight";
    const cause = `${missing} has not passed in this update, or another update has started since.`;
    throw new Failure("out-of-order", cause, "Leave out --target and --exclude");
  };
  return asPartOfRun(context, id, () => withLock(context, { ...required, id }, inOrder));
}

async function onCluster(
  invocation: Invocation,
  required: Requirement,
  work: (context: PlanContext) => Promise<void>,
): Promise<undefined> {
  await withinPlan(invocation, required, async (plan) => work(await enterCluster(invocation, plan)));
  return undefined;
}

/** A hook that fails beside others must leave them the lock. */
async function ofMasterSlot({ context }: Invocation): Promise<Omit<Requirement, "purpose">> {
  return { stage: "prepared", release: (await readRecord(context)).run?.plan.sideBySide ? "never" : "on-failure" };
}

async function inSlot(
  invocation: Invocation,
  purpose: string,
  work: (context: PlanContext, slot: string, machine: string, cloud: CloudSettings) => Promise<void>,
): Promise<undefined> {
  const { variable } = invocation;
  const cloud = JSON.parse(variable(HOOK_VARIABLES.cloud)) as CloudSettings;
  return onCluster(invocation, { purpose, ...(await ofMasterSlot(invocation)) }, (context) =>
    work(context, variable(HOOK_VARIABLES.slot), variable(HOOK_VARIABLES.machine), cloud),
  );
}
