{{- $name := printf "%s-pull-secrets" (include "fitout.name" .) }}
{{- $namespaces := .Values.registries.pullSecretNamespaces }}
{{- range has "*" $namespaces | ternary (list "") $namespaces }}
{{- $kind := empty . | ternary "ClusterRole" "Role" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
metadata:
  name: {{ $name }}
  {{- with . }}
  namespace: {{ quote . }}
  {{- end }}
  labels:
    {{- include "fitout.labels" $ | nindent 4 }}
rules:
# RBAC cannot limit a right to Secrets of one type.
- {apiGroups: [""], resources: [secrets, serviceaccounts], verbs: [get]}
---
{{ include "fitout.binding" (list $ $kind $name .) }}
{{- end }}
