import { ArmError } from "./arm/errors";
import { normalizePath, sameId } from "./arm/ids";
import type { Cloud } from "./arm/resource";
import { route } from "./arm/router";
import { destroy } from "./arm/write";
import { Computer } from "./compute/computer";
import { coreUsages } from "./compute/quota";
import { RunCommand } from "./compute/run-command";
import type { ArmCallRequest, ArmCallResult, ControlRequest, FaultRequest, Inventory } from "./control";

export async function control(cloud: Cloud, request: ControlRequest): Promise<unknown> {
  switch (request.kind) {
    case "fault":
      await inject(cloud, request);
      return {};
    case "inventory":
      return inventory(cloud);
    case "journal":
      return cloud.journal.read();
    case "token":
      return cloud.issuer.tokenFor(request);
    case "arm":
      return callArm(cloud, request);
    case "run":
      return named(cloud, request.machine).run(request.script, {
        environment: {},
        signal: new AbortController().signal,
      });
    default:
      throw new Error(`Unknown control request: ${JSON.stringify(request)}.`);
  }
}

async function inject(cloud: Cloud, request: FaultRequest): Promise<void> {
  const { faults } = cloud;
  switch (request.fault) {
    case "power-off":
      return named(cloud, request.machine).powerOff();
    case "delete":
      return deleteMachine(cloud, named(cloud, request.machine));
    case "fail-boot":
      faults.failingBootPrefix = request.machine?.toLowerCase() ?? "";
      return;
    case "sabotage":
      faults.sabotage = { prefix: request.machine.toLowerCase(), script: request.script };
      return;
    case "fail-allocation":
      faults.noHardware = true;
      return;
    case "throttle":
      faults.throttling = true;
      return;
    case "quota":
      faults.noSpareCores = true;
      return;
    case "spare-cores":
      faults.regionCores =
        (coreUsages(cloud).find(({ name }) => name.value === "cores")?.currentValue ?? 0) + request.count;
      return;
    case "errors":
      faults.errors = { status: request.status, count: request.count };
      return;
    case "busy-hub":
      faults.busyPeerings = request.count;
      return;
    case "short-tokens":
      faults.tokenSeconds = request.seconds;
      return;
    case "silent-agent":
      faults.silentAgent = named(cloud, request.machine).hostName;
      return;
    case "replay-commands":
      for (const command of cloud.store.all(RunCommand, named(cloud, request.machine).id)) await command.execute();
      return;
    case "withdraw-images":
      faults.newerImages = 20;
      return;
    case "deny-forwarding":
      faults.deniesForwarding = true;
      return;
    case "clear":
      return faults.clear();
    default:
      throw new Error(`Unknown fault: ${JSON.stringify(request)}.`);
  }
}

async function deleteMachine(cloud: Cloud, computer: Computer): Promise<void> {
  if (computer.state !== "Deleting") computer.admitDelete?.();
  const operation = cloud.operations.start(computer, "Deleting", () => destroy(cloud, computer));
  await operation.ended;
  if (operation.error) throw operation.error;
}

function named(cloud: Cloud, hostName: string | undefined): Computer {
  const computers = cloud.store.all(Computer);
  const computer = computers.find((each) => sameId(each.hostName, hostName));
  if (computer) return computer;
  const known = computers.map((each) => each.hostName).join(", ") || "none";
  throw new Error(`${hostName ? `No machine is named ${hostName}` : "Name a machine"}. The machines are: ${known}.`);
}

function inventory({ store }: Cloud): Inventory {
  return {
    resources: store.within("").map(({ id, kind }) => ({ id, type: kind.type })),
    machines: store.all(Computer).map((computer) => {
      const { id, hostName, address, powerState } = computer;
      return { id, hostName, address, powerState, tags: (computer.render().tags ?? {}) as Record<string, string> };
    }),
  };
}

async function callArm(cloud: Cloud, { method, path, apiVersion, body }: ArmCallRequest): Promise<ArmCallResult> {
  const url = new URL(`https://arm${path}`);
  url.searchParams.set("api-version", apiVersion);
  const request = { method: method.toUpperCase(), path: normalizePath(url.pathname), query: url.searchParams, body };
  const facts = { method: request.method, path: request.path, caller: "control" };
  try {
    const { status, body: answer, operation } = await route(cloud, request);
    cloud.journal.request({ ...facts, status });
    await operation?.ended;
    if (operation?.error) return { status: 500, body: operation.error.reply.body };
    return { status, body: operation && answer ? operation.resource.render() : answer };
  } catch (thrown) {
    const error = ArmError.from(thrown);
    cloud.journal.request({ ...facts, status: error.status }, `${error.code} ${error.message}`);
    return { status: error.status, body: error.reply.body };
  }
}
