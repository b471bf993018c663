apiVersion: test.fitout.dev/v1alpha1
kind: PolicyTest
policies: [../spread-replicas.yaml]
workload: web.yaml
context:
- {apiVersion: v1, kind: Namespace, metadata: {name: shop, labels: {example.com/cookbook: "on"}}}
cases:
- name: one replica
  expect:
    allowed: true
    fields: {spec: {template: {spec: {topologySpreadConstraints: null}}}}
- name: three
  patch: {spec: {replicas: 3}}
  expect:
    allowed: true
    fields: {spec: {template: {spec: {topologySpreadConstraints: [{topologyKey: topology.kubernetes.io/zone, whenUnsatisfiable: ScheduleAnyway}]}}}}
- name: scaling starts no rollout
  stored: {}
  patch: {spec: {replicas: 3}}
  expect:
    allowed: true
    messages: [newer defaults are waiting]
    fields: {spec: {template: {spec: {topologySpreadConstraints: null}}}}
