apiVersion: test.fitout.dev/v1alpha1
kind: PolicyTest
policies: [../namespace-labels.yaml]
workload: web.yaml
context:
- {apiVersion: v1, kind: Namespace, metadata: {name: shop, labels: {example.com/cookbook: "on", team: till}}}
cases:
- name: one of the two
  expect:
    allowed: true
    fields: {spec: {template: {metadata: {labels: {team: till, cost-centre: null}}}}}
- name: the author's wins
  patch: {spec: {template: {metadata: {labels: {team: own}}}}}
  expect:
    allowed: true
    fields: {spec: {template: {metadata: {labels: {team: own}}}}}
