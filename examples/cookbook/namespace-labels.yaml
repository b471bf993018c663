# Pods get their namespace's team and cost-centre labels, if it has them. A change waits for the next rollout.
apiVersion: fitout.dev/v1alpha1
kind: ClusterWorkloadPolicy
metadata: {name: namespace-labels}
spec:
  match:
    namespaceSelector: {matchLabels: {example.com/cookbook: "on"}}
  defaults:
    template:
      metadata:
        labels:
          team: {$cel: "namespaceObject.metadata.labels[?'team']"}
          cost-centre: {$cel: "namespaceObject.metadata.labels[?'cost-centre']"}
