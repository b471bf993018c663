# Each row grows some lists or maps together. A key is a path from the pod spec (`pod`), its first container (`app`),
# the workload (`object`) or the policy's spec (`policy`). Its value is one item or member, in which @ is a number.
# A string is one name of a list with commas. `least`, the first count, is 20 unless it is given.
- {name: containers, least: 3, grow: {pod.containers: [{name: c@, image: "example.com/app:1"}]}}
- {name: init containers, least: 3, grow: {pod.initContainers: [{name: c@, image: "example.com/app:1"}]}}
- {name: env, grow: {app.env: [{name: E@, value: a}]}}
- {name: envFrom, grow: {app.envFrom: [{prefix: P@, configMapRef: {name: m@}}]}}
- {name: args and command, grow: {app.args: [a@], app.command: [c@]}}
- {name: ports, grow: {app.ports: [{name: p@, containerPort: 1@}]}}
- name: volumes and mounts
  grow: {pod.volumes: [{name: w@, secret: {secretName: s@}}], app.volumeMounts: [{name: w@, mountPath: /w/@}]}
- name: claim volumes, mounts and devices
  grow:
    pod.volumes: [{name: w@, persistentVolumeClaim: {claimName: w@}}, {name: d@, persistentVolumeClaim: {claimName: d@}}]
    app.volumeMounts: [{name: w@, mountPath: /w/@}]
    app.volumeDevices: [{name: d@, devicePath: /d/@}]
- {name: extended resources, grow: {app.resources.requests: {example.com/r@: "1"}, app.resources.limits: {example.com/r@: "1"}}}
- name: pod-level resources
  grow: {pod.resources.limits: {hugepages-@Mi: 1Gi}, app.resources.limits: {hugepages-@Mi: 1Mi}}
- name: pod-level resources and containers
  least: 3
  grow: {pod.resources.limits: {hugepages-@Mi: 1Gi}, pod.containers: [{name: c@, image: "example.com/app:1"}]}
- name: resource claims
  grow: {pod.resourceClaims: [{name: r@, resourceClaimName: r@}], app.resources.claims: [{name: r@}]}
- {name: capabilities, grow: {app.securityContext.capabilities.drop: [C@], app.securityContext.capabilities.add: [A@]}}
- {name: sysctls and groups, grow: {pod.securityContext.sysctls: [{name: kernel.s@, value: "1"}], pod.securityContext.supplementalGroups: [1@]}}
- {name: tolerations, grow: {pod.tolerations: [{key: t@, operator: Exists}]}}
- name: node selector and affinity
  grow:
    pod.nodeSelector: {k@: a}
    pod.affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms: [{matchExpressions: [{key: k@, operator: Exists}]}]
- {name: spread constraints, grow: {pod.topologySpreadConstraints: [{topologyKey: k@, maxSkew: 1, whenUnsatisfiable: ScheduleAnyway}]}}
- name: pull secrets, host aliases, gates and DNS options
  grow:
    pod.imagePullSecrets: [{name: s@}]
    pod.hostAliases: [{ip: "fd00::@", hostnames: [h@]}]
    pod.schedulingGates: [{name: g@}]
    pod.readinessGates: [{conditionType: g@}]
    pod.dnsConfig.options: [{name: o@}]
- name: labels and selector
  grow:
    object.metadata.labels: {l@: a}
    object.spec.template.metadata.labels: {l@: a}
    object.spec.selector.matchExpressions: [{key: l@, operator: Exists}]
- {name: annotations, grow: {object.metadata.annotations: {a@: a}, object.spec.template.metadata.annotations: {a@: a}}}
- name: containers with AppArmor annotations
  least: 3
  grow:
    pod.containers: [{name: c@, image: "example.com/app:1", securityContext: {runAsNonRoot: true}}]
    object.spec.template.metadata.annotations: {container.apparmor.security.beta.kubernetes.io/c@: runtime/default}
- {name: owners and finalizers, grow: {object.metadata.ownerReferences: [{kind: A, name: o@, uid: u@}], object.metadata.finalizers: [f@]}}
- name: field managers
  grow:
    object.metadata.managedFields: [{manager: m@, operation: Apply, fieldsV1: {"f:spec": {"f:template": {"f:spec": {"f:E@": {}}}}}}]
    policy.defaults.containers.0.fill.env: [{name: E@, value: a}]
- {name: "`use` names", grow: {object.metadata.annotations.use: u@}}
- {name: "`skip` names", grow: {object.metadata.annotations.skip: p0}}
- {name: "policy: variables, beside the author's", grow: {policy.defaults.containers.0.fill.env: [{name: P@, value: a}], app.env: [{name: E@, value: a}]}}
- {name: "policy: container defaults", grow: {policy.defaults.containers: [{fill: {env: [{name: P@, value: a}]}}]}}
- name: "policy: container names"
  least: 3
  grow: {policy.defaults.containers.0.names: [c@], pod.containers: [{name: c@, image: "example.com/app:1"}]}
- {name: "policy: sidecars", least: 3, grow: {policy.defaults.sidecars: [{name: s@, image: "example.com/s:1"}]}}
- {name: "policy: init containers", least: 3, grow: {policy.defaults.initContainers: [{name: s@, image: "example.com/s:1"}]}}
- name: "policy: volumes that the author mounts"
  grow: {policy.defaults.volumes: [{name: w@, emptyDir: {}}], app.volumeMounts: [{name: w@, mountPath: /w/@}]}
- {name: "policy: mounts", grow: {policy.defaults.containers.0.fill.volumeMounts: [{name: log-buffer, mountPath: /m/@}]}}
- {name: "policy: data mounts", grow: {policy.defaults.containers.0.fill.volumeMounts: [{name: data, mountPath: /m/@}]}}
- {name: "policy: extended resources", grow: {policy.defaults.containers.0.fill.resources.limits: {example.com/r@: "1"}}}
- name: "policy: labels and annotations, beside the author's"
  grow:
    policy.defaults.template.metadata.labels: {p@: a}
    policy.defaults.template.metadata.annotations: {p@: a}
    object.spec.template.metadata.labels: {l@: a}
- {name: "policy: tolerations", grow: {policy.defaults.template.spec.tolerations: [{key: t@, operator: Exists}]}}
- {name: "policy: node selector", grow: {policy.defaults.template.spec.nodeSelector: {k@: a}}}
- {name: "policy: certificates", least: 3, grow: {policy.defaults.certificates.authorities: [{configMap: ca@, key: ca@.crt}]}}
- {name: "policy: spread", grow: {policy.defaults.spread: [k@]}}
- {name: "policy: noProxy and feature gates", grow: {policy.defaults.proxy.noProxy: [h@], policy.defaults.featureGates.enabled: [G@]}}
- {name: "policy: ignored configuration", grow: {policy.defaults.restartOnChange.ignore: [i@], app.envFrom: [{configMapRef: {name: m@}}]}}
- {name: "policy: required labels", grow: {policy.rules.require.labels: [l@], object.metadata.labels: {l@: a}}}
- {name: "policy: registries and reserved names", grow: {policy.rules.images.allowedRegistries: [r@.example.com, example.com], policy.rules.reservedContainerNames: [n@]}}
- {name: "policy: exceptions", grow: {policy.exceptions: [{namespace: n@, rules: [podSecurity], reason: a}]}}
- name: "policy: selector"
  grow: {policy.match.selector.matchExpressions: [{key: l@, operator: Exists}], object.metadata.labels: {l@: a}}
- {name: policies, least: 5, grow: {others: [{defaults: {containers: [{fill: {env: [{name: P@, value: a}]}}]}, rules: {require: {labels: [l@]}}}]}}
