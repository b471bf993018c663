# Once a workload has an owner label, only the group platform-admins may change or remove it.
apiVersion: fitout.dev/v1alpha1
kind: ClusterWorkloadPolicy
metadata: {name: fixed-owner}
spec:
  match:
    namespaceSelector: {matchLabels: {example.com/cookbook: "on"}}
  rules:
    expressions:
    - name: unchanged
      expression: >-
        !oldObject.?metadata.labels.owner.hasValue() ||
        object.metadata.?labels.owner == oldObject.metadata.?labels.owner ||
        'platform-admins' in request.userInfo.groups
      message: only platform-admins may change this label
      field: metadata.labels.owner
