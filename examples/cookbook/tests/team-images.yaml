apiVersion: test.fitout.dev/v1alpha1
kind: PolicyTest
policies: [../team-images.yaml]
workload: web.yaml
context:
- {apiVersion: v1, kind: Namespace, metadata: {name: shop, labels: {example.com/cookbook: "on", team: till}}}
cases:
- name: its own
  patch: {spec: {template: {spec: {containers: [{name: app, image: "registry.example.com/till/web:1"}]}}}}
  expect:
    allowed: true
- name: another registry
  expect:
    allowed: true
- name: another team's
  patch: {spec: {template: {spec: {containers: [{name: app, image: "registry.example.com/bank/web:1"}]}}}}
  expect:
    allowed: false
    violations: [expressions.own-path]
- name: another spelling of the host
  patch: {spec: {template: {spec: {containers: [{name: app, image: "Registry.example.com:443/bank/web:1"}]}}}}
  expect:
    allowed: false
    violations: [expressions.own-path]
