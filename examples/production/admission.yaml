# Outside kube-system, a pod must meet the baseline standard unless its namespace says otherwise.
apiVersion: apiserver.config.k8s.io/v1
kind: AdmissionConfiguration
plugins:
  - name: PodSecurity
    configuration:
      apiVersion: pod-security.admission.config.k8s.io/v1
      kind: PodSecurityConfiguration
      defaults: { enforce: baseline, warn: restricted }
      exemptions: { namespaces: [kube-system] }
