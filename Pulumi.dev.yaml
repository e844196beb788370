config:
  azure-native:location: westeurope
  baton:kubernetesVersion: "1.35.9"
  baton:nodeProfile: "2027-01"
  baton:controlPlane:
    count: 3
    vmSize: Standard_D4ds_v5
  baton:nodePools:
    system:
      vmSize: Standard_D2ds_v5
      count: 2
      availabilityZones: ["1", "2", "3"]
      nodeTaints: ["CriticalAddonsOnly=true:NoSchedule"]
    apps:
      vmSize: Standard_D4ds_v5
      count: 2
      availabilityZones: ["1", "2", "3"]
