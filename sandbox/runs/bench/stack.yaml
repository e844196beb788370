config:
  azure-native:location: westeurope
  baton:kubernetesVersion: "1.34.3"
  baton:network:
    networkPlugin: none
    podCidr: 100.64.0.0/12
    serviceCidr: 100.80.0.0/20
  baton:controlPlane:
    count: 1
    # Times are a tenth of Azure's, so Kubernetes' own rate limits are ten times their defaults.
    schedulerArgs: { kube-api-qps: "500", kube-api-burst: "1000" }
    controllerManagerArgs:
      kube-api-qps: "200"
      kube-api-burst: "300"
      # Hollow nodes send no heartbeat.
      node-monitor-grace-period: 24h
  baton:upgradeSettings: { maxSurge: 33% }
