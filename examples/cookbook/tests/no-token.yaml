apiVersion: test.fitout.dev/v1alpha1
kind: PolicyTest
policies: [../no-token.yaml]
workload: web.yaml
context:
- {apiVersion: v1, kind: Namespace, metadata: {name: shop, labels: {example.com/cookbook: "on"}}}
cases:
- name: the default account
  expect:
    allowed: false
    violations: [expressions.unmounted]
- name: no token
  patch: {spec: {template: {spec: {automountServiceAccountToken: false}}}}
  expect:
    allowed: true
- name: an account of its own
  patch: {spec: {template: {spec: {serviceAccountName: web}}}}
  expect:
    allowed: true
