# The message names the variables and never their values.
apiVersion: fitout.dev/v1alpha1
kind: ClusterWorkloadPolicy
metadata: {name: no-plain-secrets}
spec:
  match:
    namespaceSelector: {matchLabels: {example.com/cookbook: "on"}}
  rules:
    expressions:
    - name: from-a-secret
      each: container
      expression: "!container.?env.orValue([]).exists(e, has(e.value) && e.name.matches('(PASSWORD|SECRET|TOKEN)$'))"
      messageExpression: >-
        'use secretKeyRef for ' +
        container.env.filter(e, has(e.value) && e.name.matches('(PASSWORD|SECRET|TOKEN)$')).map(e, e.name).join(', ')
      field: env
