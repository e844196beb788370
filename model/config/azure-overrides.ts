// The properties of a VM or a scale set that `azureOverrides` may not change, and how the others are merged in.
import { COMPUTE_TYPES } from "../azure/compute-types";
import { isMap, words } from "../util/text";
import type { Steps } from "./limits";

export type ComputeType = "VirtualMachine" | "VirtualMachineScaleSet";

/** Each property's name and type. */
export function propertiesOf(type: string): [string, string][] {
  return words(COMPUTE_TYPES[type] ?? "").map((property) => property.split(":") as [string, string]);
}

/** Why a property is Baton's. It may be said again if it has `value`. */
export interface OwnProperty {
  readonly because: string;
  readonly value?: unknown;
}

const setBy = (key: string): OwnProperty => ({ because: `it follows from ${key}. Set that key instead.` });
const needed = (why: string, value?: unknown): OwnProperty => ({ because: `Baton ${why}. Remove it.`, value });

const NAMED = needed("names each machine, and finds it by that name");
const UNDRAINED = "replaces machines only after a drain";
const BOOTS = "boots each machine through its guest agent";

const OF_RESOURCE = {
  location: setBy("azure-native:location"),
  resourceGroupName: setBy("baton:resourceGroupId"),
  tags: setBy("tags"),
  zones: setBy("availabilityZones"),
};

const OF_MACHINE: Readonly<Record<string, OwnProperty>> = {
  "osProfile.adminUsername": needed("puts sshPublicKey in this user's home", "azureuser"),
  "osProfile.allowExtensionOperations": needed(BOOTS, true),
  "osProfile.linuxConfiguration.provisionVMAgent": needed(BOOTS, true),
  "osProfile.linuxConfiguration.ssh": setBy("baton:sshPublicKey"),
  "osProfile.linuxConfiguration.patchSettings.patchMode": needed(UNDRAINED, "ImageDefault"),
  "osProfile.windowsConfiguration": needed("runs only Linux"),
  "securityProfile.encryptionAtHost": setBy("enableEncryptionAtHost"),
  "storageProfile.imageReference": setBy("nodeImage"),
  "storageProfile.osDisk.createOption": needed("builds each machine from its image", "FromImage"),
  "storageProfile.osDisk.deleteOption": needed("deletes a machine with its disks", "Delete"),
  "storageProfile.osDisk.diskSizeGB": setBy("osDiskSizeGB"),
  "storageProfile.osDisk.name": NAMED,
  "storageProfile.osDisk.osType": needed("runs only Linux", "Linux"),
};

const NIC = "networkProfile.networkInterfaceConfigurations[primary]";
const NEVER_SPOT = needed("keeps etcd on machines that Azure does not take away");

/** An item of a list goes by its name, or by its LUN. */
const OWN_PROPERTIES: Readonly<Record<ComputeType, Readonly<Record<string, OwnProperty>>>> = {
  VirtualMachine: {
    ...OF_RESOURCE,
    ...OF_MACHINE,
    vmName: NAMED,
    "osProfile.computerName": NAMED,
    "hardwareProfile.vmSize": setBy("vmSize"),
    networkProfile: needed("makes the NIC itself"),
    priority: { ...NEVER_SPOT, value: "Regular" },
    evictionPolicy: NEVER_SPOT,
    billingProfile: NEVER_SPOT,
    virtualMachineScaleSet: needed("replaces these VMs one by one"),
    "storageProfile.osDisk.diffDiskSettings": needed("keeps a control plane node's keys on its OS disk"),
    "storageProfile.dataDisks[0].createOption": needed("formats this disk for etcd", "Empty"),
    "storageProfile.dataDisks[0].deleteOption": needed("deletes a machine with its disks", "Delete"),
    "storageProfile.dataDisks[0].diskSizeGB": setBy("etcdDiskSizeGB"),
    "storageProfile.dataDisks[0].name": NAMED,
  },
  VirtualMachineScaleSet: {
    ...OF_RESOURCE,
    vmScaleSetName: NAMED,
    sku: setBy("vmSize and count"),
    skuProfile: setBy("vmSize"),
    orchestrationMode: needed("finds workers as instances of their scale set", "Uniform"),
    overprovision: needed("lets no spare machine join the cluster", false),
    priorityMixPolicy: setBy("scaleSetPriority"),
    "upgradePolicy.mode": needed(UNDRAINED, "Manual"),
    "upgradePolicy.automaticOSUpgradePolicy.enableAutomaticOSUpgrade": needed(UNDRAINED, false),
    "automaticRepairsPolicy.enabled": needed(UNDRAINED, false),
    ...Object.fromEntries(
      Object.entries({
        ...OF_MACHINE,
        "osProfile.computerNamePrefix": NAMED,
        priority: setBy("scaleSetPriority"),
        evictionPolicy: needed("takes a Spot machine that stops for a broken one", "Delete"),
        "storageProfile.osDisk.diffDiskSettings.option": setBy("osDiskType"),
        "extensionProfile.extensions[boot]": needed("joins each worker with this extension"),
        [`${NIC}.primary`]: needed("gives the Node this NIC's address", true),
        [`${NIC}.enableIPForwarding`]: setBy("baton:network.networkPlugin"),
        [`${NIC}.networkSecurityGroup`]: needed("has the cloud provider write Services' rules to its own group"),
        [`${NIC}.ipConfigurations[primary].primary`]: needed("gives the Node this address", true),
        [`${NIC}.ipConfigurations[primary].subnet`]: setBy("subnetId"),
      }).map(([path, own]) => [`virtualMachineProfile.${path}`, own]),
    ),
  },
};

