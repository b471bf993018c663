# What the corpus tests add to the lists of examples/every-builder.yaml.
sidecars:
- name: meter
  image: {$cel: "'example.com/meter:' + string(size(containers))"}
  args: [{$cel: object.metadata.name}, {$cel: "pod.spec.?serviceAccountName"}]
  volumeMounts: [{name: readings, mountPath: /readings}]
volumes:
- {name: readings, emptyDir: {sizeLimit: {$cel: "containers[0].resources.?limits.memory"}}}
containers:
- fill:
    envFrom: [{configMapRef: {name: common, optional: true}}]
    env:
    - {name: OWN_VARIABLES, value: {$cel: "string(size(container.?env.orValue([])))"}}
    - {name: OWN_PULL_POLICY, value: {$cel: container.imagePullPolicy}}
    - {name: OWN_MEMORY, value: {$cel: "container.resources.?limits.memory"}}
