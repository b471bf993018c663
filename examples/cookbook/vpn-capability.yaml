# The baseline level of Pod Security, but the VPN's image may administer its pod's network.
apiVersion: fitout.dev/v1alpha1
kind: ClusterWorkloadPolicy
metadata: {name: vpn-capability}
spec:
  match:
    namespaceSelector: {matchLabels: {example.com/cookbook: "on"}}
  rules:
    podSecurity: {level: baseline}
  exceptions:
  - namespace: "*"
    images: [example.com/vpn]
    values: [NET_ADMIN]
    rules: [podSecurity.capabilities_baseline]
    reason: the VPN sets up its own routes