/** What Baton's own item of each list goes by. A first item that has no name of its own is merged into it. */
const OWN_ITEMS: Readonly<Record<string, string>> = {
  networkInterfaceConfigurations: "primary",
  ipConfigurations: "primary",
  extensions: "boot",
  dataDisks: "0",
};

function nameOfItem(item: unknown, index: number, list: string): string | undefined {
  const own = isMap(item) ? (list === "dataDisks" ? item.lun : item.name) : undefined;
  return own === undefined ? (index === 0 ? OWN_ITEMS[list] : undefined) : String(own);
}

export interface OwnPropertySet extends OwnProperty {
  readonly steps: Steps;
  readonly typed: unknown;
}

/** Gives the overrides without Baton's own properties, and passes each of those to `found`. */
export function withoutOwnProperties(
  type: ComputeType,
  overrides: Readonly<Record<string, unknown>> = {},
  found: (property: OwnPropertySet) => void = () => undefined,
): Record<string, unknown> {
  const keep = (typed: unknown, path: string, steps: Steps): unknown => {
    const own = OWN_PROPERTIES[type][path];
    if (own) return void found({ ...own, steps, typed });
    if (Array.isArray(typed))
      return typed
        .map((item, index) =>
          keep(item, `${path}[${nameOfItem(item, index, String(steps.at(-1)))}]`, [...steps, index]),
        )
        .filter((item) => item !== undefined);
    if (!isMap(typed) || Object.keys(typed).length === 0) return typed;
    const entries = Object.entries(typed)
      .map(([key, inner]) => [key, keep(inner, path ? `${path}.${key}` : key, [...steps, key])])
      .filter(([, inner]) => inner !== undefined);
    return entries.length > 0 ? Object.fromEntries(entries) : undefined;
  };
  return (keep(overrides, "", []) ?? {}) as Record<string, unknown>;
}

/**
 * Maps merge. So does an item of a list with Baton's of the same name, and any other item is added. `own` may hold values
 * that are not there yet, for which `later` merges once they are.
 */
export function overridden(
  own: unknown,
  override: unknown,
  key: string,
  later: (own: unknown, merge: (known: unknown) => unknown) => unknown,
): unknown {
  const merge = (known: unknown): unknown => {
    if (isMap(known) && isMap(override)) {
      const changed = Object.entries(override).map(([name, inner]) => [
        name,
        overridden(known[name], inner, name, later),
      ]);
      return { ...known, ...Object.fromEntries(changed) };
    }
    if (!Array.isArray(known) || !Array.isArray(override)) return override;
    const ofOwn = OWN_ITEMS[key] && override.find((item, index) => nameOfItem(item, index, key) === OWN_ITEMS[key]);
    const [first, ...rest] = known as unknown[];
    return [overridden(first, ofOwn, "", later), ...rest, ...override.filter((item) => item !== ofOwn)];
  };
  return override === undefined ? own : later(own, merge);
}
