apiVersion: test.fitout.dev/v1alpha1
kind: PolicyTest
policies: [../max-replicas.yaml]
workload: web.yaml
context:
- {apiVersion: v1, kind: Namespace, metadata: {name: shop, labels: {example.com/cookbook: "on"}}}
cases:
- name: the default of one replica
  expect:
    allowed: true
- name: too many
  patch: {spec: {replicas: 51}}
  expect:
    allowed: false
    violations: [expressions.at-most-50]
    messages: ["spec.replicas: at most 50"]
- name: shrinking towards the cap
  stored: {spec: {replicas: 70}}
  patch: {spec: {replicas: 60}}
  expect:
    allowed: true
- name: growing past it
  stored: {spec: {replicas: 70}}
  patch: {spec: {replicas: 80}}
  expect:
    allowed: false
    violations: [expressions.at-most-50]
