{{- if .Values.serviceMonitor.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- include "fitout.metadata" . | nindent 2 }}
    {{- with .Values.serviceMonitor.labels }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
spec:
  selector:
    matchLabels:
      {{- include "fitout.selector" . | nindent 6 }}
  endpoints:
  - port: admin
{{- end }}
{{- if .Values.alerts.enabled }}
{{- $ours := printf "namespace=%q,service=%q" .Release.Namespace (include "fitout.name" .) }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "fitout.metadata" . | nindent 2 }}
    {{- with .Values.alerts.labels }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
spec:
  groups:
  - name: fitout
    rules:
    - alert: FitoutDown
      expr: absent(up{ {{- $ours -}} } == 1)
      for: 2m
      labels: {severity: critical}
      annotations: {summary: "No replica of fitout is up, so workloads cannot be created or changed."}
    - alert: FitoutCertificateExpiring
      expr: min(fitout_certificate_expiry_timestamp_seconds{ {{- $ours -}} }) - time() < 3 * 86400
      for: 15m
      labels: {severity: critical}
      annotations: {summary: "fitout's certificate expires within three days and has not been renewed."}
    - alert: FitoutErrors
      expr: >-
        sum(rate(fitout_reviews_total{ {{- $ours -}} ,outcome="error"}[5m])) > 0
        or sum(rate(fitout_refused_requests_total{ {{- $ours -}} }[5m])) > 0
      for: 10m
      labels: {severity: warning}
      annotations: {summary: "fitout is failing or refusing requests."}
    - alert: FitoutOutOfSync
      expr: min by (watch) (fitout_watch_synced{ {{- $ours -}} }) == 0
      for: 10m
      labels: {severity: warning}
      annotations: {summary: "A replica of fitout cannot watch the cluster, and works from what it last saw."}
    - alert: FitoutRegistryUnavailable
      expr: >-
        2 * sum by (registry) (rate(fitout_registry_look_ups_total{ {{- $ours -}} ,outcome="unavailable"}[15m]))
        + 2 * sum by (registry) (rate(fitout_registry_late_answers_total{ {{- $ours -}} }[15m]))
        > sum by (registry) (rate(fitout_registry_look_ups_total{ {{- $ours -}} }[15m]))
      for: 20m
      labels: {severity: warning}
      annotations: {summary: "Most look-ups at a registry fail or are late, so new images get less hardening, or are denied for want of a signature."}
    - alert: FitoutNoLeader
      expr: max(fitout_leader{ {{- $ours -}} }) == 0
      for: 10m
      labels: {severity: warning}
      annotations: {summary: "No replica of fitout holds the Lease, so certificates and status are not written."}
    - alert: FitoutPolicyInvalid
      expr: max(fitout_policies_invalid{ {{- $ours -}} }) > 0
      for: 10m
      labels: {severity: warning}
      annotations: {summary: "A stored policy is invalid; kubectl get fitout -A -o wide says which and why."}
{{- end }}
