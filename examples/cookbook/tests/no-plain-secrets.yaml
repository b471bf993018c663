apiVersion: test.fitout.dev/v1alpha1
kind: PolicyTest
policies: [../no-plain-secrets.yaml]
workload: web.yaml
context:
- {apiVersion: v1, kind: Namespace, metadata: {name: shop, labels: {example.com/cookbook: "on"}}}
cases:
- name: a plain value
  patch: {spec: {template: {spec: {containers: [{name: app, image: "example.com/web:1", env: [{name: DB_PASSWORD, value: example}]}]}}}}
  expect:
    allowed: false
    violations: [expressions.from-a-secret]
    messages: ["use secretKeyRef for DB_PASSWORD"]
- name: a reference
  patch: {spec: {template: {spec: {containers: [{name: app, image: "example.com/web:1", env: [{name: DB_PASSWORD, valueFrom: {secretKeyRef: {name: db, key: password}}}]}]}}}}
  expect:
    allowed: true
- name: a path
  patch: {spec: {template: {spec: {containers: [{name: app, image: "example.com/web:1", env: [{name: DB_PASSWORD_FILE, value: /run/password}]}]}}}}
  expect:
    allowed: true
