# A CronJob's history limits clean up after it, so only a Job of its own needs a time to live.
apiVersion: fitout.dev/v1alpha1
kind: ClusterWorkloadPolicy
metadata: {name: job-deadline}
spec:
  match:
    namespaceSelector: {matchLabels: {example.com/cookbook: "on"}}
    kinds: [Job, CronJob]
  variables:
  - {name: job, expression: "object.kind == 'Job' ? object.spec : object.spec.jobTemplate.spec"}
  rules:
    expressions:
    - {name: deadline, expression: has(variables.job.activeDeadlineSeconds), message: set activeDeadlineSeconds}
    - name: time-to-live
      expression: object.kind != 'Job' || has(object.metadata.ownerReferences) || has(variables.job.ttlSecondsAfterFinished)
      message: set ttlSecondsAfterFinished
