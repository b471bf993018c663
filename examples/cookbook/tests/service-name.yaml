apiVersion: test.fitout.dev/v1alpha1
kind: PolicyTest
policies: [../service-name.yaml]
workload: web.yaml
context:
- {apiVersion: v1, kind: Namespace, metadata: {name: shop, labels: {example.com/cookbook: "on"}}}
cases:
- name: no label
  expect:
    allowed: true
    fields: {spec: {template: {spec: {containers: [{name: app, env: [{name: OTEL_SERVICE_NAME, value: web}]}]}}}}
- name: a label
  patch: {spec: {template: {metadata: {labels: {app.kubernetes.io/name: till}}}}}
  expect:
    allowed: true
    fields: {spec: {template: {spec: {containers: [{name: app, env: [{name: OTEL_SERVICE_NAME, value: till}]}]}}}}
