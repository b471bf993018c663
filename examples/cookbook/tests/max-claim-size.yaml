apiVersion: test.fitout.dev/v1alpha1
kind: PolicyTest
policies: [../max-claim-size.yaml]
workload: web.yaml
context:
- {apiVersion: v1, kind: Namespace, metadata: {name: shop, labels: {example.com/cookbook: "on"}}}
cases:
- name: small
  patch: {kind: StatefulSet, spec: {volumeClaimTemplates: [{metadata: {name: data}, spec: {resources: {requests: {storage: 10Gi}}}}]}}
  expect:
    allowed: true
- name: large
  patch: {kind: StatefulSet, spec: {volumeClaimTemplates: [{metadata: {name: data}, spec: {resources: {requests: {storage: 1Ti}}}}]}}
  expect:
    allowed: false
    violations: [expressions.at-most-500gi]
- name: no claims
  patch: {kind: StatefulSet}
  expect:
    allowed: true
