# Makes the one real machine Ready. kubenet would stop at 400 nodes, and hollow ones need no network.
apiVersion: apps/v1
kind: DaemonSet
metadata: { name: cni, namespace: kube-system }
spec:
  selector: { matchLabels: { app: cni } }
  template:
    metadata: { labels: { app: cni } }
    spec:
      hostNetwork: true
      # `sleep` ignores SIGTERM, and would hold up the machine's shutdown.
      terminationGracePeriodSeconds: 1
      nodeSelector: { node-role.kubernetes.io/control-plane: "" }
      tolerations: [{ operator: Exists }]
      volumes: [{ name: settings, hostPath: { path: /etc/cni/net.d, type: DirectoryOrCreate } }]
      containers:
        - name: install
          image: busybox
          imagePullPolicy: IfNotPresent
          command: [sh, -c, 'echo "$FILE" >/net.d/10-bench.conflist; exec sleep 99999']
          volumeMounts: [{ name: settings, mountPath: /net.d }]
          env:
            - name: FILE
              value: >-
                {"cniVersion": "0.3.1", "name": "bench", "plugins": [{"type": "bridge", "isDefaultGateway": true,
                "ipMasq": true, "ipam": {"type": "host-local", "subnet": "100.64.0.0/24"}}]}
