import type {
  InstanceViewStatus,
  VirtualMachine,
  VirtualMachineScaleSet,
  VirtualMachineScaleSetVM,
} from "@azure/arm-compute";
import type { MachineScript } from "../../../model/boot/master";
import type {
  ComputeResource,
  InstanceFacts,
  MachineFacts,
  ScaleSetFacts,
  VmFacts,
} from "../../../model/cluster/facts";
import type { GroupResource } from "../../../model/cluster/resource-group-contents";
import type { Tags } from "../../../model/spec/cluster-spec";
import { groupIdOf, ownerOf, TAGS } from "../../../model/spec/names";
import { coalesced } from "../../support/coalesce";
import { isPassingConflict, NETWORK_API, type ResourceManager, statusOf, unlessNotFound } from "./resource-manager";
import { runCommand, type RunOptions, type ScriptOutcome } from "./run-command";

const RESOURCES_API = "2021-04-01";
const NICS = "Microsoft.Network/networkInterfaces";

/** Rejects if a new instance's boot script fails. Ends early when the signal fires, or another write pre-empts this one. */
export type AwaitBoots = (signal: AbortSignal) => Promise<void>;

/** The cluster's machines. Deleting what is gone succeeds. */
export interface Cloud {
  /** Every VM and scale set in the resource group. The other lists hold only what carries the owner tag. */
  listComputeResources(): Promise<ComputeResource[]>;
  /** Everything in the resource group, of any type. */
  listGroup(): Promise<GroupResource[]>;
  listVms(): Promise<VmFacts[]>;
  addressOfVm(name: string): Promise<string>;
  runScript(vm: string, script: MachineScript, options: RunOptions): Promise<ScriptOutcome>;
  deleteVm(name: string): Promise<void>;
  listScaleSets(): Promise<ScaleSetFacts[]>;
  listInstances(set: Pick<ScaleSetFacts, "name" | "slot">): Promise<InstanceFacts[]>;
  /** Resolves once Azure has accepted it. */
  setCapacity(set: string, capacity: number): Promise<AwaitBoots>;
  bootOutputOf(instance: InstanceFacts): Promise<string>;
  /** Also lowers the set's capacity. */
  deleteInstances(set: string, instanceIds: readonly string[]): Promise<void>;
  deleteScaleSet(name: string): Promise<void>;
  listLooseNics(): Promise<string[]>;
  deleteNic(name: string): Promise<void>;
  changeTags(kind: ComputeResource["kind"], name: string, operation: "Merge" | "Delete", tags: Tags): Promise<void>;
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
  private readonly allVms: () => Promise<VirtualMachine[]>;
  private readonly allScaleSets: () => Promise<VirtualMachineScaleSet[]>;

  constructor(private readonly arm: ResourceManager) {
    this.group = arm.address.resourceGroupName;
    this.allVms = coalesced(() => collect(arm.compute.virtualMachines.list(this.group)));
    this.allScaleSets = coalesced(() => collect(arm.compute.virtualMachineScaleSets.list(this.group)));
  }

  async listComputeResources(): Promise<ComputeResource[]> {
    const [vms, sets] = await Promise.all([this.allVms(), this.allScaleSets()]);
    const facts = (
      kind: ComputeResource["kind"],
      { name = "", tags }: { name?: string; tags?: Tags },
    ): ComputeResource => ({
      kind,
      name,
      hasOwnerTag: this.owns({ tags }),
      slotTag: tags?.[TAGS.slot],
    });
    return [
      ...vms.map((vm) => facts("virtualMachines", vm)),
      ...sets.map((set) => facts("virtualMachineScaleSets", set)),
    ];
  }

  async listGroup(): Promise<GroupResource[]> {
    const path = `${groupIdOf(this.arm.address)}/resources`;
    return (await unlessNotFound(this.arm.list<GroupResource>(path, RESOURCES_API))) ?? [];
  }

  async listVms(): Promise<VmFacts[]> {
    const { virtualMachines } = this.arm.compute;
    const owned = (await this.allVms()).filter((vm) => this.owns(vm));
    const facts = await Promise.all(
      owned.map(async ({ name = "", tags = {}, provisioningState, timeCreated, hardwareProfile }) => {
        const view = await unlessNotFound(virtualMachines.instanceView(this.group, name));
        const state = stateOf(provisioningState, view?.statuses);
        return view
          ? [
              {
                name,
                slot: tags[TAGS.slot] ?? "",
                size: hardwareProfile?.vmSize ?? "",
                tags,
                createdAt: timeCreated?.getTime() ?? 0,
                ...state,
              },
            ]
          : [];
      }),
    );
    return facts.flat().sort((a, b) => (a.name < b.name ? -1 : 1));
  }

  // A control plane node's NIC has its VM's name.
  async addressOfVm(name: string): Promise<string> {
    const nic = await this.arm.call<Nic>("GET", `${NICS}/${name}`, NETWORK_API);
    const address = nic.properties.ipConfigurations[0]?.properties.privateIPAddress;
    if (!address) throw new Error(`The NIC of ${name} has no address.`);
    return address;
  }

