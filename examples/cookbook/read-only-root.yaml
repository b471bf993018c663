# This is a rule and no default, since many programs fail if they cannot write.
apiVersion: fitout.dev/v1alpha1
kind: ClusterWorkloadPolicy
metadata: {name: read-only-root}
spec:
  match:
    namespaceSelector: {matchLabels: {example.com/cookbook: "on"}}
  rules:
    expressions:
    - name: read-only
      each: container
      expression: container.?securityContext.readOnlyRootFilesystem.orValue(false)
      message: set it to true, and mount an emptyDir where the program writes
      field: securityContext.readOnlyRootFilesystem
