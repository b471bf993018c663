apiVersion: test.fitout.dev/v1alpha1
kind: PolicyTest
policies: [../gpu-toleration.yaml]
workload: web.yaml
context:
- {apiVersion: v1, kind: Namespace, metadata: {name: shop, labels: {example.com/cookbook: "on"}}}
cases:
- name: a GPU
  patch: {spec: {template: {spec: {containers: [{name: app, image: "example.com/web:1", resources: {limits: {nvidia.com/gpu: 1}}}]}}}}
  expect:
    allowed: true
    fields: {spec: {template: {spec: {tolerations: [{key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}]}}}}
- name: none
  expect:
    allowed: true
    fields: {spec: {template: {spec: {tolerations: null}}}}
