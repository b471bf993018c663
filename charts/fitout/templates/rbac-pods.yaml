{{- $name := printf "%s-pods" (include "fitout.name" .) }}
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $name }}
  labels:
    {{- include "fitout.labels" . | nindent 4 }}
rules:
# What would refuse a pod with fitout's additions.
- {apiGroups: [""], resources: [limitranges, resourcequotas], verbs: [list, watch]}
- {apiGroups: [""], resources: [serviceaccounts], verbs: [get]}
- {apiGroups: [scheduling.k8s.io], resources: [priorityclasses], verbs: [get]}
- {apiGroups: [node.k8s.io], resources: [runtimeclasses], verbs: [get]}
# Whether any node has the label that pods are to be spread by.
- {apiGroups: [""], resources: [nodes], verbs: [list]}
# Which variables a container's envFrom gives it, since a default must not override those.
- {apiGroups: [""], resources: [configmaps{{ if .Values.envFrom.readSecrets }}, secrets{{ end }}], verbs: [get]}
# Noting on each claim the ids of the workload that uses it.
- {apiGroups: [""], resources: [persistentvolumeclaims], verbs: [get, list, watch, patch]}
- {apiGroups: [apps], resources: [deployments, statefulsets, daemonsets], verbs: [watch]}
- {apiGroups: [batch], resources: [cronjobs, jobs], verbs: [watch]}
---
{{ include "fitout.binding" (list . "ClusterRole" $name "") }}
