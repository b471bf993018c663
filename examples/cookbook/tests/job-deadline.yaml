apiVersion: test.fitout.dev/v1alpha1
kind: PolicyTest
policies: [../job-deadline.yaml]
workload: web.yaml
context:
- {apiVersion: v1, kind: Namespace, metadata: {name: shop, labels: {example.com/cookbook: "on"}}}
cases:
- name: neither
  workload: {apiVersion: batch/v1, kind: Job, metadata: {name: once, namespace: shop}, spec: {template: {spec: {restartPolicy: Never, containers: [{name: app, image: "example.com/web:1"}]}}}}
  expect:
    allowed: false
    violations: [expressions.deadline, expressions.time-to-live]
- name: both
  workload: {apiVersion: batch/v1, kind: Job, metadata: {name: once, namespace: shop}, spec: {template: {spec: {restartPolicy: Never, containers: [{name: app, image: "example.com/web:1"}]}}}}
  patch: {spec: {activeDeadlineSeconds: 600, ttlSecondsAfterFinished: 3600}}
  expect:
    allowed: true
- name: a CronJob
  workload: {apiVersion: batch/v1, kind: CronJob, metadata: {name: often, namespace: shop}, spec: {schedule: "@daily", jobTemplate: {spec: {template: {spec: {restartPolicy: Never, containers: [{name: app, image: "example.com/web:1"}]}}}}}}
  expect:
    allowed: false
    violations: [expressions.deadline]
