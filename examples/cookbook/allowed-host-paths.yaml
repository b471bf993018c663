# Host paths must be /var/log or below it.
apiVersion: fitout.dev/v1alpha1
kind: ClusterWorkloadPolicy
metadata: {name: allowed-host-paths}
spec:
  match:
    namespaceSelector: {matchLabels: {example.com/cookbook: "on"}}
    kinds: ["*"]
  rules:
    expressions:
    - name: logs-only
      each: volume
      expression: >-
        !has(volume.hostPath) ||
        (volume.hostPath.path + '/').startsWith('/var/log/') && !('..' in volume.hostPath.path.split('/'))
      messageExpression: volume.hostPath.path + ' is not below /var/log'
      field: hostPath.path
