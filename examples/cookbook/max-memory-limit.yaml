# No container may have a memory limit above 8Gi. The amount is in the message, so one that is
# tolerated cannot be changed to another that is too high.
apiVersion: fitout.dev/v1alpha1
kind: ClusterWorkloadPolicy
metadata: {name: max-memory-limit}
spec:
  match:
    namespaceSelector: {matchLabels: {example.com/cookbook: "on"}}
    kinds: ["*"]
  rules:
    expressions:
    - name: at-most-8gi
      each: container
      expression: "!quantity(container.resources.?limits.memory.orValue('0')).isGreaterThan(quantity('8Gi'))"
      messageExpression: "'the limit of ' + container.resources.limits.memory + ' is above 8Gi'"
      field: resources.limits.memory
