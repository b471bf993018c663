{{- $name := include "fitout.name" . }}
{{- $managed := eq .Values.certificates.source "managed" }}
{{- $restarts := .Values.restartOnChange.enabled }}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "fitout.metadata" . | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}
  labels:
    {{- include "fitout.labels" . | nindent 4 }}
rules:
- {apiGroups: [fitout.dev], resources: [clusterworkloadpolicies, workloadpolicies], verbs: [get, list, watch]}
- {apiGroups: [fitout.dev], resources: [clusterworkloadpolicies/status, workloadpolicies/status], verbs: [patch]}
- {apiGroups: [""], resources: [namespaces], verbs: [get, list, watch]}
# The API server's address, for NO_PROXY.
- {apiGroups: [""], resources: [services], resourceNames: [kubernetes], verbs: [get]}
# Counting the workloads that are waiting or in violation.
- {apiGroups: [apps], resources: [deployments, statefulsets, daemonsets], verbs: [list]}
- {apiGroups: [batch], resources: [cronjobs, jobs], verbs: [list]}
{{- if $restarts }}
# restartOnChange.
- {apiGroups: [""], resources: [configmaps, secrets], verbs: [get, list, watch]}
- {apiGroups: [apps], resources: [deployments, statefulsets, daemonsets], verbs: [get, watch, patch]}
- {apiGroups: [events.k8s.io], resources: [events], verbs: [create, patch]}
{{- end }}
---
{{ include "fitout.binding" (list . "ClusterRole" $name "") }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "fitout.metadata" . | nindent 2 }}
rules:
# RBAC cannot limit a create by name.
- {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
- {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [{{ $name }}], verbs: [get, update]}
{{- if or $managed $restarts }}
- {apiGroups: [""], resources: [secrets], verbs: [create]}
{{- end }}
{{- if $managed }}
- {apiGroups: [""], resources: [secrets], resourceNames: [{{ include "fitout.tlsSecret" . }}], verbs: [list, watch, update]}
{{- end }}
---
{{ include "fitout.binding" (list . "Role" $name .Release.Namespace) }}
{{- range .Values.companions.namespaces }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ $name }}-companions
  namespace: {{ quote . }}
  labels:
    {{- include "fitout.labels" $ | nindent 4 }}
rules:
- {apiGroups: [""], resources: [services, configmaps, secrets], verbs: [get, list, watch, create, patch, delete]}
- {apiGroups: [""], resources: [persistentvolumeclaims, serviceaccounts], verbs: [get, list, watch, create, patch]}
- {apiGroups: [apps], resources: [deployments, statefulsets], verbs: [get, list, watch]}
- {apiGroups: [apps], resources: [replicasets], verbs: [list]}
- {apiGroups: [events.k8s.io], resources: [events], verbs: [create, patch]}
---
{{ include "fitout.binding" (list $ "Role" (printf "%s-companions" $name) .) }}
{{- end }}
