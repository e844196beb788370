import { z } from "zod";
import { API_VERSIONS } from "../arm/api-versions";
import { changeNotAllowed, conflict, invalidParameter } from "../arm/errors";
import type { Work } from "../arm/operations";
import { type ActionResult, type Kind, Resource } from "../arm/resource";
import { parseBody } from "../arm/schema";
import type { JsonObject } from "../json";
import { requireImage } from "./images";
import { Instance } from "./instance";
import * as profiles from "./profiles";
import { requireQuota } from "./quota";
import { scaleSetSchema, type ScaleSetBody } from "./scale-set-schema";
import { describeSize } from "./sizes";

const PLACEMENT_GROUP_SIZE = 100;
/** Ids come in steps, so that clients meet gaps, and a letter in a host name by the third instance. */
const INSTANCE_ID_STEP = 5;

const deleteRequest = z.strictObject({ instanceIds: z.array(z.string()).min(1) });

export class ScaleSet extends Resource<ScaleSetBody> {
  readonly kind: Kind = scaleSetKind;
  /** Instances that a write has added to the store, and that boot once it is accepted. */
  private admitted: Instance[] = [];

  override get etag(): string {
    return `"${this.revision}"`;
  }

  private get instances(): Instance[] {
    return this.cloud.store.all(Instance, this.id);
  }

  private get staying(): Instance[] {
    return this.instances.filter(({ state }) => state !== "Deleting");
  }

  override references(): (string | undefined)[] {
    const nic = this.body.properties.virtualMachineProfile.networkProfile.networkInterfaceConfigurations[0].properties;
    const { subnet, loadBalancerBackendAddressPools = [] } = nic.ipConfigurations[0].properties;
    return [subnet.id, nic.networkSecurityGroup?.id, ...loadBalancerBackendAddressPools.map(({ id }) => id)];
  }

  override admit(previous: ScaleSetBody | undefined): void {
    const { sku, zones, identity, properties } = this.body;
    const size = describeSize(sku.name);
    profiles.requireLogin(properties.virtualMachineProfile.osProfile);
    profiles.requireIdentities(this.cloud.store, identity);
    if (previous?.zones?.some((zone) => !zones?.includes(zone))) throw changeNotAllowed("zones");
    if (properties.singlePlacementGroup && previous?.properties.singlePlacementGroup === false) {
      throw changeNotAllowed("singlePlacementGroup");
    }
    if (properties.singlePlacementGroup && sku.capacity > PLACEMENT_GROUP_SIZE) {
      throw invalidParameter(
        "sku.capacity",
        `A single placement group holds ${PLACEMENT_GROUP_SIZE} instances at most.`,
      );
    }
    if (properties.zoneBalance !== undefined && (zones?.length ?? 0) < 2) {
      throw invalidParameter("zoneBalance", "zoneBalance can only be set with more than one zone.");
    }
    const missing = Math.max(0, sku.capacity - this.staying.length);
    if (!previous || missing > 0)
      requireImage(this.cloud.faults, properties.virtualMachineProfile.storageProfile.imageReference, size);
    this.admitted = Array.from({ length: missing }, () => this.addInstance());
    requireQuota(this.cloud, missing * size.cores);
  }

  override provision(): Work {
    for (const instance of this.admitted.splice(0)) instance.beginBoot();
    while (this.staying.length > this.body.sku.capacity) this.scaleInVictim()?.beginDeletion();
    return () => this.settle();
  }

  override act(action: string, body: unknown): ActionResult | undefined {
    if (action === "GET instanceview") return { body: this.instanceView() };
    if (action !== "POST delete") return undefined;
    const toDelete = [...new Set(parseBody(deleteRequest, body).instanceIds)].map((id) => this.activeInstance(id));
    if (this.instances.some(({ state }) => state === "Deleting")) {
      throw conflict("Conflict", "The request failed due to conflict with a concurrent request. Retry it.");
    }
    this.lowerCapacity(toDelete.length);
    for (const instance of toDelete) instance.beginDeletion();
    return { work: () => this.settle() };
  }

