// Generated from the types of @pulumi/azure-native by `npm run generate`. Do not edit it.
// Each type has its properties, as NAME:TYPE.

export const COMPUTE_TYPES: Readonly<Record<string, string>> = {
  AdditionalCapabilities: "hibernationEnabled:boolean ultraSSDEnabled:boolean",
  AdditionalUnattendContent: "componentName:string content:string passName:string settingName:string",
  ApiEntityReference: "id:string",
  ApplicationProfile: "galleryApplications:VMGalleryApplication[]",
  AutomaticOSUpgradePolicy:
    "disableAutomaticRollback:boolean enableAutomaticOSUpgrade:boolean osRollingUpgradeDeferral:boolean useRollingUpgradePolicy:boolean",
  AutomaticRepairsPolicy: "enabled:boolean gracePeriod:string repairAction:string",
  AutomaticZoneRebalancingPolicy: "enabled:boolean rebalanceBehavior:string rebalanceStrategy:string",
  BillingProfile: "maxPrice:number",
  BootDiagnostics: "enabled:boolean storageUri:string",
  CapacityReservationProfile: "capacityReservationGroup:SubResource",
  DataDisk:
    "caching:string createOption:string deleteOption:string detachOption:string diskSizeGB:number image:VirtualHardDisk lun:number managedDisk:ManagedDiskParameters name:string sourceResource:ApiEntityReference toBeDetached:boolean vhd:VirtualHardDisk writeAcceleratorEnabled:boolean",
  DiagnosticsProfile: "bootDiagnostics:BootDiagnostics",
  DiffDiskSettings: "option:string placement:string",
  DiskEncryptionSetParameters: "id:string",
  DiskEncryptionSettings:
    "diskEncryptionKey:KeyVaultSecretReference enabled:boolean keyEncryptionKey:KeyVaultKeyReference",
  EncryptionIdentity: "userAssignedIdentityResourceId:string",
  EventGridAndResourceGraph: "enable:boolean",
  ExtendedLocation: "name:string type:string",
  HardwareProfile: "vmSize:string vmSizeProperties:VMSizeProperties",
  HostEndpointSettings: "inVMAccessControlProfileReferenceId:string mode:string",
  ImageReference:
    "communityGalleryImageId:string id:string offer:string publisher:string sharedGalleryImageId:string sku:string version:string",
  KeyVaultKeyReference: "keyUrl:string sourceVault:SubResource",
  KeyVaultSecretReference: "secretUrl:string sourceVault:SubResource",
  LinuxConfiguration:
    "disablePasswordAuthentication:boolean enableVMAgentPlatformUpdates:boolean patchSettings:LinuxPatchSettings provisionVMAgent:boolean ssh:SshConfiguration",
  LinuxPatchSettings:
    "assessmentMode:string automaticByPlatformSettings:LinuxVMGuestPatchAutomaticByPlatformSettings patchMode:string",
  LinuxVMGuestPatchAutomaticByPlatformSettings: "bypassPlatformSafetyChecksOnUserSchedule:boolean rebootSetting:string",
  ManagedDiskParameters:
    "diskEncryptionSet:DiskEncryptionSetParameters id:string securityProfile:VMDiskSecurityProfile storageAccountType:string",
  NetworkInterfaceReference: "deleteOption:string id:string primary:boolean",
  NetworkProfile:
    "networkApiVersion:string networkInterfaceConfigurations:VirtualMachineNetworkInterfaceConfiguration[] networkInterfaces:NetworkInterfaceReference[]",
  OSDisk:
    "caching:string createOption:string deleteOption:string diffDiskSettings:DiffDiskSettings diskSizeGB:number encryptionSettings:DiskEncryptionSettings image:VirtualHardDisk managedDisk:ManagedDiskParameters name:string osType:string vhd:VirtualHardDisk writeAcceleratorEnabled:boolean",
  OSImageNotificationProfile: "enable:boolean notBeforeTimeout:string",
  OSProfile:
    "adminPassword:string adminUsername:string allowExtensionOperations:boolean computerName:string customData:string linuxConfiguration:LinuxConfiguration requireGuestProvisionSignal:boolean secrets:VaultSecretGroup[] windowsConfiguration:WindowsConfiguration",
  PatchSettings:
    "assessmentMode:string automaticByPlatformSettings:WindowsVMGuestPatchAutomaticByPlatformSettings enableHotpatching:boolean patchMode:string",
  Placement: "excludeZones:string[] includeZones:string[] zonePlacementPolicy:string",
  Plan: "name:string product:string promotionCode:string publisher:string",
  PriorityMixPolicy: "baseRegularPriorityCount:number regularPriorityPercentageAboveBase:number",
  ProxyAgentSettings:
    "enabled:boolean imds:HostEndpointSettings keyIncarnationId:number mode:string wireServer:HostEndpointSettings",
  PublicIPAddressSku: "name:string tier:string",
  ResiliencyPolicy:
    "automaticZoneRebalancingPolicy:AutomaticZoneRebalancingPolicy resilientVMCreationPolicy:ResilientVMCreationPolicy resilientVMDeletionPolicy:ResilientVMDeletionPolicy",
  ResilientVMCreationPolicy: "enabled:boolean",
  ResilientVMDeletionPolicy: "enabled:boolean",
  RollingUpgradePolicy:
    "enableCrossZoneUpgrade:boolean maxBatchInstancePercent:number maxSurge:boolean maxUnhealthyInstancePercent:number maxUnhealthyUpgradedInstancePercent:number pauseTimeBetweenBatches:string prioritizeUnhealthyInstances:boolean rollbackFailedInstancesOnPolicyBreach:boolean",
  ScaleInPolicy: "forceDeletion:boolean prioritizeUnhealthyVMs:boolean rules:string[]",
  ScheduledEventsAdditionalPublishingTargets: "eventGridAndResourceGraph:EventGridAndResourceGraph",
  ScheduledEventsPolicy:
    "scheduledEventsAdditionalPublishingTargets:ScheduledEventsAdditionalPublishingTargets userInitiatedReboot:UserInitiatedReboot userInitiatedRedeploy:UserInitiatedRedeploy",
  ScheduledEventsProfile:
    "osImageNotificationProfile:OSImageNotificationProfile terminateNotificationProfile:TerminateNotificationProfile",
  SecurityPostureReference: "excludeExtensions:string[] id:string isOverridable:boolean",
  SecurityProfile:
    "encryptionAtHost:boolean encryptionIdentity:EncryptionIdentity proxyAgentSettings:ProxyAgentSettings securityType:string uefiSettings:UefiSettings",
  ServiceArtifactReference: "id:string",
  Sku: "capacity:number name:string tier:string",
  SkuProfile: "allocationStrategy:string vmSizes:SkuProfileVMSize[]",
  SkuProfileVMSize: "name:string rank:number",
  SpotRestorePolicy: "enabled:boolean restoreTimeout:string",
  SshConfiguration: "publicKeys:SshPublicKey[]",
  SshPublicKey: "keyData:string path:string",
  StorageProfile:
    "alignRegionalDisksToVMZone:boolean dataDisks:DataDisk[] diskControllerType:string imageReference:ImageReference osDisk:OSDisk",
  SubResource: "id:string",
  TerminateNotificationProfile: "enable:boolean notBeforeTimeout:string",
  UefiSettings: "secureBootEnabled:boolean vTpmEnabled:boolean",
  UpgradePolicy:
    "automaticOSUpgradePolicy:AutomaticOSUpgradePolicy mode:string rollingUpgradePolicy:RollingUpgradePolicy",
  UserInitiatedReboot: "automaticallyApprove:boolean",
  UserInitiatedRedeploy: "automaticallyApprove:boolean",
  VMDiskSecurityProfile: "diskEncryptionSet:DiskEncryptionSetParameters securityEncryptionType:string",
  VMGalleryApplication:
    "configurationReference:string enableAutomaticUpgrade:boolean order:number packageReferenceId:string tags:string treatFailureAsDeploymentFailure:boolean",
  VMSizeProperties: "vCPUsAvailable:number vCPUsPerCore:number",
  VaultCertificate: "certificateStore:string certificateUrl:string",
  VaultSecretGroup: "sourceVault:SubResource vaultCertificates:VaultCertificate[]",
  VirtualHardDisk: "uri:string",
  VirtualMachine:
    "additionalCapabilities:AdditionalCapabilities applicationProfile:ApplicationProfile availabilitySet:SubResource billingProfile:BillingProfile capacityReservation:CapacityReservationProfile diagnosticsProfile:DiagnosticsProfile evictionPolicy:string extendedLocation:ExtendedLocation extensionsTimeBudget:string hardwareProfile:HardwareProfile host:SubResource hostGroup:SubResource identity:VirtualMachineIdentity licenseType:string location:string networkProfile:NetworkProfile osProfile:OSProfile placement:Placement plan:Plan platformFaultDomain:number priority:string proximityPlacementGroup:SubResource resourceGroupName:string scheduledEventsPolicy:ScheduledEventsPolicy scheduledEventsProfile:ScheduledEventsProfile securityProfile:SecurityProfile storageProfile:StorageProfile tags:any userData:string virtualMachineScaleSet:SubResource vmName:string zones:string[]",
  VirtualMachineIdentity: "type:string userAssignedIdentities:string[]",
  VirtualMachineIpTag: "ipTagType:string tag:string",
  VirtualMachineNetworkInterfaceConfiguration:
    "auxiliaryMode:string auxiliarySku:string deleteOption:string disableTcpStateTracking:boolean dnsSettings:VirtualMachineNetworkInterfaceDnsSettingsConfiguration dscpConfiguration:SubResource enableAcceleratedNetworking:boolean enableFpga:boolean enableIPForwarding:boolean ipConfigurations:VirtualMachineNetworkInterfaceIPConfiguration[] name:string networkSecurityGroup:SubResource primary:boolean",
  VirtualMachineNetworkInterfaceDnsSettingsConfiguration: "dnsServers:string[]",
  VirtualMachineNetworkInterfaceIPConfiguration:
    "applicationGatewayBackendAddressPools:SubResource[] applicationSecurityGroups:SubResource[] loadBalancerBackendAddressPools:SubResource[] name:string primary:boolean privateIPAddressVersion:string publicIPAddressConfiguration:VirtualMachinePublicIPAddressConfiguration subnet:SubResource",
  VirtualMachinePublicIPAddressConfiguration:
    "deleteOption:string dnsSettings:VirtualMachinePublicIPAddressDnsSettingsConfiguration idleTimeoutInMinutes:number ipTags:VirtualMachineIpTag[] name:string publicIPAddressVersion:string publicIPAllocationMethod:string publicIPPrefix:SubResource sku:PublicIPAddressSku",
  VirtualMachinePublicIPAddressDnsSettingsConfiguration: "domainNameLabel:string domainNameLabelScope:string",
  VirtualMachineScaleSet:
    "additionalCapabilities:AdditionalCapabilities automaticRepairsPolicy:AutomaticRepairsPolicy constrainedMaximumCapacity:boolean doNotRunExtensionsOnOverprovisionedVMs:boolean extendedLocation:ExtendedLocation hostGroup:SubResource identity:VirtualMachineScaleSetIdentity location:string orchestrationMode:string overprovision:boolean plan:Plan platformFaultDomainCount:number priorityMixPolicy:PriorityMixPolicy proximityPlacementGroup:SubResource resiliencyPolicy:ResiliencyPolicy resourceGroupName:string scaleInPolicy:ScaleInPolicy scheduledEventsPolicy:ScheduledEventsPolicy singlePlacementGroup:boolean sku:Sku skuProfile:SkuProfile spotRestorePolicy:SpotRestorePolicy tags:any upgradePolicy:UpgradePolicy virtualMachineProfile:VirtualMachineScaleSetVMProfile vmScaleSetName:string zonalPlatformFaultDomainAlignMode:string zoneBalance:boolean zones:string[]",
  VirtualMachineScaleSetDataDisk:
    "caching:string createOption:string deleteOption:string diskIOPSReadWrite:number diskMBpsReadWrite:number diskSizeGB:number lun:number managedDisk:VirtualMachineScaleSetManagedDiskParameters name:string writeAcceleratorEnabled:boolean",
  VirtualMachineScaleSetExtension:
    "autoUpgradeMinorVersion:boolean enableAutomaticUpgrade:boolean forceUpdateTag:string name:string protectedSettings:any protectedSettingsFromKeyVault:KeyVaultSecretReference provisionAfterExtensions:string[] publisher:string settings:any suppressFailures:boolean type:string typeHandlerVersion:string",
  VirtualMachineScaleSetExtensionProfile: "extensions:VirtualMachineScaleSetExtension[] extensionsTimeBudget:string",
  VirtualMachineScaleSetHardwareProfile: "vmSizeProperties:VMSizeProperties",
  VirtualMachineScaleSetIPConfiguration:
    "applicationGatewayBackendAddressPools:SubResource[] applicationSecurityGroups:SubResource[] loadBalancerBackendAddressPools:SubResource[] loadBalancerInboundNatPools:SubResource[] name:string primary:boolean privateIPAddressVersion:string publicIPAddressConfiguration:VirtualMachineScaleSetPublicIPAddressConfiguration subnet:ApiEntityReference",
  VirtualMachineScaleSetIdentity: "type:string userAssignedIdentities:string[]",
  VirtualMachineScaleSetIpTag: "ipTagType:string tag:string",
  VirtualMachineScaleSetManagedDiskParameters:
    "diskEncryptionSet:DiskEncryptionSetParameters securityProfile:VMDiskSecurityProfile storageAccountType:string",
  VirtualMachineScaleSetNetworkConfiguration:
    "auxiliaryMode:string auxiliarySku:string deleteOption:string disableTcpStateTracking:boolean dnsSettings:VirtualMachineScaleSetNetworkConfigurationDnsSettings enableAcceleratedNetworking:boolean enableFpga:boolean enableIPForwarding:boolean ipConfigurations:VirtualMachineScaleSetIPConfiguration[] name:string networkSecurityGroup:SubResource primary:boolean",
  VirtualMachineScaleSetNetworkConfigurationDnsSettings: "dnsServers:string[]",
  VirtualMachineScaleSetNetworkProfile:
    "healthProbe:ApiEntityReference networkApiVersion:string networkInterfaceConfigurations:VirtualMachineScaleSetNetworkConfiguration[]",
  VirtualMachineScaleSetOSDisk:
    "caching:string createOption:string deleteOption:string diffDiskSettings:DiffDiskSettings diskSizeGB:number image:VirtualHardDisk managedDisk:VirtualMachineScaleSetManagedDiskParameters name:string osType:string vhdContainers:string[] writeAcceleratorEnabled:boolean",
  VirtualMachineScaleSetOSProfile:
    "adminPassword:string adminUsername:string allowExtensionOperations:boolean computerNamePrefix:string customData:string linuxConfiguration:LinuxConfiguration requireGuestProvisionSignal:boolean secrets:VaultSecretGroup[] windowsConfiguration:WindowsConfiguration",
  VirtualMachineScaleSetPublicIPAddressConfiguration:
    "deleteOption:string dnsSettings:VirtualMachineScaleSetPublicIPAddressConfigurationDnsSettings idleTimeoutInMinutes:number ipTags:VirtualMachineScaleSetIpTag[] name:string publicIPAddressVersion:string publicIPPrefix:SubResource sku:PublicIPAddressSku",
  VirtualMachineScaleSetPublicIPAddressConfigurationDnsSettings: "domainNameLabel:string domainNameLabelScope:string",
  VirtualMachineScaleSetStorageProfile:
    "dataDisks:VirtualMachineScaleSetDataDisk[] diskControllerType:string imageReference:ImageReference osDisk:VirtualMachineScaleSetOSDisk",
  VirtualMachineScaleSetVMProfile:
    "applicationProfile:ApplicationProfile billingProfile:BillingProfile capacityReservation:CapacityReservationProfile diagnosticsProfile:DiagnosticsProfile evictionPolicy:string extensionProfile:VirtualMachineScaleSetExtensionProfile hardwareProfile:VirtualMachineScaleSetHardwareProfile licenseType:string networkProfile:VirtualMachineScaleSetNetworkProfile osProfile:VirtualMachineScaleSetOSProfile priority:string scheduledEventsProfile:ScheduledEventsProfile securityPostureReference:SecurityPostureReference securityProfile:SecurityProfile serviceArtifactReference:ServiceArtifactReference storageProfile:VirtualMachineScaleSetStorageProfile userData:string",
  WinRMConfiguration: "listeners:WinRMListener[]",
  WinRMListener: "certificateUrl:string protocol:string",
  WindowsConfiguration:
    "additionalUnattendContent:AdditionalUnattendContent[] enableAutomaticUpdates:boolean patchSettings:PatchSettings provisionVMAgent:boolean timeZone:string winRM:WinRMConfiguration",
  WindowsVMGuestPatchAutomaticByPlatformSettings:
    "bypassPlatformSafetyChecksOnUserSchedule:boolean rebootSetting:string",
};
