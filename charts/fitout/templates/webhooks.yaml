{{- define "fitout.caller" -}}
{{- $ := index . 0 -}}
admissionReviewVersions: [v1]
sideEffects: None
timeoutSeconds: {{ $.Values.webhook.timeoutSeconds }}
clientConfig:
  service: {name: {{ include "fitout.name" $ }}, namespace: {{ $.Release.Namespace | quote }}, path: /{{ index . 1 }}, port: 443}
  {{- /* Otherwise the chart leaves caBundle out, so that no upgrade or sync takes it away from its writer. */}}
  {{- if eq $.Values.certificates.source "existing" }}
  caBundle: {{ required "certificates.existing.caBundle must hold the authority's PEM" $.Values.certificates.existing.caBundle | b64enc }}
  {{- end }}
{{- end }}

{{- $excluded := concat (list "kube-system" .Release.Namespace) .Values.webhook.excludedNamespaces | uniq }}
{{- range $endpoint, $kind := dict "mutate" "Mutating" "validate" "Validating" }}
{{- /* What fails closed in the cluster goes on doing so. A first install finds nothing, and so does Argo CD. */}}
{{- $failurePolicy := "Ignore" }}
{{- $stored := lookup "admissionregistration.k8s.io/v1" (printf "%sWebhookConfiguration" $kind) "" (include "fitout.webhookConfiguration" $) }}
{{- range $stored.webhooks }}
{{- if and (eq .failurePolicy "Fail") (has (trimPrefix "deployment." .name) (list "mutate.fitout.dev" "validate.fitout.dev")) }}
{{- $failurePolicy = $.Values.webhook.failurePolicy }}
{{- end }}
{{- end }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: {{ $kind }}WebhookConfiguration
metadata:
  name: {{ include "fitout.webhookConfiguration" $ }}
  labels:
    {{- include "fitout.labels" $ | nindent 4 }}
  annotations:
    fitout.dev/failure-policy: {{ $.Values.webhook.failurePolicy }}
    # Argo CD then leaves the stored entries as they are until the new replicas run.
    argocd.argoproj.io/sync-wave: "1"
  {{- if eq $.Values.certificates.source "certManager" }}
    cert-manager.io/inject-ca-from: {{ $.Release.Namespace }}/{{ include "fitout.name" $ }}
  {{- end }}
webhooks:
# The leader derives an entry for each kind from this one, and then turns this one off. On a first install it fails
# open, so that no write is blocked. In an upgrade it keeps the earlier replicas called.
- name: {{ $endpoint }}.fitout.dev
  {{- include "fitout.caller" (list $ $endpoint) | nindent 2 }}
  failurePolicy: {{ $failurePolicy }}
  {{- if eq $endpoint "mutate" }}
  reinvocationPolicy: Never
  {{- end }}
  namespaceSelector:
    matchExpressions:
    - {key: kubernetes.io/metadata.name, operator: NotIn, values: {{ toJson $excluded }}}
  rules:
  - {apiGroups: [apps], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [deployments, statefulsets, daemonsets], scope: Namespaced}
  - {apiGroups: [batch], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [cronjobs, jobs], scope: Namespaced}
  matchConditions:
  - name: fitout.dev/not-from-a-controller
    expression: "request.kind.kind != 'Job' || !(request.userInfo.username in ['system:kube-controller-manager', 'system:serviceaccount:kube-system:cronjob-controller'])"
{{- if eq $endpoint "validate" }}
- name: policies.fitout.dev
  {{- include "fitout.caller" (list $ $endpoint) | nindent 2 }}
  # Policies must be writable before the first replica is up, and during an outage. A bad one never takes effect.
  failurePolicy: Ignore
  rules:
  - apiGroups: [fitout.dev]
    apiVersions: [v1alpha1]
    operations: [CREATE, UPDATE]
    resources: [clusterworkloadpolicies, workloadpolicies]
    scope: "*"
{{- end }}
{{- end }}
