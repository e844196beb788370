import { z } from "zod";
import { API_VERSIONS } from "../arm/api-versions";
import { badRequest, conflict, invalidParameter } from "../arm/errors";
import { groupIdOf, sameId, withUpperCaseGroup } from "../arm/ids";
import type { Work } from "../arm/operations";
import type { Kind } from "../arm/resource";
import { envelope, properties, readOnly, reference, zones } from "../arm/schema";
import type { JsonObject } from "../json";
import { NetworkInterface } from "../network/network-interface";
import { Computer } from "./computer";
import { Disk } from "./disk";
import { requireImage } from "./images";
import * as profiles from "./profiles";
import { requireQuota } from "./quota";
import { describeSize } from "./sizes";

const attachedNic = reference.extend({
  properties: z.strictObject({ primary: z.boolean(), deleteOption: profiles.deleteOption }).partial().optional(),
});

const schema = z.strictObject({
  ...envelope,
  zones: zones.refine((all) => (all?.length ?? 0) <= 1, "A VM is in one zone, or none"),
  identity: profiles.identity,
  properties: properties({
    hardwareProfile: z.strictObject({ vmSize: z.string() }),
    osProfile: z.strictObject({ ...profiles.login, computerName: z.string().regex(/^[a-z0-9][a-z0-9.-]{0,63}$/i) }),
    storageProfile: z.strictObject({
      imageReference: profiles.imageReference,
      osDisk: z.strictObject({
        ...profiles.osDisk,
        name: z.string().max(80).optional(),
        deleteOption: profiles.deleteOption.default("Detach"),
      }),
      dataDisks: z.array(profiles.dataDisk).default([]),
    }),
    networkProfile: z.strictObject({ networkInterfaces: z.tuple([attachedNic]) }),
    diagnosticsProfile: profiles.diagnosticsProfile,
    securityProfile: profiles.securityProfile,
    vmId: readOnly,
    timeCreated: readOnly,
    instanceView: readOnly,
  }),
});
type MachineBody = z.infer<typeof schema>;

export class VirtualMachine extends Computer<MachineBody> {
  readonly kind: Kind = virtualMachineKind;
  readonly hostName = this.body.properties.osProfile.computerName;
  private readonly diskName =
    this.body.properties.storageProfile.osDisk.name ?? `${this.name}_OsDisk_1_${this.guid.replaceAll("-", "")}`;
  private readonly diskId = `${groupIdOf(this.id)}/providers/Microsoft.Compute/disks/${this.diskName}`;
  private booted = Promise.resolve();

  get size(): string {
    return this.body.properties.hardwareProfile.vmSize;
  }

  get identityIds(): string[] {
    return profiles.identityIdsOf(this.body.identity);
  }

  protected override get dataDiskLuns(): number[] {
    return this.body.properties.storageProfile.dataDisks.map(({ lun }) => lun);
  }

  private get disks(): { id: string; diskSizeGB?: number; createOption: string; deleteOption: string }[] {
    const { osDisk, dataDisks } = this.body.properties.storageProfile;
    return [
      { ...osDisk, id: this.diskId },
      ...dataDisks.map((disk) => ({ ...disk, id: `${this.diskId}_lun${disk.lun}` })),
    ];
  }

  override get etag(): string {
    return `"${this.revision}"`;
  }

  protected get nic(): NetworkInterface | undefined {
    return this.cloud.store.find(NetworkInterface, nicOf(this.body).id);
  }

  override references(): string[] {
    // The disks come into being in `admit`, after references are checked.
    return [nicOf(this.body).id, ...this.disks.map(({ id }) => id).filter((id) => this.cloud.store.get(id))];
  }

  override admit(previous: MachineBody | undefined): void {
    const { store } = this.cloud;
    profiles.requireLogin(this.body.properties.osProfile);
    profiles.requireIdentities(store, this.body.identity);
    const nic = store.referenced(NetworkInterface, nicOf(this.body).id);
    const holder = store.usersOf(nic.id).find((user) => user !== this);
    if (holder) throw badRequest("NicInUse", `The network interface ${nic.name} is used by ${holder.id}.`);
    if (nic.body.location !== this.body.location) {
      throw badRequest("InvalidResourceReference", `${nic.id} is not in the region ${this.body.location}.`);
    }
    if (previous && !sameId(nicOf(previous).id, nic.id)) {
      throw invalidParameter("networkInterfaces", "The NIC of a running VM cannot be exchanged.");
    }
    const coresBefore = previous ? describeSize(previous.properties.hardwareProfile.vmSize).cores : 0;
    requireQuota(this.cloud, describeSize(this.size).cores - coresBefore);
    if (previous) return;
    requireImage(this.cloud.faults, this.body.properties.storageProfile.imageReference, describeSize(this.size));
    this.createDisks();
  }

  override provision(previous: MachineBody | undefined): Work {
    if (!previous) return () => (this.booted = this.boot());
    const resized = previous.properties.hardwareProfile.vmSize !== this.size;
    return async () => {
      await this.booted;
      if (!resized || this.powerState === "stopped") return;
      await this.powerOff();
      await this.powerOn();
    };
  }

  override async release(): Promise<void> {
    await super.release();
    const { store } = this.cloud;
    for (const { id, deleteOption } of this.disks) {
      const disk = store.get(id);
      if (disk && deleteOption === "Delete") store.remove(disk);
    }
    if (this.nic && nicOf(this.body).properties?.deleteOption === "Delete") store.remove(this.nic);
    this.nic?.reserve();
  }

  protected override computed(expand: string | null): JsonObject {
    const { osProfile, storageProfile } = this.body.properties;
    const managedDisk = { ...storageProfile.osDisk.managedDisk, id: withUpperCaseGroup(this.diskId) };
    const osDisk = { ...storageProfile.osDisk, name: this.diskName, managedDisk };
    return {
      vmId: this.guid,
      timeCreated: this.createdAt,
      osProfile: { ...osProfile, adminPassword: undefined },
      storageProfile: { ...storageProfile, osDisk },
      instanceView: expand === "instanceView" ? this.instanceView() : undefined,
    };
  }

  override render(expand?: string | null): JsonObject {
    return { ...super.render(expand), identity: profiles.renderIdentity(this.cloud.store, this.body.identity) };
  }

  private createDisks(): void {
    if (this.cloud.store.get(this.diskId)) {
      throw conflict("ConflictingUserInput", `Disk ${this.diskName} already exists. Only Attach is supported for it.`);
    }
    const { location, tags } = this.body;
    for (const { id, diskSizeGB = 30, createOption } of this.disks)
      this.cloud.store.add(
        new Disk(this.cloud, id, { location, tags, properties: { diskSizeGB, creationData: { createOption } } }),
      );
  }
}

function nicOf(body: MachineBody): z.infer<typeof attachedNic> {
  return body.properties.networkProfile.networkInterfaces[0];
}

export const virtualMachineKind: Kind<MachineBody> = {
  type: "Microsoft.Compute/virtualMachines",
  apiVersions: API_VERSIONS.compute,
  schema,
  namePattern: /^[a-z0-9]([-\w.]{0,62}\w)?$/i,
  expands: ["instanceView", "userData"],
  immutable: [
    "zones",
    "properties.osProfile.computerName",
    "properties.osProfile.adminUsername",
    "properties.osProfile.linuxConfiguration.ssh.publicKeys",
    "properties.storageProfile.imageReference",
    "properties.storageProfile.osDisk.managedDisk.storageAccountType",
  ],
  create: (cloud, id, body) => new VirtualMachine(cloud, id, body),
};
