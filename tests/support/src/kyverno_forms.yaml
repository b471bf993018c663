# Each entry is a Kyverno rule for Pods, with patches for the Pods that it admits and refuses.
wildcards:
  validate: {pattern: {spec: {containers: [{image: "example.com/*:? | *.internal/* & !*:latest"}]}}}
  admits: [{}, {app: {image: "a.internal/b:12"}}]
  refuses: [{app: {image: "example.com/a:12"}}, {app: {image: "a.internal/b:latest"}}, {app: {image: "exampleXcom/a:1"}}]
absent-text:
  validate: {pattern: {spec: {hostname: "!db"}}}
  admits: [{spec: {hostname: web}}]
  refuses: [{}, {spec: {hostname: db}}]
absent-number:
  validate: {pattern: {spec: {activeDeadlineSeconds: "<60"}}}
  admits: [{}, {spec: {activeDeadlineSeconds: 59}}]
  refuses: [{spec: {activeDeadlineSeconds: 60}}]
quantities:
  validate: {pattern: {spec: {containers: [{resources: {limits: {memory: 1Gi-2Gi}}}]}}}
  admits: [{app: {resources: {limits: {memory: 2048Mi}}}}]
  refuses: [{}, {app: {resources: {limits: {memory: 1G}}}}]
list-of-numbers:
  validate: {pattern: {spec: {=(securityContext): {=(supplementalGroups): 1!-99}}}}
  admits: [{}, {spec: {securityContext: {supplementalGroups: [0, 100]}}}]
  refuses: [{spec: {securityContext: {supplementalGroups: [100, 99]}}}]
every-container:
  validate:
    pattern:
      spec:
        containers: &unprivileged [{=(securityContext): {=(privileged): "false"}}]
        =(initContainers): *unprivileged
        =(ephemeralContainers): *unprivileged
  admits: [{}, {app: {securityContext: {privileged: false}}}]
  refuses: [{spec: {initContainers: [{name: init, image: "init:1", securityContext: {privileged: true}}]}}]
absence:
  validate: {pattern: {spec: {=(volumes): [{X(hostPath): "null"}]}}}
  admits: [{}, {spec: {volumes: [{name: a, emptyDir: {}}]}}]
  refuses: [{spec: {volumes: [{name: a, hostPath: {path: /}}]}}]
condition:
  validate: {pattern: {spec: {containers: [{(image): "*:latest", =(tty): false, workingDir: "?*"}]}}}
  admits: [{app: {tty: true}}, {app: {image: "a:latest", workingDir: /a}}]
  refuses: [{app: {image: "a:latest"}}]
skipping-the-rest:
  validate: {pattern: {spec: {containers: [{(name): db, image: "db:*"}], hostname: db}}}
  admits: [{}, {app: {name: db, image: "db:1"}, spec: {hostname: db}}]
  refuses: [{app: {name: db, image: "db:1"}}]
global:
  validate: {pattern: {spec: {containers: [{<(image): "private/*"}], imagePullSecrets: [{name: key}]}}}
  admits: [{}, {app: {image: private/a}, spec: {imagePullSecrets: [{name: key}]}}]
  refuses: [{app: {image: private/a}}]
existence:
  validate: {pattern: {spec: {^(containers): [{name: proxy}]}}}
  admits: [{spec: {containers: [{name: a, image: a}, {name: proxy, image: b}]}}]
  refuses: [{}]
