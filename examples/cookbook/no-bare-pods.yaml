# A Pod without an owner is lost with its node. This is hygiene and no barrier, since anyone can write an owner.
apiVersion: fitout.dev/v1alpha1
kind: ClusterWorkloadPolicy
metadata: {name: no-bare-pods}
spec:
  match:
    namespaceSelector: {matchLabels: {example.com/cookbook: "on"}}
    kinds: [Pod]
  rules:
    expressions:
    - name: owned
      expression: has(object.metadata.ownerReferences)
      message: use a Deployment or a Job
      field: metadata.ownerReferences
