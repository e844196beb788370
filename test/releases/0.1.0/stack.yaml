config:
  azure-native:location: westeurope
  baton:kubernetesVersion: 1.33.4
  baton:network:
    peerings:
      hub:
        remoteVirtualNetworkId: /subscriptions/00000000-0000-0000-0000-00000000000a/resourceGroups/hub/providers/Microsoft.Network/virtualNetworks/vnet-hub
  baton:controlPlane:
    count: 1
  baton:nodePools:
    apps:
      vmSize: Standard_D4ds_v5
      count: 1
      availabilityZones:
        - "1"
      kubeletConfig:
        maxPods: 50
    batch:
      vmSize: Standard_D2ds_v5
      minCount: 0
      maxCount: 2
      scaleSetPriority: Spot
      nodeTaints:
        - a=b:NoSchedule
  baton:tags:
    team: shop
  baton:addons:
    clusterAutoscaler:
      enabled: false
encryptionsalt: v1:SKjcPkSWy9o=:v1:2ofTB1pGBaSfCQf8:1e2NKeyXEPMrHZvl0TYaUaSIPw63HA==
