# A pod that names no service account of its own must do without an API token. This is a rule and no default,
# since taking the token away would break a program that uses it.
apiVersion: fitout.dev/v1alpha1
kind: ClusterWorkloadPolicy
metadata: {name: no-token}
spec:
  match:
    namespaceSelector: {matchLabels: {example.com/cookbook: "on"}}
  rules:
    expressions:
    - name: unmounted
      expression: >-
        pod.spec.?serviceAccountName.orValue('default') != 'default' ||
        !pod.spec.?automountServiceAccountToken.orValue(true)
      message: set it to false, or name a service account of the workload's own
      field: spec.template.spec.automountServiceAccountToken
