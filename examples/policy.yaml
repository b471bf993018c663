# Safe for every workload: it hardens what is certain to work, and changes no user.
apiVersion: fitout.dev/v1alpha1
kind: ClusterWorkloadPolicy
metadata: {name: baseline}
spec:
  defaults:
    security: {}
  rules:
    reservedContainerNames: [log-shipper]
---
# Not every image runs as user 1000, and not every workload wants a sidecar. So workloads opt in, by a label.
apiVersion: fitout.dev/v1alpha1
kind: ClusterWorkloadPolicy
metadata: {name: platform}
spec:
  match:
    selector:
      matchLabels: {example.com/platform: standard}
  defaults:
    security: {runAsUser: 1000}
    sidecars:
    - {name: log-shipper, image: "example.com/shipper:1"}
    certificates:
      server: [{secret: web-tls, type: kubernetes.io/tls}]
