# At most 50 replicas. A workload that has more already may keep them or shrink.
# kubectl scale and autoscalers use a subresource, which no rule binds.
apiVersion: fitout.dev/v1alpha1
kind: ClusterWorkloadPolicy
metadata: {name: max-replicas}
spec:
  match:
    namespaceSelector: {matchLabels: {example.com/cookbook: "on"}}
  rules:
    expressions:
    - name: at-most-50
      expression: object.spec.replicas <= 50 || oldObject != null && object.spec.replicas <= oldObject.spec.replicas
      message: at most 50 replicas are allowed
      field: spec.replicas
