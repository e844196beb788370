# A production cluster in a team's own vnet. Copy this and the files that it names into a project from `baton init`, put in your own ids, and set
# the registry's password with:
#   pulumi config set --secret --path 'baton:downloads.registryCredentials["private.example.com"].password'
config:
  azure-native:location: westeurope
  baton:kubernetesVersion: "1.35.9"
  baton:nodeProfile: "2027-01"
  baton:tags: { team: platform, environment: production }

  baton:resourceGroupId: /subscriptions/00000000-0000-0000-0000-00000000000a/resourceGroups/team
  baton:network:
    subnetId: /subscriptions/00000000-0000-0000-0000-00000000000a/resourceGroups/network/providers/Microsoft.Network/virtualNetworks/spoke/subnets/nodes
    outboundType: userDefinedRouting
  baton:apiServer:
    access: private
    privateIpAddress: 10.8.0.100
    extraNames: [api.example.com]
  baton:entraId:
    tenantId: 00000000-0000-0000-0000-00000000000b
    clientId: 00000000-0000-0000-0000-000000000002
    adminGroupObjectIds: [00000000-0000-0000-0000-000000000003]

  # Kubernetes' own images come through the company's registry too.
  baton:downloads:
    registryMirrors:
      registry.k8s.io: https://private.example.com
    registryCredentials:
      private.example.com: { username: robot, password: replace-me }

  baton:controlPlane:
    count: 3
    vmSize: Standard_D4ds_v5
    availabilityZones: [1, 2, 3]
    osDiskSizeGB: 64
    enableEncryptionAtHost: true
    auditPolicyFile: ./audit-policy.yaml
    preJoinScriptFile: ./register.sh
    files:
      /etc/kubernetes/extra/admission.yaml: { source: ./admission.yaml }
    sysctls: { net.core.somaxconn: 8192 }
    apiServerArgs:
      admission-control-config-file: /etc/kubernetes/extra/admission.yaml
      # The first signs new tokens. Those of the second are still accepted.
      service-account-issuer: [https://issuer.example.com, https://kubernetes.default.svc.cluster.local]
    etcdArgs: { quota-backend-bytes: "8589934592" }
    azureOverrides:
      securityProfile: { securityType: TrustedLaunch, uefiSettings: { secureBootEnabled: true, vTpmEnabled: true } }

  baton:nodePools:
    system:
      vmSize: Standard_D4ds_v5
      count: 3
      availabilityZones: [1, 2, 3]
      nodeLabels: { node-role.kubernetes.io/system: "" }
      kubeletConfig: { cgroupDriver: systemd, protectKernelDefaults: true }

    spot:
      vmSize: Standard_D8ds_v5
      scaleSetPriority: Spot
      minCount: 1
      maxCount: 40
      nodeLabels: { workload: batch, node-restriction.kubernetes.io/trust: low }
      nodeTaints: [spot=true:NoSchedule]
      azureOverrides:
        virtualMachineProfile: { billingProfile: { maxPrice: 0.2 } }

    stateful:
      vmSize: Standard_E8ds_v5
      count: 3
      availabilityZones: [1, 2, 3]
      subnetId: /subscriptions/00000000-0000-0000-0000-00000000000a/resourceGroups/network/providers/Microsoft.Network/virtualNetworks/spoke/subnets/data
      enableEncryptionAtHost: true
      nodeLabels: { workload: data }
      nodeTaints: [data=true:NoSchedule]
      nodeAnnotations: { example.com/owner: databases }
      sysctls: { vm.max_map_count: 262144 }
      files:
        /etc/security/limits.d/search.conf: { content: "* - memlock unlimited\n", mode: "0644" }
      upgradeSettings: { maxSurge: 1, drainTimeoutInMinutes: 60 }
      azureOverrides:
        virtualMachineProfile:
          networkProfile:
            networkInterfaceConfigurations: [{ enableAcceleratedNetworking: true }]

    # It has no machine until a pod asks for one. An Arm size gets Ubuntu's Arm image.
    arm:
      vmSize: Standard_D4pds_v5
      minCount: 0
      maxCount: 10
      nodeTaints: [arch=arm64:NoSchedule]

  baton:poolOrder: [system]
  baton:addons:
    azureDisk: {}
    clusterAutoscaler: {}
