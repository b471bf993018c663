apiVersion: test.fitout.dev/v1alpha1
kind: PolicyTest
policies: [../allowed-host-paths.yaml]
workload: web.yaml
context:
- {apiVersion: v1, kind: Namespace, metadata: {name: shop, labels: {example.com/cookbook: "on"}}}
cases:
- name: below it
  patch: {spec: {template: {spec: {volumes: [{name: logs, hostPath: {path: /var/log/pods}}]}}}}
  expect:
    allowed: true
- name: a longer name
  patch: {spec: {template: {spec: {volumes: [{name: logs, hostPath: {path: /var/logs}}]}}}}
  expect:
    allowed: false
    violations: [expressions.logs-only]
- name: a way out
  patch: {spec: {template: {spec: {volumes: [{name: logs, hostPath: {path: /var/log/../../etc}}]}}}}
  expect:
    allowed: false
    violations: [expressions.logs-only]
- name: an old violation that moves
  stored: {spec: {template: {spec: {volumes: [{name: logs, hostPath: {path: /etc}}]}}}}
  patch: {spec: {template: {spec: {volumes: [{name: logs, hostPath: {path: /}}]}}}}
  expect:
    allowed: false
    violations: [expressions.logs-only]
