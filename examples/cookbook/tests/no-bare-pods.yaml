apiVersion: test.fitout.dev/v1alpha1
kind: PolicyTest
policies: [../no-bare-pods.yaml]
workload: web.yaml
context:
- {apiVersion: v1, kind: Namespace, metadata: {name: shop, labels: {example.com/cookbook: "on"}}}
cases:
- name: a bare Pod
  workload: {apiVersion: v1, kind: Pod, metadata: {name: web, namespace: shop}, spec: {containers: [{name: app, image: "example.com/web:1"}]}}
  expect:
    allowed: false
    violations: [expressions.owned]
- name: an operator's Pod
  workload: {apiVersion: v1, kind: Pod, metadata: {name: web, namespace: shop}, spec: {containers: [{name: app, image: "example.com/web:1"}]}}
  patch: {metadata: {ownerReferences: [{apiVersion: example.com/v1, kind: Database, name: db, uid: "1"}]}}
  expect:
    allowed: true
- name: a Pod that is being orphaned
  workload: {apiVersion: v1, kind: Pod, metadata: {name: web, namespace: shop}, spec: {containers: [{name: app, image: "example.com/web:1"}]}}
  stored: {metadata: {ownerReferences: [{apiVersion: example.com/v1, kind: Database, name: db, uid: "1"}]}}
  expect:
    allowed: true
- name: a Deployment
  expect:
    allowed: true
