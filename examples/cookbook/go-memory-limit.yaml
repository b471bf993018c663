# A container with a memory limit gets GOMEMLIMIT at nine tenths of it. Programs in other languages ignore it.
apiVersion: fitout.dev/v1alpha1
kind: ClusterWorkloadPolicy
metadata: {name: go-memory-limit}
spec:
  match:
    namespaceSelector: {matchLabels: {example.com/cookbook: "on"}}
  defaults:
    containers:
    - fill:
        env:
        - name: GOMEMLIMIT
          value:
            $cel: >-
              optional.ofNonZeroValue(quantity(container.resources.?limits.memory.orValue('0')).asApproximateFloat())
                .optMap(bytes, string(int(bytes * 0.9)))
