import { z } from "zod";
import { envelope, itemEnvelope, properties, readOnly, reference, zones } from "../arm/schema";
import { customScriptSchema } from "./custom-script";
import * as profiles from "./profiles";

const ipConfiguration = z.strictObject({
  ...itemEnvelope,
  properties: z.strictObject({
    subnet: reference,
    primary: z.boolean().optional(),
    privateIPAddressVersion: z.literal("IPv4").optional(),
    loadBalancerBackendAddressPools: z.array(reference).optional(),
  }),
});

const nicConfiguration = z.strictObject({
  ...itemEnvelope,
  properties: z.strictObject({
    primary: z.literal(true),
    enableIPForwarding: z.boolean().optional(),
    enableAcceleratedNetworking: z.boolean().optional(),
    networkSecurityGroup: reference.optional(),
    ipConfigurations: z.tuple([ipConfiguration]),
  }),
});

const machineProfile = z.strictObject({
  osProfile: z.strictObject({ ...profiles.login, computerNamePrefix: z.string().regex(/^[a-z0-9][a-z0-9-]{0,57}$/i) }),
  storageProfile: z.strictObject({
    imageReference: profiles.imageReference,
    osDisk: z
      .strictObject({ ...profiles.osDisk, diffDiskSettings: z.strictObject({ option: z.literal("Local") }).optional() })
      .refine(
        ({ diffDiskSettings, caching }) => !diffDiskSettings || caching === "ReadOnly",
        "An ephemeral disk's caching is ReadOnly",
      ),
    dataDisks: z.array(z.never("The sandbox's scale sets have no data disks")).optional(),
  }),
  networkProfile: z.strictObject({ networkInterfaceConfigurations: z.tuple([nicConfiguration]) }),
  extensionProfile: z
    .strictObject({
      extensions: z.array(customScriptSchema).max(1, "A machine can have one CustomScript extension"),
      extensionsTimeBudget: z.iso.duration().optional(),
    })
    .optional(),
  diagnosticsProfile: profiles.diagnosticsProfile,
  securityProfile: profiles.securityProfile,
  priority: z.enum(["Regular", "Spot"]).optional(),
  evictionPolicy: z.enum(["Deallocate", "Delete"]).optional(),
  billingProfile: z.strictObject({ maxPrice: z.number() }).optional(),
});
export type MachineProfile = z.infer<typeof machineProfile>;

export const scaleSetSchema = z.strictObject({
  ...envelope,
  zones,
  identity: profiles.identity,
  sku: z.strictObject({
    name: z.string(),
    tier: z.literal("Standard").default("Standard"),
    capacity: z.int().min(0).max(1000).default(0),
  }),
  properties: properties({
    orchestrationMode: z.literal("Uniform").default("Uniform"),
    upgradePolicy: z.strictObject({ mode: z.literal("Manual") }),
    // Azure's default is true, which boots extra machines. The sandbox does not, so it must be turned off.
    overprovision: z.literal(false),
    doNotRunExtensionsOnOverprovisionedVMs: z.boolean().optional(),
    singlePlacementGroup: z.boolean().default(true),
    platformFaultDomainCount: z.int().min(1).max(5).optional(),
    scaleInPolicy: z
      .strictObject({ rules: z.tuple([z.literal("Default")]), forceDeletion: z.boolean().optional() })
      .optional(),
    zoneBalance: z.boolean().optional(),
    virtualMachineProfile: machineProfile,
    uniqueId: readOnly,
    timeCreated: readOnly,
  }),
});
export type ScaleSetBody = z.infer<typeof scaleSetSchema>;
