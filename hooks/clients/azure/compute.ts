import type { VirtualMachine, VirtualMachineScaleSet, VirtualMachineScaleSetVM } from "@azure/arm-compute";
import type { OperationState, PollerLike } from "@azure/core-lro";
import pLimit from "p-limit";
import type { MachineScript } from "../../../model/boot/script";
import { BOOT_EXTENSION } from "../../../model/boot/worker";
import type { ComputeResource, InstanceFacts } from "../../../model/cluster/facts";
import type { GroupResource } from "../../../model/cluster/resource-group-contents";
import type { PermitFor } from "../../../model/guard/verdict";
import type { Tags } from "../../../model/spec/cluster-spec";
import { groupIdOf } from "../../../model/spec/names";
import { MINUTE, SECOND } from "../../../model/util/time";
import { coalesced } from "../../support/coalesce";
import { Failure } from "../../support/failure";
import { pacer } from "../../support/pacer";
import { isPassingConflict, NETWORK_API, type ResourceManager, statusOf, unlessNotFound } from "./resource-manager";
import { type Computer, deleteRunCommands, runCommand, type RunOptions, type ScriptOutcome } from "./run-command";

const RESOURCES_API = "2021-04-01";
const NICS = "Microsoft.Network/networkInterfaces";
/** Azure gives a boot script 90 minutes, and the user's own script may need them. */
const LONGEST_BOOT = 100 * MINUTE;
/** Each operation is polled every few seconds, and Azure allows 25 reads a second in all. */
const MOST_DELETIONS_POLLED = 32;
/** Every pool lists the resource group before each write. Azure allows a whole subscription five such lists a second. */
const [LISTS_AT_ONCE, TIME_BETWEEN_LISTS] = [20, SECOND / 2];

/** Rejects if a new instance's boot script fails. Ends early when the signal fires, or another write pre-empts this one. */
export type AwaitBoots = (signal: AbortSignal) => Promise<void>;

type InstanceAddress = Pick<InstanceFacts, "scaleSet" | "instanceId">;

/**
 * The VMs, scale sets and NICs of the cluster's resource group, as Azure describes them. A list may lack what was made a
 * moment ago, which a read by name finds. Deleting what is gone succeeds.
 */
export interface Cloud {
  listVms(): Promise<VirtualMachine[]>;
  /** With its instance view. */
  getVm(name: string): Promise<VirtualMachine | undefined>;
  listScaleSets(): Promise<VirtualMachineScaleSet[]>;
  getScaleSet(name: string): Promise<VirtualMachineScaleSet | undefined>;
  /** With their instance views. */
  listInstances(set: string): Promise<VirtualMachineScaleSetVM[]>;
  listNics(): Promise<Nic[]>;
  /** Everything in the resource group, of any type. */
  listGroup(): Promise<GroupResource[]>;
  addressOfVm(name: string): Promise<string>;
  runScript(computer: Computer, script: MachineScript, options: RunOptions): Promise<ScriptOutcome>;
  /** Deletes all of Baton's Run Commands from the VM, after which a script would no longer run only `once`. */
  deleteRunCommands(vm: string): Promise<void>;
  bootOutputOf(instance: InstanceFacts): Promise<string>;
  changeTags(kind: ComputeResource["kind"], name: string, operation: "Merge" | "Delete", tags: Tags): Promise<void>;
  /** Only the instances that are added afterwards run the new script. */
  setBootScript(set: string, protectedSettings: object): Promise<void>;
  /** Resolves once Azure has accepted it. */
  setCapacity(permit: PermitFor<"capacity">): Promise<AwaitBoots>;
  deleteVm(permit: PermitFor<"machine">): Promise<void>;
  /**
   * Resolves once Azure has accepted it, to the wait for its end. It lowers the set's capacity, so Azure may refuse two
   * that are sent together. One may be sent while another runs.
   */
  deleteInstance(instance: InstanceAddress, permit: PermitFor<"machine">): Promise<() => Promise<void>>;
  deleteScaleSet(permit: PermitFor<"scaleSet">): Promise<void>;
  /** Azure itself refuses this while a VM uses the NIC. */
  deleteNic(name: string): Promise<void>;
}

