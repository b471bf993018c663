apiVersion: test.fitout.dev/v1alpha1
kind: PolicyTest
policies: [../go-memory-limit.yaml]
workload: web.yaml
context:
- {apiVersion: v1, kind: Namespace, metadata: {name: shop, labels: {example.com/cookbook: "on"}}}
cases:
- name: a limit
  patch: {spec: {template: {spec: {containers: [{name: app, image: "example.com/web:1", resources: {limits: {memory: 1000Mi}}}]}}}}
  expect:
    allowed: true
    fields: {spec: {template: {spec: {containers: [{name: app, env: [{name: GOMEMLIMIT, value: "943718400"}]}]}}}}
- name: no limit
  expect:
    allowed: true
    fields: {spec: {template: {spec: {containers: [{name: app, env: null}]}}}}
