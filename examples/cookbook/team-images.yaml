# An image from registry.example.com must be below the path that the namespace's team label names, or below shared.
apiVersion: fitout.dev/v1alpha1
kind: ClusterWorkloadPolicy
metadata: {name: team-images}
spec:
  match:
    namespaceSelector: {matchLabels: {example.com/cookbook: "on"}}
    kinds: ["*"]
  variables:
  - {name: paths, expression: "['shared', namespaceObject.metadata.labels.?team.orValue('shared')]"}
  rules:
    expressions:
    - name: own-path
      each: container
      expression: >-
        !container.image.lowerAscii().matches(r'^registry\.example\.com\.?[:/]') ||
        variables.paths.exists(path, container.image.startsWith('registry.example.com/' + path + '/'))
      messageExpression: "container.image + ' belongs to another team'"
      field: image