interface Nic {
  readonly name: string;
  readonly tags?: Tags;
  readonly properties: {
    readonly virtualMachine?: object;
    readonly ipConfigurations: readonly { readonly properties: { readonly privateIPAddress: string } }[];
  };
}

export class AzureCloud implements Cloud {
  private readonly group: string;
  private readonly polling = pLimit(MOST_DELETIONS_POLLED);
  readonly listVms: Cloud["listVms"];
  readonly listScaleSets: Cloud["listScaleSets"];

  constructor(private readonly arm: ResourceManager) {
    this.group = arm.address.resourceGroupName;
    const shared = <T>(list: () => AsyncIterable<T>): (() => Promise<T[]>) =>
      coalesced(() => collect(list()), pacer(arm.clock, LISTS_AT_ONCE, TIME_BETWEEN_LISTS));
    this.listVms = shared(() => arm.compute.virtualMachines.list(this.group));
    this.listScaleSets = shared(() => arm.compute.virtualMachineScaleSets.list(this.group));
  }

  getVm(name: string): Promise<VirtualMachine | undefined> {
    return unlessNotFound(this.arm.compute.virtualMachines.get(this.group, name, { expand: "instanceView" }));
  }

  getScaleSet(name: string): Promise<VirtualMachineScaleSet | undefined> {
    return unlessNotFound(this.arm.compute.virtualMachineScaleSets.get(this.group, name));
  }

  listInstances(set: string): Promise<VirtualMachineScaleSetVM[]> {
    return collect(this.arm.compute.virtualMachineScaleSetVMs.list(this.group, set, { expand: "instanceView" }));
  }

  async listNics(): Promise<Nic[]> {
    return (await unlessNotFound(this.arm.list<Nic>(NICS, NETWORK_API))) ?? [];
  }

  async listGroup(): Promise<GroupResource[]> {
    const path = `${groupIdOf(this.arm.address)}/resources`;
    return (await unlessNotFound(this.arm.list<GroupResource>(path, RESOURCES_API))) ?? [];
  }

  // A control plane node's NIC has its VM's name.
  async addressOfVm(name: string): Promise<string> {
    const nic = await this.arm.get<Nic>(`${NICS}/${name}`, NETWORK_API);
    const address = nic.properties.ipConfigurations[0]?.properties.privateIPAddress;
    if (!address) throw new Error(`The NIC of ${name} has no address.`);
    return address;
  }

  runScript(computer: Computer, script: MachineScript, options: RunOptions): Promise<ScriptOutcome> {
    return runCommand(this.arm, computer, script, options);
  }

  async deleteRunCommands(vm: string): Promise<void> {
    await unlessNotFound(deleteRunCommands(this.arm, vm));
  }

  deleteVm({ name }: PermitFor<"machine">): Promise<void> {
    return this.remove(() => this.deleted(name, this.arm.compute.virtualMachines.delete(this.group, name)));
  }

  async setCapacity({ name: set, capacity }: PermitFor<"capacity">): Promise<AwaitBoots> {
    // An accepted capacity is never sent again. By then it may be below the current capacity, and would delete
    // machines.
    const { poller } = await this.arm.write(async () => {
      const update = this.arm.compute.virtualMachineScaleSets.update(this.group, set, { sku: { capacity } });
      await update.submitted().catch((thrown: unknown) => {
        throw explainedIfWithdrawn(set, thrown);
      });
      return { poller: update };
    });
    return async (abortSignal) => {
      try {
        await this.arm.finish(poller, { what: `The growth of ${set}`, limit: LONGEST_BOOT, signal: abortSignal });
      } catch (thrown) {
        if (!abortSignal.aborted && !isPassingConflict(thrown)) throw thrown;
      }
    };
  }