  override async release(): Promise<void> {
    for (const instance of this.staying) instance.beginDeletion();
    await Promise.all(this.instances.map((instance) => instance.release()));
  }

  lowerCapacity(by: number): void {
    this.body = { ...this.body, sku: { ...this.body.sku, capacity: this.body.sku.capacity - by } };
    this.revision++;
  }

  protected override computed(): JsonObject {
    const profile = structuredClone(this.body.properties.virtualMachineProfile);
    delete profile.osProfile.adminPassword;
    for (const extension of profile.extensionProfile?.extensions ?? []) delete extension.properties.protectedSettings;
    return { uniqueId: this.guid, timeCreated: this.createdAt, virtualMachineProfile: profile };
  }

  override render(expand?: string | null): JsonObject {
    return { ...super.render(expand), identity: profiles.renderIdentity(this.cloud.store, this.body.identity) };
  }

  /** Waits for every boot and deletion under way, a pre-empted operation's too, and fails if one of them does. */
  private async settle(): Promise<void> {
    const outcomes = await Promise.allSettled(this.instances.flatMap(({ activity }) => activity ?? []));
    const failure = outcomes.find((outcome) => outcome.status === "rejected");
    if (failure) throw failure.reason;
  }

  private activeInstance(id: string): Instance {
    const instance = this.instances.find(({ instanceId }) => instanceId === id);
    if (instance) return instance;
    throw invalidParameter(
      "instanceIds",
      `The provided instanceId ${id} is not an active Virtual Machine Scale Set VM instanceId.`,
    );
  }

  /** Counts on from the highest id that exists, so the id of a deleted last instance is used again. */
  private addInstance(): Instance {
    const { location, sku, zones = [], properties } = this.body;
    const ids = this.instances.map(({ instanceId }) => Number(instanceId));
    const id = Math.max(-INSTANCE_ID_STEP, ...ids) + INSTANCE_ID_STEP;
    const emptiest = zones.toSorted((a, b) => this.countIn(a) - this.countIn(b))[0];
    const instance = new Instance(this.cloud, `${this.id}/virtualMachines/${id}`, {
      location,
      zones: emptiest && [emptiest],
      sku: { name: sku.name, tier: sku.tier },
      properties: properties.virtualMachineProfile,
    });
    this.cloud.store.add(instance);
    instance.admit();
    return instance;
  }

  /** The highest id in the fullest zone. */
  private scaleInVictim(): Instance | undefined {
    const crowding = ({ body }: Instance): number => this.countIn(body.zones?.[0]);
    return this.staying.sort((a, b) => crowding(b) - crowding(a) || Number(b.instanceId) - Number(a.instanceId))[0];
  }

  private countIn(zone: string | undefined): number {
    return this.staying.filter(({ body }) => body.zones?.[0] === zone).length;
  }

  private instanceView(): JsonObject {
    const states = this.instances.map(({ state }) => state);
    const statusesSummary = [...new Set(states)].map((state) => ({
      code: `ProvisioningState/${state.toLowerCase()}`,
      count: states.filter((each) => each === state).length,
    }));
    return {
      virtualMachine: { statusesSummary },
      statuses: [{ code: `ProvisioningState/${this.state.toLowerCase()}` }],
    };
  }
}

export const scaleSetKind: Kind<ScaleSetBody> = {
  type: "Microsoft.Compute/virtualMachineScaleSets",
  apiVersions: API_VERSIONS.compute,
  schema: scaleSetSchema,
  namePattern: /^[a-z0-9]([-\w.]{0,62}\w)?$/i,
  mergesPut: true,
  expands: ["userData"],
  immutable: [
    "properties.platformFaultDomainCount",
    "properties.virtualMachineProfile.osProfile.computerNamePrefix",
    "properties.virtualMachineProfile.osProfile.adminUsername",
    "properties.virtualMachineProfile.priority",
    "properties.virtualMachineProfile.evictionPolicy",
    "properties.virtualMachineProfile.storageProfile.osDisk.managedDisk.storageAccountType",
  ],
  create: (cloud, id, body) => new ScaleSet(cloud, id, body),
};
