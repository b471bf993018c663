# The constraint is a preference, so it keeps no pod from being scheduled.
apiVersion: fitout.dev/v1alpha1
kind: ClusterWorkloadPolicy
metadata: {name: spread-replicas}
spec:
  match:
    namespaceSelector: {matchLabels: {example.com/cookbook: "on"}}
    conditions:
    - {name: several, expression: object.spec.replicas > 1}
  defaults:
    spread: [topology.kubernetes.io/zone]
