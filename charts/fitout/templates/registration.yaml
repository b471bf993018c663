{{- $name := printf "%s-registration" (include "fitout.name" .) }}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}
  labels:
    {{- include "fitout.labels" . | nindent 4 }}
rules:
# Registering the kinds that the policies name. Without the right to create, a deleted configuration stays deleted.
- apiGroups: [admissionregistration.k8s.io]
  resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
  resourceNames: [{{ include "fitout.webhookConfiguration" . }}]
  verbs: [get, list, watch, patch]
# Counting those that break a rule.
- {apiGroups: [""], resources: [pods, replicationcontrollers], verbs: [list]}
- {apiGroups: [apps], resources: [replicasets], verbs: [list]}
{{- range .Values.customResources }}
{{- $parts := splitn "." 2 . }}
- {apiGroups: [{{ quote $parts._1 }}], resources: [{{ quote $parts._0 }}], verbs: [list]}
{{- end }}
---
{{ include "fitout.binding" (list . "ClusterRole" $name "") }}
