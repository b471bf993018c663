{{- $name := printf "%s-dry-run" (include "fitout.name" .) }}
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "fitout.labels" . | nindent 4 }}
rules:
# Asking the API server whether a policy is sound. RBAC cannot tell a dry run, but nothing runs a PodTemplate.
- {apiGroups: [""], resources: [podtemplates], verbs: [create]}
---
{{ include "fitout.binding" (list . "Role" $name .Release.Namespace) }}
