# Who touched a Secret, and every change to who may.
apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived]
rules:
  - level: Metadata
    resources: [{ group: "", resources: [secrets] }]
  - level: RequestResponse
    verbs: [create, update, patch, delete]
    resources: [{ group: rbac.authorization.k8s.io }]
