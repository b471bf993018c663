# Only workloads that name this policy in fitout.dev/use get the sidecar; put your own image in first.
# An annotation raises its memory up to 1Gi. Any other value counts as none, so it cannot shed the sidecar.
apiVersion: fitout.dev/v1alpha1
kind: ClusterWorkloadPolicy
metadata: {name: sidecar-memory}
spec:
  match:
    namespaceSelector: {matchLabels: {example.com/cookbook: "on"}}
    onRequest: true
  variables:
  - {name: asked, expression: "pod.metadata.?annotations[?'example.com/shipper-memory'].orValue('')"}
  - name: isInRange
    expression: >-
      isQuantity(variables.asked) &&
      quantity(variables.asked).isGreaterThan(quantity('64Mi')) &&
      !quantity(variables.asked).isGreaterThan(quantity('1Gi'))
  defaults:
    sidecars:
    - name: log-shipper
      image: example.com/shipper:1
      resources:
        requests: {cpu: 10m, memory: 64Mi}
        limits:
          memory: {$cel: "variables.isInRange ? variables.asked : '64Mi'"}
