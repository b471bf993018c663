apiVersion: test.fitout.dev/v1alpha1
kind: PolicyTest
policies: [../fixed-owner.yaml]
workload: web.yaml
context:
- {apiVersion: v1, kind: Namespace, metadata: {name: shop, labels: {example.com/cookbook: "on"}}}
cases:
- name: a new workload
  patch: {metadata: {labels: {owner: till}}}
  expect:
    allowed: true
- name: left alone
  stored: {metadata: {labels: {owner: till}}}
  patch: {metadata: {labels: {owner: till}}}
  expect:
    allowed: true
- name: changed
  stored: {metadata: {labels: {owner: till}}}
  patch: {metadata: {labels: {owner: bank}}}
  expect:
    allowed: false
    violations: [expressions.unchanged]
- name: removed
  stored: {metadata: {labels: {owner: till}}}
  expect:
    allowed: false
    violations: [expressions.unchanged]
- name: changed by an administrator
  user: {username: ada, groups: [platform-admins]}
  stored: {metadata: {labels: {owner: till}}}
  patch: {metadata: {labels: {owner: bank}}}
  expect:
    allowed: true
