apiVersion: test.fitout.dev/v1alpha1
kind: PolicyTest
policies: [../sidecar-memory.yaml]
workload: web.yaml
context:
- {apiVersion: v1, kind: Namespace, metadata: {name: shop, labels: {example.com/cookbook: "on"}}}
cases:
- name: no annotation
  patch: {spec: {template: {metadata: {annotations: {fitout.dev/use: sidecar-memory}}}}}
  expect:
    allowed: true
    fields: {spec: {template: {spec: {containers: [{name: log-shipper, resources: {limits: {memory: 64Mi}}}]}}}}
- name: raised
  patch: {spec: {template: {metadata: {annotations: {fitout.dev/use: sidecar-memory, example.com/shipper-memory: 256Mi}}}}}
  expect:
    allowed: true
    fields: {spec: {template: {spec: {containers: [{name: log-shipper, resources: {limits: {memory: 256Mi}}}]}}}}
- name: too high
  patch: {spec: {template: {metadata: {annotations: {fitout.dev/use: sidecar-memory, example.com/shipper-memory: 2Gi}}}}}
  expect:
    allowed: true
    fields: {spec: {template: {spec: {containers: [{name: log-shipper, resources: {limits: {memory: 64Mi}}}]}}}}
- name: no quantity
  patch: {spec: {template: {metadata: {annotations: {fitout.dev/use: sidecar-memory, example.com/shipper-memory: lots}}}}}
  expect:
    allowed: true
    fields: {spec: {template: {spec: {containers: [{name: log-shipper, resources: {limits: {memory: 64Mi}}}]}}}}
