import { API_VERSIONS } from "../arm/api-versions";
import { conflict } from "../arm/errors";
import { nameOf, parentOf } from "../arm/ids";
import { type Kind, Resource } from "../arm/resource";
import { parseBody } from "../arm/schema";
import { sameJson, type JsonObject } from "../json";
import { NetworkInterface, nicSchema, type NicBody } from "../network/network-interface";
import { Computer } from "./computer";
import { extensionError, runCustomScript, type ExtensionStatus } from "./custom-script";
import { identityIdsOf } from "./profiles";
import type { MachineProfile, ScaleSetBody } from "./scale-set-schema";

/** The set's model as it was when the instance was made. Later changes do not reach it. */
interface InstanceBody {
  location: string;
  tags?: Record<string, string>;
  zones?: string[];
  sku: { name: string; tier: string };
  properties: MachineProfile;
}

interface ParentScaleSet extends Resource<ScaleSetBody> {
  lowerCapacity(by: number): void;
}

export class Instance extends Computer<InstanceBody> {
  readonly kind: Kind = instanceKind;
  readonly instanceId = nameOf(this.id);
  readonly size = this.body.sku.name;
  readonly hostName =
    this.body.properties.osProfile.computerNamePrefix +
    Number(this.instanceId).toString(36).toUpperCase().padStart(6, "0");
  /** The boot or the deletion that is under way. */
  activity: Promise<void> | undefined;
  private readonly nicTemplate = this.body.properties.networkProfile.networkInterfaceConfigurations[0];
  private readonly nicId = `${this.id}/networkInterfaces/${this.nicTemplate.name}`;
  private readonly extension = this.body.properties.extensionProfile?.extensions[0];
  private extensionStatus: ExtensionStatus | undefined;

  override get name(): string {
    return `${nameOf(parentOf(this.id))}_${this.instanceId}`;
  }

  override get isSpot(): boolean {
    return this.body.properties.priority === "Spot";
  }

  get identityIds(): string[] {
    return identityIdsOf(this.scaleSet?.body.identity);
  }

  protected get nic(): NetworkInterface | undefined {
    return this.cloud.store.find(NetworkInterface, this.nicId);
  }

  private get scaleSet(): ParentScaleSet | undefined {
    return this.cloud.store.get(parentOf(this.id)) as ParentScaleSet | undefined;
  }

  override admit(): void {
    const properties = { ...this.nicTemplate.properties, primary: undefined };
    const nic = new InstanceNic(
      this.cloud,
      this.nicId,
      parseBody(nicSchema, { location: this.body.location, properties }),
    );
    this.cloud.store.add(nic);
    nic.admit(undefined);
  }

  /** Azure lowers the capacity by itself when an instance is deleted. */
  override admitDelete(): void {
    this.scaleSet?.lowerCapacity(1);
  }

  beginBoot(): void {
    this.state = "Creating";
    this.track(async () => {
      try {
        await this.boot();
        await this.runExtension();
        if (this.state === "Creating") this.state = "Succeeded";
      } catch (error) {
        if (this.state === "Deleting") return;
        this.state = "Failed";
        throw error;
      }
    });
  }

  beginDeletion(): void {
    this.state = "Deleting";
    this.track(async () => {
      await this.release();
      this.cloud.store.remove(this);
      await this.cloud.fabric.sync();
    });
  }

  protected override instanceView(): JsonObject {
    const type = "Microsoft.Azure.Extensions.CustomScript";
    const status = this.extensionStatus ?? { code: "ProvisioningState/transitioning", level: "Info" };
    return {
      ...super.instanceView(),
      extensions: this.extension && [{ name: this.extension.name, type, statuses: [status] }],
    };
  }

  override render(expand: string | null = null): JsonObject {
    const { osProfile, storageProfile, networkProfile } = this.body.properties;
    const model = this.scaleSet?.body;
    return {
      ...super.render(),
      instanceId: this.instanceId,
      tags: model?.tags,
      properties: {
        provisioningState: this.state,
        vmId: this.guid,
        timeCreated: this.createdAt,
        latestModelApplied:
          model?.sku.name === this.size && sameJson(model.properties.virtualMachineProfile, this.body.properties),
        hardwareProfile: { vmSize: this.size },
        osProfile: { computerName: this.hostName, adminUsername: osProfile.adminUsername },
        storageProfile: { ...storageProfile, dataDisks: [] },
        networkProfile: { networkInterfaces: [{ id: this.nicId }] },
        networkProfileConfiguration: networkProfile,
        instanceView: expand === "instanceView" ? this.instanceView() : undefined,
      },
    };
  }

  private track(work: () => Promise<void>): void {
    const activity = (this.activity = work());
    const done = (): void => {
      if (this.activity === activity) this.activity = undefined;
    };
    activity.then(done, done);
  }

  private async runExtension(): Promise<void> {
    if (!this.extension) return;
    this.extensionStatus = await runCustomScript(this, this.extension);
    if (this.extensionStatus.level === "Info" || this.extension.properties.suppressFailures) return;
    this.failure = extensionError(this.extension, this.extensionStatus);
    throw this.failure;
  }
}

export const instanceKind: Kind<InstanceBody> = {
  type: "Microsoft.Compute/virtualMachineScaleSets/virtualMachines",
  apiVersions: API_VERSIONS.compute,
  expands: ["instanceView", "userData"],
  create: (cloud, id, body) => new Instance(cloud, id, body),
};

class InstanceNic extends NetworkInterface {
  override readonly kind: Kind = instanceNicKind;

  protected override get machineId(): string {
    return parentOf(this.id);
  }

  override admitDelete(): void {
    throw conflict("OperationNotAllowed", "An instance's NIC is deleted only with the instance.");
  }
}

export const instanceNicKind: Kind<NicBody> = {
  type: "Microsoft.Compute/virtualMachineScaleSets/virtualMachines/networkInterfaces",
  apiVersions: API_VERSIONS.instanceNetwork,
  create: (cloud, id, body) => new InstanceNic(cloud, id, body),
};
