# Pods that pull from registry.example.com get its Secret, beside those of their service account.
apiVersion: fitout.dev/v1alpha1
kind: ClusterWorkloadPolicy
metadata: {name: pull-secret}
spec:
  match:
    namespaceSelector: {matchLabels: {example.com/cookbook: "on"}}
    conditions:
    - {name: private-image, expression: "containers.exists(c, c.image.startsWith('registry.example.com/'))"}
  defaults:
    template: {spec: {imagePullSecrets: [{name: registry-example-com}]}}
