# No toleration may match the control plane's taint. One without a key matches every taint.
apiVersion: fitout.dev/v1alpha1
kind: ClusterWorkloadPolicy
metadata: {name: no-control-plane}
spec:
  match:
    namespaceSelector: {matchLabels: {example.com/cookbook: "on"}}
    kinds: [Deployment, StatefulSet, Job, CronJob]
  rules:
    expressions:
    - name: tolerations
      expression: >-
        !pod.spec.?tolerations.orValue([]).exists(t,
          t.?key.orValue('') in ['', 'node-role.kubernetes.io/control-plane'] &&
          t.?effect.orValue('NoSchedule') == 'NoSchedule')
      message: a pod may not tolerate the control plane's taint
