apiVersion: test.fitout.dev/v1alpha1
kind: PolicyTest
policies: [../max-memory-limit.yaml]
workload: web.yaml
context:
- {apiVersion: v1, kind: Namespace, metadata: {name: shop, labels: {example.com/cookbook: "on"}}}
cases:
- name: no limit
  expect:
    allowed: true
- name: the cap in other units
  patch: {spec: {template: {spec: {containers: [{name: app, image: "example.com/web:1", resources: {limits: {memory: 8192Mi}}}]}}}}
  expect:
    allowed: true
- name: above it
  patch: {spec: {template: {spec: {containers: [{name: app, image: "example.com/web:1", resources: {limits: {memory: 9Gi}}}]}}}}
  expect:
    allowed: false
    violations: [expressions.at-most-8gi]
    messages: ["the limit of 9Gi is above 8Gi"]
- name: an old violation that grows
  stored: {spec: {template: {spec: {containers: [{name: app, image: "example.com/web:1", resources: {limits: {memory: 9Gi}}}]}}}}
  patch: {spec: {template: {spec: {containers: [{name: app, image: "example.com/web:1", resources: {limits: {memory: 20Gi}}}]}}}}
  expect:
    allowed: false
    violations: [expressions.at-most-8gi]
