# Each container gets OTEL_SERVICE_NAME: the pod's app.kubernetes.io/name label, or else the workload's name.
# One that has OTEL_RESOURCE_ATTRIBUTES is left alone, since a name in there would be overridden.
apiVersion: fitout.dev/v1alpha1
kind: ClusterWorkloadPolicy
metadata: {name: service-name}
spec:
  match:
    namespaceSelector: {matchLabels: {example.com/cookbook: "on"}}
  defaults:
    containers:
    - fill:
        env:
        - name: OTEL_SERVICE_NAME
          value:
            $cel: >-
              container.?env.orValue([]).exists(e, e.name == 'OTEL_RESOURCE_ATTRIBUTES') ? null :
              pod.metadata.?labels[?'app.kubernetes.io/name'].orValue(object.metadata.name)
