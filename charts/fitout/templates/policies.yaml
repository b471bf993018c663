{{- range $name, $spec := .Values.policies }}
---
apiVersion: fitout.dev/v1alpha1
kind: ClusterWorkloadPolicy
metadata:
  name: {{ quote $name }}
  labels:
    app.kubernetes.io/managed-by: {{ $.Release.Service }}
  annotations:
    # Deleting a policy can delete workloads, under ownership.deleteWithPolicy.
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    kustomize.toolkit.fluxcd.io/prune: disabled
spec:
  {{- toYaml $spec | nindent 2 }}
{{- end }}
