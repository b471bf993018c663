# No claim template may ask for more than 500Gi.
apiVersion: fitout.dev/v1alpha1
kind: ClusterWorkloadPolicy
metadata: {name: max-claim-size}
spec:
  match:
    namespaceSelector: {matchLabels: {example.com/cookbook: "on"}}
    kinds: [StatefulSet]
  rules:
    expressions:
    - name: at-most-500gi
      expression: >-
        !object.spec.?volumeClaimTemplates.orValue([]).exists(claim,
          quantity(claim.spec.resources.requests.storage).isGreaterThan(quantity('500Gi')))
      message: a claim may ask for at most 500Gi
      field: spec.volumeClaimTemplates
