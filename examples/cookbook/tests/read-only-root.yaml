apiVersion: test.fitout.dev/v1alpha1
kind: PolicyTest
policies: [../read-only-root.yaml]
workload: web.yaml
context:
- {apiVersion: v1, kind: Namespace, metadata: {name: shop, labels: {example.com/cookbook: "on"}}}
cases:
- name: unset
  expect:
    allowed: false
    violations: [expressions.read-only]
- name: set
  patch: {spec: {template: {spec: {containers: [{name: app, image: "example.com/web:1", securityContext: {readOnlyRootFilesystem: true}}]}}}}
  expect:
    allowed: true
- name: an older workload gets a new image
  stored: {}
  patch: {spec: {template: {spec: {containers: [{name: app, image: "example.com/web:2"}]}}}}
  expect:
    allowed: true
    messages: [(existing)]
