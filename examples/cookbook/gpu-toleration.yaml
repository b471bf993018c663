# Only a pod that asks for a GPU tolerates the taint of the nodes that have one.
apiVersion: fitout.dev/v1alpha1
kind: ClusterWorkloadPolicy
metadata: {name: gpu-toleration}
spec:
  match:
    namespaceSelector: {matchLabels: {example.com/cookbook: "on"}}
    kinds: [Deployment, StatefulSet, Job, CronJob]
    conditions:
    - {name: asks-for-gpu, expression: "containers.exists(c, c.resources.?limits[?'nvidia.com/gpu'].orValue('0') != '0')"}
  defaults:
    template:
      spec:
        tolerations: [{key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}]