  runScript(vm: string, script: MachineScript, options: RunOptions): Promise<ScriptOutcome> {
    return runCommand(this.arm, vm, script, options);
  }

  deleteVm(name: string): Promise<void> {
    return this.remove(() => this.arm.compute.virtualMachines.delete(this.group, name));
  }

  async listScaleSets(): Promise<ScaleSetFacts[]> {
    return (await this.allScaleSets())
      .filter((set) => this.owns(set))
      .map(({ name = "", tags = {} }) => ({ name, slot: tags[TAGS.slot] ?? "", tags }));
  }

  async listInstances(set: Pick<ScaleSetFacts, "name" | "slot">): Promise<InstanceFacts[]> {
    const pages = this.arm.compute.virtualMachineScaleSetVMs.list(this.group, set.name, { expand: "instanceView" });
    const facts = (await collect(pages)).map((instance) => this.instanceFacts(set, instance));
    return facts.sort((a, b) => Number(a.instanceId) - Number(b.instanceId));
  }

  async setCapacity(set: string, capacity: number): Promise<AwaitBoots> {
    // An accepted capacity is never sent again. By then it may be below the current capacity, and would delete
    // machines.
    const { poller } = await this.arm.write(async () => {
      const update = this.arm.compute.virtualMachineScaleSets.update(this.group, set, { sku: { capacity } });
      await update.submitted();
      return { poller: update };
    });
    return async (abortSignal) => {
      try {
        await poller.pollUntilDone({ abortSignal });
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

  deleteInstances(set: string, instanceIds: readonly string[]): Promise<void> {
    const { virtualMachineScaleSets: sets, virtualMachineScaleSetVMs: instances } = this.arm.compute;
    return this.remove(async () => {
      try {
        await sets.deleteInstances(this.group, set, { instanceIds: [...instanceIds] });
      } catch (thrown) {
        if (![400, 404].includes(statusOf(thrown))) throw thrown;
        // Azure refuses the whole call if one instance is gone, which may be so by the time of a retry.
        const live = new Set((await collect(instances.list(this.group, set))).map(({ instanceId }) => instanceId));
        const left = instanceIds.filter((id) => live.has(id));
        if (left.length > 0) await sets.deleteInstances(this.group, set, { instanceIds: left });
      }
    });
  }

  deleteScaleSet(name: string): Promise<void> {
    return this.remove(() => this.arm.compute.virtualMachineScaleSets.delete(this.group, name));
  }

  async listLooseNics(): Promise<string[]> {
    const nics = (await unlessNotFound(this.arm.list<Nic>(NICS, NETWORK_API))) ?? [];
    return nics.filter((nic) => this.owns(nic) && !nic.properties.virtualMachine).map(({ name }) => name);
  }

  deleteNic(name: string): Promise<void> {
    return this.remove(() => this.arm.call("DELETE", `${NICS}/${name}`, NETWORK_API));
  }

  // Uses the tags API, because a write to the scale set itself could carry a stale capacity.
  async changeTags(kind: string, name: string, operation: "Merge" | "Delete", tags: Tags): Promise<void> {
    const path = `Microsoft.Compute/${kind}/${name}/providers/Microsoft.Resources/tags/default`;
    await this.arm.write(() => this.arm.call("PATCH", path, RESOURCES_API, { operation, properties: { tags } }));
  }

  private async remove(action: () => Promise<unknown>): Promise<void> {
    await unlessNotFound(this.arm.write(action));
  }

  private owns(resource: { tags?: Tags }): boolean {
    return resource.tags?.[TAGS.owner] === ownerOf(this.arm.address);
  }

  private instanceFacts(set: Pick<ScaleSetFacts, "name" | "slot">, instance: VirtualMachineScaleSetVM): InstanceFacts {
    return {
      // Azure writes the base-36 suffix in capitals; the kubelet registers in lower case.
      name: (instance.osProfile?.computerName ?? instance.name ?? "").toLowerCase(),
      slot: set.slot,
      size: instance.sku?.name ?? "",
      scaleSet: set.name,
      instanceId: instance.instanceId ?? "",
      zone: instance.zones?.[0],
      createdAt: instance.timeCreated?.getTime() ?? this.arm.clock.now(),
      ...stateOf(instance.provisioningState, instance.instanceView?.statuses),
    };
  }
}

async function collect<T>(pages: AsyncIterable<T>): Promise<T[]> {
  const read = async (): Promise<T[]> => {
    const items: T[] = [];
    for await (const item of pages) items.push(item);
    return items;
  };
  return (await unlessNotFound(read())) ?? [];
}

const PROVISIONING: Record<string, MachineFacts["provisioning"]> = {
  succeeded: "succeeded",
  failed: "failed",
  deleting: "deleting",
};

function stateOf(
  provisioningState = "",
  statuses: InstanceViewStatus[] = [],
): Pick<MachineFacts, "provisioning" | "stopped"> {
  return {
    provisioning: PROVISIONING[provisioningState.toLowerCase()] ?? "pending",
    stopped: statuses.some(({ code = "" }) => /^PowerState\/(stopped|deallocated)$/i.test(code)),
  };
}
