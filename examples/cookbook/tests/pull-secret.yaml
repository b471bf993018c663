apiVersion: test.fitout.dev/v1alpha1
kind: PolicyTest
policies: [../pull-secret.yaml]
workload: web.yaml
context:
- {apiVersion: v1, kind: Namespace, metadata: {name: shop, labels: {example.com/cookbook: "on"}}}
cases:
- name: a private image
  patch: {spec: {template: {spec: {containers: [{name: app, image: "registry.example.com/web:1"}]}}}}
  expect:
    allowed: true
    fields: {spec: {template: {spec: {imagePullSecrets: [{name: registry-example-com}]}}}}
- name: a public image
  expect:
    allowed: true
    fields: {spec: {template: {spec: {imagePullSecrets: null}}}}