wildcard-keys:
  validate: {pattern: {metadata: {=(labels): {=(example.com/*): "a | b"}}}}
  admits: [{}, {metadata: {labels: {example.com/x: a, other: c}}}]
  refuses: [{metadata: {labels: {example.com/x: c}}}]
any-pattern:
  validate:
    anyPattern:
    - {spec: {containers: [{(name): db, image: "db:*"}]}}
    - {metadata: {labels: {team: "?*"}}}
  admits: [{app: {name: db, image: "db:1"}}, {metadata: {labels: {team: a}}}]
  refuses: [{}, {app: {name: db}}, {metadata: {labels: {team: ""}}}]
missing-variable:
  validate: {deny: {conditions: [{key: "{{ request.object.metadata.labels.tier }}", operator: Equals, value: "lab*"}]}}
  admits: [{metadata: {labels: {tier: web}}}]
  refuses: [{}, {metadata: {labels: {tier: lab-1}}}]
not-equals:
  validate: {deny: {conditions: {all: [{key: "{{ request.object.metadata.labels.tier || '' }}", operator: NotEquals, value: web}]}}}
  admits: [{metadata: {labels: {tier: web}}}, {metadata: {labels: {tier: "5"}}}]
  refuses: [{}, {metadata: {labels: {tier: db}}}]
counting:
  validate:
    deny:
      conditions:
        any:
        - {key: "{{ request.object.spec.containers[].ports[?containerPort < `1024`][] | length(@) }}", operator: GreaterThan, value: 1}
  admits: [{}, {app: {ports: [{containerPort: 80}, {containerPort: 8080}]}}]
  refuses: [{app: {ports: [{containerPort: 80}, {containerPort: 443}]}}]
all-in:
  validate: {deny: {conditions: {all: [{key: [A, B], operator: AllIn, value: "{{ request.object.spec.containers[].env[].name }}"}]}}}
  admits: [{}, {app: {env: [{name: A}]}}]
  refuses: [{app: {env: [{name: B}, {name: A}]}}]
all-not-in:
  validate: {deny: {conditions: {all: [{key: "{{ request.object.spec.containers[].args[] }}", operator: AllNotIn, value: [--safe*]}]}}}
  admits: [{app: {args: [a, --safe=1]}}]
  refuses: [{}, {app: {args: [a]}}]
star-projection:
  validate: {deny: {conditions: {all: [{key: "{{ request.object.spec.volumes[*].name }}", operator: AnyIn, value: [host]}]}}}
  admits: [{}, {spec: {volumes: [{name: a, emptyDir: {}}]}}]
  refuses: [{spec: {volumes: [{name: host, emptyDir: {}}]}}]
defaults-in-turn:
  validate: {deny: {conditions: [{key: "{{ request.object.spec.hostname || '' || 'none' }}", operator: Equals, value: none}]}}
  admits: [{spec: {hostname: a}}]
  refuses: [{}]
context:
  context:
  - {name: hosts, variable: {value: [db, cache]}}
  - {name: host, variable: {jmesPath: request.object.spec.hostname, default: db}}
  - {name: domain, variable: {jmesPath: request.object.spec.subdomain}}
  validate:
    deny:
      conditions:
        all:
        - {key: "{{ host }}", operator: AnyIn, value: "{{ hosts }}"}
        - {key: "{{ domain }}", operator: Equals, value: public}
  admits: [{spec: {hostname: a}}, {spec: {subdomain: private}}]
  refuses: [{spec: {subdomain: public}}, {spec: {hostname: cache}}]
two-paths:
  validate: {deny: {conditions: [{key: "{{ length(request.object.spec.containers[?resources.limits.cpu != resources.requests.cpu]) }}", operator: NotEquals, value: 0}]}}
  admits: [{}, {app: {resources: {limits: {cpu: "1"}, requests: {cpu: "1"}}}}]
  refuses: [{app: {resources: {requests: {cpu: "1"}}}}]
preconditions:
  preconditions:
    any: [{key: "{{ request.object.metadata.labels.\"example.com/tier\" || '' }}", operator: AnyIn, value: [db]}]
    all: [{key: "{{ request.operation || 'BACKGROUND' }}", operator: NotEquals, value: DELETE}]
  validate: {deny: {}}
  admits: [{}]
  refuses: [{metadata: {labels: {example.com/tier: db}}}]
foreach:
  validate:
    foreach:
    - list: request.object.spec.[initContainers, containers][]
      preconditions: {all: [{key: "{{ starts_with(element.image, 'db') }}", operator: Equals, value: true}]}
      pattern: {workingDir: /data}
    - list: request.object.spec.volumes
      deny: {conditions: {any: [{key: "{{ element.keys(@) }}", operator: AnyNotIn, value: [name, emptyDir]}]}}
  admits: [{}, {app: {image: db, workingDir: /data}, spec: {volumes: [{name: a, emptyDir: {}}]}}]
  refuses: [{app: {image: db}}, {spec: {volumes: [{name: a, hostPath: {path: /}}]}}]
pod-security:
  validate: {podSecurity: {level: baseline, version: v1.29, exclude: [{controlName: Host Namespaces}, {controlName: Host Ports, images: ["*"]}]}}
  admits: [{spec: {hostPID: true}, app: {ports: [{containerPort: 80, hostPort: 80}]}}]
  refuses: [{app: {securityContext: {privileged: true}}}]
cel:
  celPreconditions: [{name: named, expression: has(object.spec.hostname)}]
  validate: {cel: {variables: [{name: host, expression: object.spec.hostname}], expressions: [{expression: "variables.host != 'object'"}]}}
  admits: [{}, {spec: {hostname: pod}}]
  refuses: [{spec: {hostname: object}}]
filters:
  match: {any: [{resources: {kinds: [v1/Pod], namespaces: [sho?], selector: {matchExpressions: [{key: tier, operator: NotIn, values: [lab]}]}}}]}
  exclude: {any: [{resources: {names: [job-*]}}, {resources: {annotations: {free: "y*"}}}]}
  validate: {deny: {}}
  admits: [{metadata: {namespace: other}}, {metadata: {labels: {tier: lab}}}, {metadata: {name: job-1}}, {metadata: {annotations: {free: "yes"}}}]
  refuses: [{}, {metadata: {annotations: {free: "no"}}}]