  async bootOutputOf({ scaleSet, instanceId }: InstanceFacts): Promise<string> {
    const view = await unlessNotFound(
      this.arm.compute.virtualMachineScaleSetVMs.getInstanceView(this.group, scaleSet, instanceId),
    );
    const statuses = (view?.extensions ?? []).flatMap((extension) => extension.statuses ?? []);
    return (statuses.length > 0 ? statuses : (view?.statuses ?? [])).flatMap(({ message }) => message ?? []).join("\n");
  }

  async deleteInstance(
    { scaleSet, instanceId }: InstanceAddress,
    { name }: PermitFor<"machine">,
  ): Promise<() => Promise<void>> {
    const instances = this.arm.compute.virtualMachineScaleSetVMs;
    const send = async (): Promise<() => Promise<void>> => {
      const operation = instances.delete(this.group, scaleSet, instanceId);
      try {
        await operation.submitted();
        return () => this.deleted(name, operation);
      } catch (thrown) {
        // Azure may call an instance that is gone an invalid parameter.
        if (![400, 404].includes(statusOf(thrown))) throw thrown;
        if (await unlessNotFound(instances.get(this.group, scaleSet, instanceId))) throw thrown;
        return async () => undefined;
      }
    };
    const accepted = [await this.arm.write(send)];
    // A deletion that another write has pre-empted may not have happened, so it is sent again.
    return () => this.polling(() => this.remove(async () => (accepted.pop() ?? (await send()))()));
  }

  deleteScaleSet({ name }: PermitFor<"scaleSet">): Promise<void> {
    return this.remove(() => this.deleted(name, this.arm.compute.virtualMachineScaleSets.delete(this.group, name)));
  }

  deleteNic(name: string): Promise<void> {
    return this.remove(() => this.arm.call("DELETE", `${NICS}/${name}`, NETWORK_API));
  }

  // Uses the tags API, because a write to the scale set itself could carry a stale capacity.
  async changeTags(kind: string, name: string, operation: "Merge" | "Delete", tags: Tags): Promise<void> {
    const path = `Microsoft.Compute/${kind}/${name}/providers/Microsoft.Resources/tags/default`;
    await this.arm.write(() => this.arm.call("PATCH", path, RESOURCES_API, { operation, properties: { tags } }));
  }

  // Writes only the extension, for the same reason.
  async setBootScript(set: string, protectedSettings: object): Promise<void> {
    const { name, type, ...properties } = BOOT_EXTENSION;
    const extensions = this.arm.compute.virtualMachineScaleSetExtensions;
    const body = { ...properties, typePropertiesType: type, protectedSettings };
    await this.arm.write(() =>
      this.arm.finish(extensions.createOrUpdate(this.group, set, name, body), {
        what: `The change of ${set}'s boot script`,
        limit: LONGEST_BOOT,
      }),
    );
  }

  private deleted<T>(name: string, operation: PollerLike<OperationState<T>, T>): Promise<T> {
    return this.arm.finish(operation, { what: `The deletion of ${name}` });
  }

  private async remove(action: () => Promise<unknown>): Promise<void> {
    await unlessNotFound(this.arm.write(action));
  }
}

// The preview says so first, unless it may not read the marketplace, or the image goes while the update runs.
function explainedIfWithdrawn(set: string, thrown: unknown): unknown {
  const { code = "", message } = Object(thrown) as { code?: string; message?: string };
  if (!["ImageVersionDeprecated", "PlatformImageNotFound"].includes(code)) return thrown;
  const cause = `${set} cannot grow, because Azure no longer offers its image. ${message}`;
  return new Failure("image-unavailable", cause, "Run baton bump image");
}

async function collect<T>(pages: AsyncIterable<T>): Promise<T[]> {
  const read = async (): Promise<T[]> => {
    const items: T[] = [];
    for await (const item of pages) items.push(item);
    return items;
  };
  return (await unlessNotFound(read())) ?? [];
}
