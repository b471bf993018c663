apiVersion: test.fitout.dev/v1alpha1
kind: PolicyTest
policies: [../vpn-capability.yaml]
workload: web.yaml
context:
- {apiVersion: v1, kind: Namespace, metadata: {name: shop, labels: {example.com/cookbook: "on"}}}
cases:
- name: the VPN
  patch: {spec: {template: {spec: {containers: [{name: app, image: "example.com/vpn:1", securityContext: {capabilities: {add: [NET_ADMIN]}}}]}}}}
  expect:
    allowed: true
- name: another capability
  patch: {spec: {template: {spec: {containers: [{name: app, image: "example.com/vpn:1", securityContext: {capabilities: {add: [SYS_ADMIN]}}}]}}}}
  expect:
    allowed: false
    violations: [podSecurity.capabilities_baseline]
- name: another image
  patch: {spec: {template: {spec: {containers: [{name: app, image: "example.com/web:1", securityContext: {capabilities: {add: [NET_ADMIN]}}}]}}}}
  expect:
    allowed: false
    violations: [podSecurity.capabilities_baseline]
