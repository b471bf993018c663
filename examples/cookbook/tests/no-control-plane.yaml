apiVersion: test.fitout.dev/v1alpha1
kind: PolicyTest
policies: [../no-control-plane.yaml]
workload: web.yaml
context:
- {apiVersion: v1, kind: Namespace, metadata: {name: shop, labels: {example.com/cookbook: "on"}}}
cases:
- name: another taint
  patch: {spec: {template: {spec: {tolerations: [{key: spot, operator: Exists}]}}}}
  expect:
    allowed: true
- name: the taint
  patch: {spec: {template: {spec: {tolerations: [{key: node-role.kubernetes.io/control-plane, operator: Exists}]}}}}
  expect:
    allowed: false
    violations: [expressions.tolerations]
- name: every taint
  patch: {spec: {template: {spec: {tolerations: [{operator: Exists}]}}}}
  expect:
    allowed: false
    violations: [expressions.tolerations]
